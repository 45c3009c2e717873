/** Pi loads an extension anew for a reload and for each session. This is what one copy leaves for the next. */

import type { Pause } from "./pause.ts";
import type { Hello, News } from "./wire.ts";

export interface Handover {
  hello: Hello;
  news: News;
  greeted: boolean;
  notes: string[];
  pause?: Pause;
}

const KEY = Symbol.for("roger-wilco.handovers");
const scope = globalThis as { [KEY]?: Map<string, Handover> };
// By session file, since a process that embeds Pi can run several sessions at once.
const handovers = scope[KEY] ?? new Map<string, Handover>();
scope[KEY] = handovers;

export function leaveHandover(file: string, handover: Handover): void {
  handovers.set(file, handover);
}

export function takeHandover(file: string): Handover | undefined {
  const handover = handovers.get(file);
  handovers.delete(file);
  return handover;
}
