/** Claims with teeth: an edit under another session's path claim is stopped. With the daemon away, it goes through. */

import { fileURLToPath } from "node:url";
import type { ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";

const ODD_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;

export async function guardEdit(link: Link, event: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
  const written = (event.toolName === "edit" || event.toolName === "write") && event.input.path;
  if (typeof written !== "string") return undefined;
  const verdict = await link.promptly(async () => link.call("edit", { paths: [asPiReads(written)] }));
  return verdict && !verdict.allowed ? { block: true, reason: verdict.reason } : undefined;
}

/** The daemon resolves `~`, relative paths and links. These spellings are Pi's own. */
function asPiReads(written: string): string {
  const path = written.replace(ODD_SPACES, " ").replace(/^@/, "");
  return path.startsWith("file://") ? fileURLToPath(path) : path;
}
