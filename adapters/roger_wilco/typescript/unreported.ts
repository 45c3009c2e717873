/**
 * The sessions that this process has left while the daemon was away. The next hello reports them.
 *
 * The set is kept on the global object, since a harness may load this code anew while its process lives on.
 */

const LEFT = Symbol.for("roger-wilco.left");
const leftScope = globalThis as { [LEFT]?: Set<string> };
export const unreportedLeaves = leftScope[LEFT] ?? new Set<string>();
leftScope[LEFT] = unreportedLeaves;
