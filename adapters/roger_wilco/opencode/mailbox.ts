/** The mailbox of an OpenCode session. Mail is offered until the model has answered it, so this recalls what it gave. */

import { BaseMailbox } from "../typescript/mailbox.ts";
import type { Mail, Moment } from "../typescript/wire.ts";

export class Mailbox extends BaseMailbox {
  private readonly given = new Set<string>();
  private readonly fetched = new Set<string>();

  override async receive(moment: Moment): Promise<Mail> {
    const mail = await super.receive(moment);
    if (moment === "any" && !mail.offers.length) this.forget(); // all of it has been delivered
    return mail;
  }

  /** Has `add` put what is new into the conversation. If that fails, it is new again. */
  async give(mail: Mail, add: (text: string) => unknown): Promise<void> {
    const { content, notes } = this.take(mail);
    const lines = mail.offers.map(({ line }) => line).filter((line) => !this.has(line));
    for (const line of lines) this.given.add(line);
    try {
      if (content) await add(content);
    } catch (error) {
      for (const line of lines) this.given.delete(line);
      this.notes.unshift(...notes);
      throw error;
    }
  }

  /** Notes the mail that the model has fetched for itself, with a tool or a command. */
  sawOutput(output: string): void {
    for (const line of output.split("\n")) if (line.startsWith('{"id":"')) this.fetched.add(line);
  }

  /** OpenCode leaves a step that failed out of the conversation, with what its tools returned. */
  stepFailed(): void {
    this.fetched.clear();
  }

  forget(): void {
    this.given.clear();
    this.fetched.clear();
  }

  protected repeats(mail: Mail): Set<string> {
    return new Set(mail.offers.map(({ line }) => line).filter((line) => this.has(line)));
  }

  private has(line: string): boolean {
    return this.given.has(line) || this.fetched.has(line);
  }
}
