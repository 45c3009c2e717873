/** The mailbox of a Pi session, whose entries say what it has been shown. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Link } from "../typescript/link.ts";
import { BaseMailbox } from "../typescript/mailbox.ts";
import type { Mail, Moment } from "../typescript/wire.ts";
import { restoreHeader } from "./transcript.ts";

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

export class Mailbox extends BaseMailbox {
  /** The daemon found no evidence of mail that the conversation has. */
  onUnsaved: () => void = () => {};

  constructor(
    link: Link,
    private readonly sessionManager: ExtensionContext["sessionManager"],
    notes: string[],
  ) {
    super(link, notes);
  }

  override async receive(moment: Moment): Promise<Mail> {
    restoreHeader(this.sessionManager); // the daemon looks for evidence first
    return super.receive(moment);
  }

  /** The message to add to the conversation, which the caller must do at once. */
  compose(mail: Mail): MailMessage | undefined {
    const { content, notes } = this.take(mail);
    return content ? { customType: MAIL, content, display: true, details: { notes } } : undefined;
  }

  protected repeats(mail: Mail): Set<string> {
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
