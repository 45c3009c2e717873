/** Finds the file that one of Pi's tools would change, and checks it against path claims. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { expandHome } from "../typescript/config.ts";
import { editRefusal } from "../typescript/edits.ts";
import type { Link } from "../typescript/link.ts";

const ODD_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;

export async function guardEdit(
  link: Link,
  event: ToolCallEvent,
  cwd: string,
): Promise<ToolCallEventResult | undefined> {
  const written = (event.toolName === "edit" || event.toolName === "write") && event.input.path;
  if (typeof written !== "string") return undefined;
  const reason = await editRefusal(link, () => [asPiReads(written, cwd)]);
  return reason ? { block: true, reason } : undefined;
}

/** The file that Pi's own tools take this to mean. */
function asPiReads(written: string, cwd: string): string {
  const path = written.replace(ODD_SPACES, " ").replace(/^@/, "");
  return path.startsWith("file://") ? fileURLToPath(path) : resolve(cwd, expandHome(path));
}
