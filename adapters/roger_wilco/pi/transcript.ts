/** Pi's record of a session: what a move in its tree has left behind, and a file that was deleted while Pi ran. */

import { closeSync, openSync, readFileSync, readSync, renameSync, writeFileSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

type SessionManager = ExtensionContext["sessionManager"];

const OTHER_RECORD = /^\{"type":"(?!session")/;

/** The Unix time of the first entry that a move from this leaf has taken out of the conversation, if there is one. */
export function branchLeftSince(sessionManager: SessionManager, oldLeaf: string | null): number | undefined {
  const kept = new Set(sessionManager.getBranch().map(({ id }) => id));
  const first = oldLeaf && sessionManager.getBranch(oldLeaf).find(({ id }) => !kept.has(id));
  return first ? Date.parse(first.timestamp) / 1000 : undefined;
}

/**
 * Puts back the first record, which names the session.
 *
 * Pi makes a deleted file anew with only its later records, and neither Pi nor the daemon takes that for a session.
 * What was deleted stays deleted.
 */
export function restoreHeader(sessionManager: SessionManager): void {
  const [file, header] = [sessionManager.getSessionFile(), sessionManager.getHeader()];
  try {
    if (!file || !header || !OTHER_RECORD.test(startOf(file))) return;
    // All of this is synchronous, as Pi's own writes are, so none of them comes between.
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), readFileSync(file)]));
    renameSync(draft, file);
  } catch {
    // There is no file yet, or it cannot be written. The mailbox warns of mail that lacks evidence.
  }
}

function startOf(file: string): string {
  const descriptor = openSync(file, "r");
  try {
    const start = Buffer.alloc(32);
    return start.toString("utf8", 0, readSync(descriptor, start));
  } finally {
    closeSync(descriptor);
  }
}
