/** Kept on the global object, since a harness may load this code anew while its process lives on. */

const LEFT = Symbol.for("roger-wilco.left");
const leftScope = globalThis as { [LEFT]?: Set<string> };
/** The sessions that this process has left without the daemon's hearing of it. The next hello says so. */
export const leftUntold = leftScope[LEFT] ?? new Set<string>();
leftScope[LEFT] = leftUntold;
