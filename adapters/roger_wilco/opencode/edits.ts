/** Finds the files that one of OpenCode's tools would change, and checks them against path claims. */

import { resolve } from "node:path";
import { editRefusal } from "../typescript/edits.ts";
import type { Link } from "../typescript/link.ts";
import type { Arguments } from "../typescript/tools.ts";

const PATCHED_FILE = /^\s*\*\*\* (?:Add File|Update File|Delete File|Move to):(.+)$/gm;

/** Why the call must not run, if it must not. */
export async function checkEdit(link: Link, tool: string, given: Arguments, cwd: string) {
  const paths = written(tool, given).map((path) => resolve(cwd, path));
  return paths.length ? editRefusal(link, () => paths) : undefined;
}

function written(tool: string, { filePath, patchText }: Arguments): string[] {
  if ((tool === "edit" || tool === "write") && typeof filePath === "string") return [filePath];
  if (tool !== "apply_patch" || typeof patchText !== "string") return [];
  return [...patchText.matchAll(PATCHED_FILE)].map(([, path = ""]) => path.trim());
}
