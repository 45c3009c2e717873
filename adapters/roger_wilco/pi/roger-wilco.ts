/** Roger-Wilco for Pi: which of Pi's events means what. */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { RogerError } from "../typescript/wire.ts";
import { registerBoard } from "./board.ts";
import { guardEdit } from "./edits.ts";
import { onEscape } from "./escapes.ts";
import { MAIL } from "./mailbox.ts";
import { renderMail } from "./rendering.ts";
import { NEEDS_FILE, TOO_OLD } from "./requirements.ts";
import { Session } from "./session.ts";
import { registerTools } from "./tools.ts";
import { branchLeftSince, restoreHeader } from "./transcript.ts";

export default function rogerWilco(pi: ExtensionAPI): void {
  let session: Session | undefined;

  const required = () => {
    if (!session) throw new RogerError("unavailable", TOO_OLD ?? NEEDS_FILE);
    return session;
  };
  registerTools(pi, required);
  registerBoard(pi, () => required().link);
  pi.registerMessageRenderer(MAIL, renderMail);

  pi.on("session_start", (event, ctx) => {
    if (session) return; // in RPC mode, older versions of Pi announce a replacement session twice
    const file = ctx.sessionManager.getSessionFile();
    if (file && !TOO_OLD) session = new Session(pi, event, ctx, file);
    else ctx.ui.notify(TOO_OLD ?? NEEDS_FILE, "warning");
  });
  pi.on("session_shutdown", async (event) => {
    const closing = session;
    session = undefined;
    await closing?.close(event);
  });

  const started = () => {
    session?.delivery.started();
    session?.link.report("working");
  };
  pi.on("before_agent_start", async ({ systemPrompt }, { hasUI, sessionManager }) => {
    started();
    const message = await session?.delivery.withPrompt();
    // A one-shot run's JSON output lists every message. The only note that a new one can have is its greeting.
    const isNewRun = !hasUI && !sessionManager.getEntries().some((entry) => entry.type === "message");
    const isOnlyGreeting = message && isNewRun && message.content === message.details.notes[0];
    return isOnlyGreeting ? { systemPrompt: `${systemPrompt}\n\n${message.content}` } : { message };
  });
  pi.on("agent_start", started); // before Pi 1.2, all that marks a run which a message started
  pi.on("message_end", ({ message }) => {
    if (message.role === "custom" && message.customType === MAIL) session?.delivery.recorded();
  });
  pi.on("tool_call", (event, { cwd }) => session && guardEdit(session.link, event, cwd));
  pi.on("turn_end", async ({ toolResults, outcome, entries }, { signal }) => {
    if (!session || !toolResults.length || outcome !== "completed" || signal?.aborted) return undefined;
    const message = await session.delivery.atToolBoundary(signal);
    return message && { entries: [...entries, { type: "custom_message", ...message }], continue: true };
  });
  pi.on("message_start", ({ message }, { sessionManager }) => {
    if (!session || message.role !== "assistant") return;
    restoreHeader(sessionManager); // by now, what it answers has been written
    session.footer.refresh();
  });
  onEscape(pi, () => session?.delivery.interrupted());
  pi.on("agent_settled", () => {
    session?.link.report("idle");
    session?.delivery.settled();
    session?.footer.refresh();
  });

  // A dialog while the agent is at work is a permission prompt or a question, which holds it up.
  pi.on("ui_prompt_start", () => {
    if (session?.delivery.isRunning) session.link.report("waiting");
  });
  pi.on("ui_prompt_end", () => {
    if (session?.delivery.isRunning) session.link.report("working");
  });

  pi.on("session_compact", () => session?.delivery.lostContext());
  pi.on("session_tree", ({ oldLeafId }, { sessionManager }) =>
    session?.delivery.lostContext(branchLeftSince(sessionManager, oldLeafId)),
  );
  pi.on("model_select", () => session?.delivery.wake());
}
