/** What the extension needs of Pi. Without it, it stays off and says why. */

import { VERSION } from "@earendil-works/pi-coding-agent";

// Before this release, an extension could not add to the conversation at a tool boundary, or tell that Esc ended a run.
const OLDEST = "0.87.0";

export const NEEDS_FILE =
  "Roger-Wilco is off: it needs a persistent session file, to prove that mail arrived. Start Pi without --no-session.";

export const TOO_OLD =
  VERSION.localeCompare(OLDEST, "en", { numeric: true }) < 0
    ? `Roger-Wilco is off: it needs Pi ${OLDEST} or newer, and this is ${VERSION}. Update Pi.`
    : undefined;
