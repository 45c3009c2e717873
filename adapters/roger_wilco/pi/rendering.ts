/** How mail looks to the person at the terminal. The model gets the envelopes themselves. */

import type { MessageRenderer, Theme } from "@earendil-works/pi-coding-agent";
import { Box, type Component, Spacer, Text, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Envelope, Part } from "../typescript/wire.ts";
import type { MailDetails } from "./mailbox.ts";
import { safe } from "./terminal.ts";

const FOLDED_LINES = 8;

export const renderMail: MessageRenderer<MailDetails> = ({ content, details }, { expanded }, theme) => {
  const notes = (details?.notes ?? []).map((note) => new Text(theme.fg("muted", safe(note)), 0, 0));
  const lines = typeof content === "string" ? content.split("\n").filter((line) => line.startsWith('{"id":')) : [];
  const box = new Box(1, 1, (text) => theme.bg("customMessageBg", text));
  for (const piece of [...notes, ...lines.map((line) => renderOne(JSON.parse(line), expanded, theme))]) {
    if (box.children.length) box.addChild(new Spacer(1));
    box.addChild(piece);
  }
  return box;
};

function renderOne(mail: Envelope | Part, expanded: boolean, theme: Theme): Component {
  const [title, facts, text] = "offset" in mail ? ofPart(mail) : ofEnvelope(mail);
  const about = [...facts, mail.id.slice(-8)].filter(Boolean).join(" · ");
  const heading = `${theme.fg("customMessageLabel", theme.bold(safe(title)))}  ${theme.fg("muted", safe(about))}`;
  const source = text ? text.split(/\r?\n/).map((line) => safe(line.replaceAll("\t", "    "))) : [];
  let drawn: { width: number; lines: string[] } | undefined;

  // Every line on the screen is marked, wrapped ones too, so that none can pass for a heading.
  const draw = (width: number) => {
    const body = source.flatMap((line) => wrapTextWithAnsi(line, Math.max(width - 2, 1)));
    const shown = expanded || body.length <= FOLDED_LINES + 1 ? body : body.slice(0, FOLDED_LINES);
    const rest = body.length - shown.length;
    return [
      ...wrapTextWithAnsi(heading, width),
      ...shown.map((line) => theme.fg("dim", "│ ") + theme.fg("customMessageText", line)),
      ...(rest ? wrapTextWithAnsi(theme.fg("dim", `… ${rest} more lines (expand tool output to see)`), width) : []),
    ];
  };
  return {
    render(width) {
      if (drawn?.width !== width) drawn = { width, lines: draw(width) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}

type Layout = [title: string, facts: (string | undefined)[], text: string];

function ofEnvelope(mail: Envelope): Layout {
  const kind = mail.task ? "Task" : mail.move ? mail.move.replace(/^./, (first) => first.toUpperCase()) : "Mail";
  const facts = [
    mail.type,
    mail.priority,
    mail.broadcastAddress && `to ${mail.broadcastAddress}`,
    mail.attachments && `with ${mail.attachments.map((file) => file.name).join(", ")}`,
    mail.re && `re ${mail.re.slice(-8)}`,
  ];
  const data = mail.data === undefined ? "" : `data: ${JSON.stringify(mail.data)}`;
  const text = [mail.subject, mail.body.trimEnd(), data].filter(Boolean).join("\n");
  return [`${kind} from ${mail.fromAddress ?? mail.from}`, facts, text];
}

function ofPart(part: Part): Layout {
  return ["Part of a long message", [`from byte ${part.offset} of ${part.total}`], part.text];
}
