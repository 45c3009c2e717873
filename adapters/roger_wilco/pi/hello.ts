/** Who a Pi session is. That comes from Pi, never from a variable that a parent agent may have left behind. */

import type { ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import type { Hello, HelloOnce } from "../typescript/wire.ts";
import { type Carryover, takeCarryover } from "./carryover.ts";

/** How a session starts out. After a reload, that is how it left off. */
export function initialState(event: SessionStartEvent, ctx: ExtensionContext, file: string): Carryover {
  const reloaded = event.reason === "reload" && takeCarryover(file);
  if (reloaded) return reloaded;
  const { sessionManager } = ctx;
  const hasPast = sessionManager.getEntries().some((entry) => entry.type === "message");
  const hello: Hello = {
    session: sessionManager.getSessionId(),
    harness: "pi",
    transcript: { format: "pi", path: file },
    pid: process.pid,
    exclusive: true,
    cwd: ctx.cwd,
    workspace: process.env.ROGER_WILCO_WORKSPACE || undefined,
    // It names the session that Pi was launched with, and not a fork or another that is opened later.
    alias: (["startup", "reload"].includes(event.reason) && process.env.ROGER_WILCO_ALIAS) || undefined,
    oneShot: !ctx.hasUI || undefined,
    // `pi --continue --print` must not end a session that its user will come back to.
    ephemeral: !ctx.hasUI && !(hasPast && !sessionManager.getHeader()?.parentSession),
  };
  const cleared = event.reason === "new" ? takeCarryover(event.previousSessionFile ?? "") : undefined;
  const once: HelloOnce = { remind: hasPast };
  if (cleared) {
    // If the daemon never heard of the cleared session, what that was to inherit or be called passes on.
    once.succeeds = cleared.once.succeeds ?? cleared.hello.session;
    hello.alias = cleared.greeted ? undefined : cleared.hello.alias;
  }
  return { hello, once, greeted: false, notes: [] };
}
