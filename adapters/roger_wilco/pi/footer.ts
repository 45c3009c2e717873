/** The session's name and its waiting mail, in Pi's footer. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Link } from "../typescript/link.ts";
import { safe } from "./terminal.ts";

const KEY = "roger-wilco";
// Not having started or set up a daemon is no cause for a warning in every session. `/roger` gives the reason.
const ORDINARY = ["unavailable", "bad_config"];

export class Footer {
  private readonly warned = new Set<string>();
  private shown?: string;
  private latest = 0;
  private closed = false;

  constructor(
    private readonly ctx: ExtensionContext,
    private readonly link: Link,
  ) {}

  refresh(): void {
    if (this.closed) return;
    const turn = ++this.latest;
    this.describe()
      .then((text) => {
        if (this.closed || turn !== this.latest || text === this.shown) return;
        this.shown = text;
        const { ui, mode } = this.ctx;
        ui.setStatus(KEY, mode === "tui" ? ui.theme.fg("dim", text) : text);
      })
      .catch(() => {}); // the link went down meanwhile, which calls for another refresh
  }

  warnOnce(text: string): void {
    if (this.closed || this.warned.has(text)) return;
    this.warned.add(text);
    this.ctx.ui.notify(safe(text), "warning");
  }

  close(): void {
    this.closed = true;
    this.ctx.ui.setStatus(KEY, undefined);
  }

  private async describe(): Promise<string> {
    const { problem } = this.link;
    if (problem && !ORDINARY.includes(problem.code)) this.warnOnce(`Roger-Wilco is off: ${problem.message}`);
    if (problem) return "roger: off (/roger says why)";
    const [me, { count }] = await Promise.all([this.link.call("address", {}), this.link.call("verify", {})]);
    const name = me.alias ? `${me.alias}@${me.workspace}` : "not registered yet";
    return safe(`roger: ${name}${count ? ` · ${count} waiting` : ""}`);
  }
}
