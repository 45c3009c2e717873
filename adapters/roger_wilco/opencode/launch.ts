/** How this OpenCode was started, and where it keeps its sessions. */

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { isMainThread } from "node:worker_threads";

// Behind OpenCode's full-screen terminal, the server is in a thread of its own, and has no command line.
const words = isMainThread ? process.argv.slice(2) : [];

/** `opencode run`, whose output is the answer to its own prompt. */
export const IS_ONE_SHOT = words.includes("run") && !words.includes("--interactive") && !words.includes("-i");
export const IS_FORK = words.includes("--fork");
/** An editor that drives OpenCode through ACP shows only the turns that it has asked for. */
export const CAN_WAKE = !IS_ONE_SHOT && !words.includes("acp");

/** Undefined if it keeps them in memory. */
export function databasePath(): string | undefined {
  const { OPENCODE_DB, XDG_DATA_HOME } = process.env;
  if (OPENCODE_DB === ":memory:") return undefined;
  return resolve(XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode", OPENCODE_DB || "opencode.db");
}
