/** Where this host's daemon listens, found by the same rules as the `roger` command uses. */

import { lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { RogerError } from "./wire.ts";

export function socketPath(): string {
  const folder = stateFolder();
  const path = join(folder, "hostd.sock");
  try {
    // In a deep folder it is a link to a shorter path in /tmp, where anybody could make it anew after a crash.
    const real = realpathSync(path);
    if (statSync(real).uid === lstatSync(path).uid) return real;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "ENOENT") throw new RogerError("unavailable", `Cannot reach the daemon at ${path}: ${code}.`);
  }
  throw noDaemon(folder);
}

export function noDaemon(folder = stateFolder()): RogerError {
  const advice = "Start `roger up`, or `roger hostd` if this machine has joined a fleet.";
  return new RogerError("unavailable", `No daemon is running on ${folder}. ${advice}`);
}

export function stateFolder(): string {
  const { ROGER_WILCO_STATE_DIR, ROGER_WILCO_CONFIG } = process.env;
  if (ROGER_WILCO_STATE_DIR) return resolve(expandHome(ROGER_WILCO_STATE_DIR));
  const path = expandHome(ROGER_WILCO_CONFIG || "~/.config/roger-wilco/host.json");
  const folder = read(path)?.stateDir;
  if (typeof folder !== "string" || !folder.trim() || folder.includes("\0")) {
    throw new RogerError("bad_config", `${path} needs stateDir, the path of a folder.`);
  }
  return resolve(dirname(realpathSync(path)), expandHome(folder.trim()));
}

function read(path: string): { stateDir?: unknown } | null {
  try {
    return JSON.parse(decode(readFileSync(path)));
  } catch (error) {
    // The parser's own message quotes the file, which holds a credential.
    if (error instanceof SyntaxError || error instanceof RangeError) {
      throw new RogerError("bad_config", `${path} is not valid JSON. \`roger doctor\` says where.`);
    }
    const advice = "`roger up` or `roger join CODE` makes one, and ROGER_WILCO_CONFIG can name another.";
    const { code } = error as NodeJS.ErrnoException;
    throw new RogerError("bad_config", `Cannot read the host config ${path}: ${code}. ${advice}`);
  }
}

/** UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. JSON starts in ASCII, so its zero bytes tell which. */
function decode(raw: Buffer): string {
  const bigEndian = raw[0] === 0 || raw[0] === 0xfe;
  const width = raw.subarray(0, 4).includes(Buffer.alloc(2)) ? 4 : raw.subarray(0, 4).includes(0) ? 2 : 1;
  let text = width === 1 ? raw.toString() : "";
  for (let at = 0; width > 1 && at < raw.length; at += width) {
    text += String.fromCodePoint(bigEndian ? raw.readUIntBE(at, width) : raw.readUIntLE(at, width));
  }
  return text.replace(/^\ufeff/, "");
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}
