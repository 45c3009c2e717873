/** Claims with teeth: an edit under another session's path claim is stopped. With the daemon away, it goes through. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { expandHome } from "../typescript/config.ts";
import type { Link } from "../typescript/link.ts";

const ODD_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;

export async function guardEdit(
  link: Link,
  event: ToolCallEvent,
  cwd: string,
): Promise<ToolCallEventResult | undefined> {
  const written = (event.toolName === "edit" || event.toolName === "write") && event.input.path;
  if (typeof written !== "string") return undefined;
  const verdict = await link.promptly(async () => link.call("edit", { paths: [asPiReads(written, cwd)] }));
  return verdict && !verdict.allowed ? { block: true, reason: verdict.reason } : undefined;
}

/** The file that Pi's own tools take this to mean. */
function asPiReads(written: string, cwd: string): string {
  const path = written.replace(ODD_SPACES, " ").replace(/^@/, "");
  return path.startsWith("file://") ? fileURLToPath(path) : resolve(cwd, expandHome(path));
}
