/** The `roger_*` tools. The contract declares them and the daemon carries them out, as for every harness. */

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Link } from "./link.ts";
import { RogerError } from "./wire.ts";

interface Declaration<Schema> {
  name: string;
  description: string;
  inputSchema: Schema;
  annotations?: Record<string, boolean>;
}

export type Arguments = Record<string, unknown>;

const DEFAULT_WAIT = 10 * 60;
const LONGEST_WAIT = 24 * 60 * 60;
const SENDING = ["roger_send", "roger_reply"];
/** The tools whose wait outlasts a restart of the daemon, each with the argument that says how long it blocks. */
const RESUMED: Record<string, string> = { roger_wait: "timeout", roger_claim: "wait", roger_send: "wait" };
const RETRY_SECONDS = 0.5;
const MAYBE_SENT = "The message may have been sent, so say that it is a repeat if you send it again.";

export function declaredTools<Schema>(): Declaration<Schema>[] {
  return JSON.parse(readFileSync(new URL("../tools.json", import.meta.url), "utf8"));
}

/** Models write null for what they leave out. */
export function withoutNulls(given: unknown): Arguments {
  return Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== null));
}

/** Has the daemon carry a tool out. `link` is asked anew at each try, and a failure comes as text for the model. */
export async function callTool(link: () => Link, name: string, given: Arguments, budget: number, signal?: AbortSignal) {
  const field = RESUMED[name];
  const seconds = field ? waitSeconds(name, { [field]: given[field] }) : 0;
  const deadline = performance.now() / 1000 + seconds;
  const params = { name, arguments: given, budget, id: seconds ? mintId() : undefined };
  let asked = false;
  const onAsk = () => {
    asked = true;
  };
  while (true) {
    try {
      return await link().request("tool", params, { wait: waitSeconds(name, params.arguments), signal, onAsk });
    } catch (error) {
      const { code, message } = RogerError.from(error);
      const left = deadline - performance.now() / 1000 - RETRY_SECONDS;
      if (field && asked && code === "unavailable" && left > 0 && !signal?.aborted) {
        params.arguments = { ...given, [field]: left };
        await sleep(RETRY_SECONDS * 1000);
        continue;
      }
      const inDoubt = asked && SENDING.includes(name) && ["unavailable", "cancelled"].includes(code);
      const problem = { code, message: inDoubt ? `${message} ${MAYBE_SENT}` : message };
      return { text: JSON.stringify({ error: problem }), failed: true };
    }
  }
}

/** A UUIDv7, by which the daemon knows a call that is made again. */
function mintId(): string {
  const stamp = Date.now().toString(16).padStart(12, "0");
  return `${stamp.slice(0, 8)}-${stamp.slice(8)}-7${randomUUID().slice(15)}`;
}

/** The seconds for which a call asks to be kept waiting. */
function waitSeconds(name: string, { wait, timeout, awaitRecipient }: Arguments): number {
  const asked = [wait, timeout, awaitRecipient].map((seconds) => Math.min(Number(seconds) || 0, LONGEST_WAIT));
  return asked.reduce((sum, seconds) => sum + Math.max(seconds, 0)) || (name === "roger_wait" ? DEFAULT_WAIT : 0);
}
