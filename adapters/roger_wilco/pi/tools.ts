/** The `roger_*` tools. The contract declares them and the daemon carries them out, as for every harness. */

import { readFileSync } from "node:fs";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";
import { BUDGET, RogerError } from "./wire.ts";

interface Declaration {
  name: string;
  description: string;
  inputSchema: ToolDefinition["parameters"];
  annotations?: ToolDefinition["annotations"];
}

type Arguments = Record<string, unknown>;

const DEFAULT_WAIT = 10 * 60;
const LONGEST_WAIT = 24 * 60 * 60;
const SENDING = ["roger_send", "roger_reply"];
const MAYBE_SENT = "The message may have been sent, so say that it is a repeat if you send it again.";

export function registerTools(pi: ExtensionAPI, session: () => Session): void {
  const declarations: Declaration[] = JSON.parse(readFileSync(new URL("../tools.json", import.meta.url), "utf8"));
  for (const { name, description, inputSchema, annotations } of declarations) {
    pi.registerTool({
      name,
      label: name,
      description,
      annotations,
      parameters: inputSchema,
      // Models write null for what they leave out, and older versions of Pi would refuse or convert it.
      prepareArguments: (given) =>
        Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== null)),
      async execute(_id, given, signal) {
        const { text, failed } = await call(session, name, given as Arguments, signal);
        if (failed) throw new Error(text);
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }
}

async function call(session: () => Session, name: string, given: Arguments, signal?: AbortSignal) {
  let asked = false;
  try {
    const { link, footer } = session();
    const params = { name, arguments: given, budget: BUDGET };
    const onAsk = () => {
      asked = true;
    };
    const result = await link.request("tool", params, { wait: waitSeconds(name, given), signal, onAsk });
    if (name === "roger_identity") footer.refresh();
    return result;
  } catch (error) {
    const { code, message } = RogerError.from(error);
    const inDoubt = asked && SENDING.includes(name) && ["unavailable", "cancelled"].includes(code);
    const problem = { code, message: inDoubt ? `${message} ${MAYBE_SENT}` : message };
    return { text: JSON.stringify({ error: problem }), failed: true };
  }
}

/** The seconds for which a call asks to be kept waiting. */
function waitSeconds(name: string, { wait, timeout, awaitRecipient }: Arguments): number {
  const asked = [wait, timeout, awaitRecipient].map((seconds) => Math.min(Number(seconds) || 0, LONGEST_WAIT));
  return asked.reduce((sum, seconds) => sum + Math.max(seconds, 0)) || (name === "roger_wait" ? DEFAULT_WAIT : 0);
}
