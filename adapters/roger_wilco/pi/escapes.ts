/** The several ways in which Pi shows that its user has stopped it. */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";

/** Calls `stopped` at each Esc. Set it up before handling `agent_settled`, so that the Esc is known by then. */
export function onEscape(pi: ExtensionAPI, stopped: () => void): void {
  let endedByItself = false;
  let awaitsRetry = false;
  let unsubscribe: (() => void) | undefined;

  pi.on("agent_start", () => {
    endedByItself = awaitsRetry = false;
  });
  pi.on("turn_end", ({ outcome }) => {
    awaitsRetry = outcome === "error";
  });
  pi.on("agent_before_settle", () => {
    endedByItself = true;
  });
  pi.on("agent_settled", ({ aborted }) => {
    awaitsRetry = false;
    // Before Pi 1.1 there is no `aborted`, but an aborted run skips `agent_before_settle`.
    if (aborted ?? !endedByItself) stopped();
  });

  // Esc during the countdown to a retry looks like any other failure, so the key itself is the only sign.
  pi.on("session_start", (_, { ui }) => {
    unsubscribe ??= ui.onTerminalInput((key) => {
      if (awaitsRetry && matchesKey(key, "escape")) stopped();
      return undefined;
    });
  });
  pi.on("session_shutdown", () => unsubscribe?.());

  pi.on("session_before_compact", ({ signal }) => signal.addEventListener("abort", stopped));
  pi.on("session_before_tree", ({ signal }) => signal.addEventListener("abort", stopped));
}
