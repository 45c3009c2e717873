/** Asks the daemon whether an edit is under another session's path claim. */

import type { Link } from "./link.ts";

/** Why the edit must not run, if it must not. It may run if the daemon is away, or `paths` throws on a bad path. */
export async function editRefusal(link: Link, paths: () => string[]): Promise<string | undefined> {
  const verdict = await link.promptly(async () => link.call("edit", { paths: paths() }));
  return verdict && !verdict.allowed ? `Roger-Wilco: ${verdict.reason}` : undefined;
}
