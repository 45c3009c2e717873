/** One Pi session's place in the fleet, from `session_start` to `session_shutdown`. */

import { resolve } from "node:path";
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionShutdownEvent,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { Link } from "../typescript/link.ts";
import { type Carryover, saveCarryover } from "./carryover.ts";
import { Delivery } from "./delivery.ts";
import { Footer } from "./footer.ts";
import { initialState } from "./hello.ts";
import { Mailbox } from "./mailbox.ts";

const UNSAVED = "Roger-Wilco cannot find this session's mail in its file, so senders are not told that it arrived.";

export class Session {
  readonly link: Link;
  readonly delivery: Delivery;
  readonly footer: Footer;
  private readonly start: Carryover;

  constructor(
    pi: ExtensionAPI,
    event: SessionStartEvent,
    ctx: ExtensionContext,
    private readonly file: string,
  ) {
    this.start = initialState(event, ctx, resolve(file));
    this.link = new Link(this.start.hello, this.start.once);
    const mailbox = new Mailbox(this.link, ctx.sessionManager, this.start.notes);
    this.delivery = new Delivery(pi, ctx, this.link, mailbox, this.start.pause);
    this.footer = new Footer(ctx, this.link);
    mailbox.onUnsaved = () => this.footer.warnOnce(UNSAVED);
    this.link.onChange = () => {
      if (!this.link.problem) this.delivery.wake();
      this.footer.refresh();
    };
    this.link.onNotification = (notification) => {
      this.delivery.notified(notification);
      this.footer.refresh();
    };
    void this.link.open();
  }

  async close({ reason }: SessionShutdownEvent): Promise<void> {
    const { link, delivery, start } = this;
    delivery.close();
    this.footer.close();
    // A cleared session does not leave: its successor takes over, and nobody should hear that it is gone.
    if (reason === "reload" || reason === "new") {
      const greeted = start.greeted || link.greeted;
      const carryover = { ...start, once: link.once, greeted, pause: delivery.pause };
      // What a session holds is not for a second Pi on it to hand down.
      if (reason === "reload" || link.problem?.code !== "session_busy") saveCarryover(resolve(this.file), carryover);
    } else await link.leave();
    link.close();
  }
}
