/**
 * Mail on its way from the daemon into the conversation.
 *
 * The queue stays in the daemon, which offers a message until the transcript holds it. So an offer that
 * cannot be used at once is just dropped, and nothing is handed to the harness's own queues, which Esc may empty.
 */

import type { Link } from "./link.ts";
import { BUDGET, type Mail, type Moment } from "./wire.ts";

export abstract class BaseMailbox {
  constructor(
    private readonly link: Link,
    /** Received and not yet shown. Unlike mail, a note is given only once. */
    readonly notes: string[] = [],
  ) {}

  async receive(moment: Moment): Promise<Mail> {
    const mail = await this.link.call("receive", { moment, budget: BUDGET });
    this.notes.push(...mail.notes.filter((note) => !this.notes.includes(note)));
    return mail;
  }

  /** Whether this gives the model anything new. */
  hasNew(mail: Mail): boolean {
    return mail.notes.length > 0 || this.repeats(mail).size < mail.offers.length;
  }

  /** The text to add to the conversation, which the caller must do at once, and the notes that it starts with. */
  protected take(mail: Mail): { content: string; notes: string[] } {
    const repeats = this.repeats(mail);
    const isNew = (line: string) => line && !repeats.has(line) && !mail.notes.includes(line);
    const lines = repeats.size < mail.offers.length ? mail.text.split("\n").filter(isNew) : [];
    const notes = this.notes.splice(0);
    return { content: [...notes, ...lines].join("\n"), notes };
  }

  /** The offers that the conversation has. Mail that lacks evidence would otherwise wake the model for ever. */
  protected abstract repeats(mail: Mail): Set<string>;
}
