/** One OpenCode session's place in the fleet, and when mail enters it: to wake it, with a prompt, or after a tool. */

import { coalesced } from "../typescript/coalesced.ts";
import { Link } from "../typescript/link.ts";
import { type Pause, pauseFromNow } from "../typescript/pause.ts";
import { BUDGET, type Hello, type HelloOnce } from "../typescript/wire.ts";
import type { Conversation } from "./conversation.ts";
import { CAN_WAKE } from "./launch.ts";
import { Mailbox } from "./mailbox.ts";

const STARTING_MS = 30_000; // OpenCode does not say if a prompt failed to start its turn

export class Session {
  readonly link: Link;
  readonly mailbox: Mailbox;
  /** Set from `/new` until there is a new session. Mail then calls it to create one, and does not wake this. */
  createSuccessor?: () => Promise<void>;
  isRunning = false;
  private promptedAt = 0;
  private readonly questions = new Set<string>();
  private pause?: Pause;
  private closed = false;
  private timer?: NodeJS.Timeout;

  constructor(
    readonly conversation: Conversation,
    readonly hello: Hello,
    once: HelloOnce,
  ) {
    this.link = new Link(hello, once);
    this.mailbox = new Mailbox(this.link);
    this.link.onChange = () => {
      if (!this.link.problem) this.wake();
    };
    this.link.onNotification = ({ priority }) => {
      if (priority === "quiet") return;
      if (this.pause) this.pause.mailSince = true;
      this.wake();
    };
    void this.link.open();
  }

  /** Closes the link. A session with a successor does not leave, since nobody should hear that it is gone. */
  async close({ leaves }: { leaves: boolean }): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    if (leaves) await this.link.leave();
    this.link.close();
  }

  started(): void {
    this.isRunning = true;
    this.promptedAt = 0;
    this.pause = undefined;
    this.report();
  }

  settled(): void {
    this.isRunning = false;
    this.questions.clear();
    this.report();
    this.wake();
  }

  /** A permission prompt or a question holds it up, or one of its subagents. */
  asked(id: string): void {
    this.questions.add(id);
    this.report();
  }

  answered(id: string): void {
    this.questions.delete(id);
    this.report();
  }

  interrupted(): void {
    this.pause = pauseFromNow();
  }

  lostContext(rewoundTo?: number): void {
    this.mailbox.forget();
    this.link.remind(rewoundTo);
  }

  /** Gives a prompt all that waits, quiet mail too. */
  async withPrompt(add: (text: string) => void): Promise<void> {
    if (this.isRunning) return this.afterTool(add); // OpenCode adds such a prompt to the turn that is running
    this.promptedAt = Date.now();
    const mail = await this.link.promptly(() => this.mailbox.receive("any"));
    if (mail) await this.mailbox.give(mail, add);
  }

  /** Gives the running turn what was sent as `now`, and the briefing if it has lost its context. */
  async afterTool(add: (text: string) => unknown = (text) => this.addToTurn(text)): Promise<void> {
    const mail = await this.link.promptly(() => this.mailbox.receive("busy"));
    if (mail && this.isRunning && !this.pause) await this.mailbox.give(mail, add);
  }

  /** Starts a turn if mail calls for one and the session is free. If the daemon is away, the link calls it again later. */
  readonly wake = coalesced(() => this.tryWake());

  private async addToTurn(text: string): Promise<void> {
    await this.conversation.add(text, await this.conversation.settings());
  }

  private async tryWake(): Promise<void> {
    if (!this.mayWake()) return;
    if (this.createSuccessor) {
      const mail = await this.link.call("receive", { moment: "idle", budget: BUDGET, peek: true });
      if (this.mailbox.hasNew(mail)) await this.createSuccessor?.();
      return;
    }
    const mail = await this.mailbox.receive("idle");
    if (!this.mailbox.hasNew(mail)) return;
    const [{ revert }, settings] = await Promise.all([this.conversation.info(), this.conversation.settings()]);
    // After `/undo`, any prompt deletes for good what `/redo` would bring back.
    if (revert || this.createSuccessor || !this.mayWake()) return;
    await this.mailbox.give(mail, (text) => {
      this.promptedAt = Date.now();
      return this.conversation.prompt(text, settings);
    });
  }

  /** Whether a turn may start now. If not, and no event will say when it may, this sets a timer for the next try. */
  private mayWake(): boolean {
    if (!CAN_WAKE || this.closed || this.isRunning || (this.pause && !this.pause.mailSince)) return false;
    const delay = Math.max(this.pause?.until ?? 0, this.promptedAt + STARTING_MS) - Date.now();
    clearTimeout(this.timer);
    if (delay > 0) this.timer = setTimeout(() => this.wake(), Math.min(delay, STARTING_MS)).unref();
    return delay <= 0;
  }

  private report(): void {
    this.link.report(this.questions.size ? "waiting" : this.isRunning ? "working" : "idle");
  }
}
