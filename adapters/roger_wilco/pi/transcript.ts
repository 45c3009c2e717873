/** Mends a session file that was deleted while Pi ran. */

import { closeSync, openSync, readFileSync, readSync, renameSync, writeFileSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

const OTHER_RECORD = /^\{"type":"(?!session")/;

/**
 * Puts back the first record, which names the session.
 *
 * Pi makes a deleted file anew with only its later records, and neither Pi nor the daemon takes that for a session.
 * What was deleted stays deleted.
 */
export function restoreHeader(sessionManager: ExtensionContext["sessionManager"]): void {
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
