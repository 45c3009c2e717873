/**
 * Mail on its way from the daemon into the conversation.
 *
 * The queue stays in the daemon, which offers a message until the session file holds it. So an offer that
 * cannot be used at once is just dropped, and nothing is handed to Pi's own queues, which Esc empties.
 */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import { restoreHeader } from "./transcript.ts";
import { BUDGET, type Mail, type Moment } from "./wire.ts";

export const MAIL = "roger-wilco";

export interface MailMessage {
  customType: typeof MAIL;
  content: string;
  display: true;
  details: MailDetails;
}

export interface MailDetails {
  notes: string[];
}

export class Mailbox {
  /** The daemon found no evidence of mail that the conversation has. */
  onUnsaved: () => void = () => {};

  constructor(
    private readonly link: Link,
    private readonly sessionManager: ExtensionContext["sessionManager"],
    /** Received and not yet shown. Unlike mail, a note is given only once. */
    readonly notes: string[],
  ) {}

  async receive(moment: Moment): Promise<Mail> {
    restoreHeader(this.sessionManager); // the daemon looks for evidence first
    const mail = await this.link.call("receive", { moment, budget: BUDGET });
    this.notes.push(...mail.notes.filter((note) => !this.notes.includes(note)));
    return mail;
  }

  /** Whether this gives the model anything new. */
  hasNew(mail: Mail): boolean {
    return mail.notes.length > 0 || this.repeats(mail).size < mail.offers.length;
  }

  /** The message to add to the conversation, which the caller must do at once. */
  compose(mail: Mail): MailMessage | undefined {
    const repeats = this.repeats(mail);
    const isNew = (line: string) => line && !repeats.has(line) && !mail.notes.includes(line);
    const lines = repeats.size < mail.offers.length ? mail.text.split("\n").filter(isNew) : [];
    const notes = this.notes.splice(0);
    const content = [...notes, ...lines].join("\n");
    return content ? { customType: MAIL, content, display: true, details: { notes } } : undefined;
  }

  /** Without this, a session file that cannot be read would have the same mail wake the model for ever. */
  private repeats(mail: Mail): Set<string> {
    if (!mail.offers.length) return new Set();
    const shown = this.sessionManager
      .getEntries()
      .flatMap((entry) => (entry.type === "custom_message" && entry.customType === MAIL ? [entry.content] : []));
    const lines = new Set(shown.flatMap((content) => (typeof content === "string" ? content.split("\n") : [])));
    const repeats = new Set(mail.offers.map((offer) => offer.line).filter((line) => lines.has(line)));
    if (repeats.size) this.onUnsaved();
    return repeats;
  }
}
