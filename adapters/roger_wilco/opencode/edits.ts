/** Claims with teeth: an edit under another session's path claim is stopped. With the daemon away, it goes through. */

import { resolve } from "node:path";
import type { Link } from "../typescript/link.ts";
import type { Arguments } from "../typescript/tools.ts";

const PATCHED_FILE = /^\s*\*\*\* (?:Add File|Update File|Delete File|Move to):(.+)$/gm;

/** Why the call must not run, if it must not. */
export async function refusedEdit(link: Link, tool: string, given: Arguments, cwd: string) {
  const paths = written(tool, given).map((path) => resolve(cwd, path));
  if (!paths.length) return undefined;
  const verdict = await link.promptly(() => link.call("edit", { paths }));
  return verdict && !verdict.allowed ? verdict.reason : undefined;
}

function written(tool: string, { filePath, patchText }: Arguments): string[] {
  if ((tool === "edit" || tool === "write") && typeof filePath === "string") return [filePath];
  if (tool !== "apply_patch" || typeof patchText !== "string") return [];
  return [...patchText.matchAll(PATCHED_FILE)].map(([, path = ""]) => path.trim());
}
