/** Pi loads an extension anew for a reload and for each session. This is what one copy leaves for the next. */

import type { Pause } from "../typescript/pause.ts";
import type { Hello, HelloOnce } from "../typescript/wire.ts";

export interface Carryover {
  hello: Hello;
  once: HelloOnce;
  greeted: boolean;
  notes: string[];
  pause?: Pause;
}

const KEY = Symbol.for("roger-wilco.carryovers");
const scope = globalThis as { [KEY]?: Map<string, Carryover> };
// By session file, since a process that embeds Pi can run several sessions at once.
const carryovers = scope[KEY] ?? new Map<string, Carryover>();
scope[KEY] = carryovers;

export function saveCarryover(file: string, carryover: Carryover): void {
  carryovers.set(file, carryover);
}

export function takeCarryover(file: string): Carryover | undefined {
  const carryover = carryovers.get(file);
  carryovers.delete(file);
  return carryover;
}
