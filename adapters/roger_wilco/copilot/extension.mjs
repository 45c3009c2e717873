// Lets Roger-Wilco wake this session. `roger install copilot` writes this file, and replaces any edit.
// Copilot loads it only with experimental features on. It takes no mail: the hook for its prompt adds that.

import { watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { joinSession } from "@github/copilot-sdk/extension";

const session = await joinSession();

if (session.workspacePath) {
  // The file names Copilot and this process, and to touch it is to ring. A prompt leaves the mode as it is.
  const bell = join(session.workspacePath, "roger-wilco.bell");
  writeFileSync(bell, `${process.ppid} ${process.pid}`);
  watch(bell, () => session.send({ prompt: "Roger-Wilco: you have mail." }));
}
