/** When mail enters the conversation: to wake an idle Pi, with a prompt, or at a tool boundary. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { coalesced } from "../typescript/coalesced.ts";
import type { Link } from "../typescript/link.ts";
import { type Pause, pauseFromNow } from "../typescript/pause.ts";
import type { Notification } from "../typescript/wire.ts";
import type { Mailbox, MailMessage } from "./mailbox.ts";

const START_MS = 1000; // Pi refuses a prompt from its command line if mail has started a run before it
const RETRY_MS = 250;
const HANDING_MS = 30_000;

export class Delivery {
  private running = false;
  private reminderDue = false;
  private closed = false;
  private notBefore = Date.now() + START_MS;
  /** When a waking message was given to Pi, until Pi has recorded it. The daemon would offer it again meanwhile. */
  private handedAt?: number;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly pi: ExtensionAPI,
    private readonly ctx: ExtensionContext,
    private readonly link: Link,
    private readonly mailbox: Mailbox,
    public pause?: Pause,
  ) {}

  get isRunning(): boolean {
    return this.running;
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  notified({ priority }: Notification): void {
    if (priority === "quiet") return;
    if (this.pause) this.pause.mailSince = true;
    this.wake();
  }

  started(): void {
    this.running = true;
    this.pause = undefined;
  }

  recorded(): void {
    this.handedAt = undefined;
  }

  settled(): void {
    this.running = false;
    this.wake();
  }

  interrupted(): void {
    this.pause = pauseFromNow();
  }

  lostContext(rewoundTo?: number): void {
    this.link.remind(rewoundTo);
    this.reminderDue = this.running;
  }

  /** All that waits, quiet mail too. A run that mail itself has started has it already. */
  async withPrompt(): Promise<MailMessage | undefined> {
    if (this.handedAt) return undefined;
    const mail = await this.link.promptly(() => this.mailbox.receive("any"));
    return mail && this.mailbox.compose(mail);
  }

  /** What was sent as `now`, and the reminder if the context was compacted in this run. */
  async atToolBoundary(signal?: AbortSignal): Promise<MailMessage | undefined> {
    if (this.handedAt) return undefined;
    const mail = await this.link.promptly(async () => {
      if (this.reminderDue) await this.mailbox.receive("any"); // for its notes
      this.reminderDue = false;
      return this.mailbox.receive("busy");
    });
    return mail && !signal?.aborted ? this.mailbox.compose(mail) : undefined;
  }

  /** Starts a turn if mail calls for one and Pi is free. If the daemon is away, the link calls it again later. */
  readonly wake = coalesced(() => this.tryWake());

  private async tryWake(): Promise<void> {
    if (!this.mayWake()) return;
    const mail = await this.mailbox.receive("idle");
    if (!this.mayWake() || !this.mailbox.hasNew(mail)) return;
    const message = this.mailbox.compose(mail);
    if (!message) return;
    this.handedAt = Date.now();
    this.pi.sendMessage(message, { deliverAs: "followUp", triggerTurn: true });
    this.wakeIn(HANDING_MS); // Pi does not say if the run failed to start
  }

  /** Whether a turn may start now. If not, and no event will say when it may, this sets a timer for the next try. */
  private mayWake(): boolean {
    // Without a UI it is a one-shot run, whose output is the answer to its own prompt.
    if (this.closed || this.running || !this.ctx.hasUI || !this.ctx.model) return false;
    if (this.pause && !this.pause.mailSince) return false;
    const earliest = Math.max(this.notBefore, this.pause?.until ?? 0, (this.handedAt ?? 0) + HANDING_MS);
    // Pi is still compacting when it says that it has compacted, and says nothing when a summary fails.
    const isOccupied = !this.ctx.isIdle() || (this.pause && this.ctx.ui.getEditorText());
    const delay = Math.max(earliest - Date.now(), isOccupied ? RETRY_MS : 0);
    if (delay > 0) this.wakeIn(delay);
    else this.handedAt = undefined;
    return delay <= 0;
  }

  private wakeIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.wake(), Math.min(ms, HANDING_MS)).unref();
  }
}
