/** Text for a terminal. Whatever another session wrote passes through `safe` first. */

import { truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";

const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const GAP = "  ";
const NARROWEST_COLUMN = 8;

/** One line, with no escape sequence in it. */
export function safe(text: string): string {
  return text.replace(CONTROLS, (found) => {
    const code = found.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** Safe text, cut to a width. */
export function clip(text: string, width: number): string {
  // Pi's own cut adds a reset sequence, which would end the colour around it.
  return truncateToWidth(text, width, "…").replaceAll("\x1b[0m", "");
}

/** A line for the header, then one for each row. Empty columns are left out, and the widest give way. */
export function table(header: string[], rows: (string | number | undefined)[][], width: number): string[] {
  const cells = [header, ...rows].map((row) => row.map((cell) => safe(String(cell ?? ""))));
  const columns = header
    .map((_, index) => cells.map((row) => row[index] ?? ""))
    .filter((column) => column.slice(1).some(Boolean));
  const natural = columns.map((column) => Math.max(...column.map(visibleWidth)));
  const total = (most: number) => natural.reduce((sum, each) => sum + Math.min(each, most) + GAP.length, -GAP.length);
  let most = Math.max(...natural);
  while (most > NARROWEST_COLUMN && total(most) > width) most--;
  const padded = columns.map((column, index) => {
    const size = Math.min(natural[index] ?? 0, most);
    return column.map((cell) => clip(cell, size)).map((cell) => cell + " ".repeat(size - visibleWidth(cell)));
  });
  return cells.map((_, row) =>
    padded
      .map((column) => column[row])
      .join(GAP)
      .trimEnd(),
  );
}

export function roughly(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes >= 2 * 24 * 60) return `${Math.floor(minutes / (24 * 60))} d`;
  if (minutes >= 2 * 60) return `${Math.floor(minutes / 60)} h`;
  return minutes >= 1 ? `${minutes} min` : `${Math.max(Math.floor(milliseconds / 1000), 0)} s`;
}
