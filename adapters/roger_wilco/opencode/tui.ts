/** The half that runs in OpenCode's terminal. The server hears nothing of `/new`, a resume or a switch, so this tells it. */

import { parseArgs } from "node:util";
import type { TuiPluginApi, TuiPluginModule } from "@opencode-ai/plugin/tui";
import { createEffect, createRoot } from "solid-js";
import { type Choice, listen } from "./screen.ts";

async function tui(api: TuiPluginApi): Promise<void> {
  const choice = roleChoice();
  let made: string | undefined;
  const report = () => {
    const route = api.route.current;
    const session = "params" in route ? route.params?.sessionID : undefined;
    if (made && choice) server.say({ kind: "made", session: made, choice });
    if (route.name === "home") server.say({ kind: "showing" });
    else if (route.name === "session" && typeof session === "string") server.say({ kind: "showing", session });
  };
  const server = listen((word) => {
    if (word.kind === "ask") report();
    else if (word.kind === "show") api.route.navigate("session", { sessionID: word.session });
  });
  api.lifecycle.onDispose(server.close);
  createRoot((dispose) => {
    api.lifecycle.onDispose(dispose);
    createEffect(report);
  });
  if (!choice) return;
  // OpenCode has no session before its first prompt, and nobody types one for a worker.
  api.client.session.create().then(
    ({ data }) => {
      made = data?.id;
      if (made && api.route.current.name === "home") api.route.navigate("session", { sessionID: made });
    },
    () => {}, // then its first prompt makes one
  );
}

/** What the command line chose, if it launches a role and leads to no session by itself. */
function roleChoice(): Choice | undefined {
  const text = { type: "string" } as const;
  const options = {
    agent: text,
    prompt: text,
    model: { ...text, short: "m" },
    session: { ...text, short: "s" },
    continue: { type: "boolean", short: "c" },
  } as const;
  const { values, positionals } = parseArgs({ options, strict: false });
  const hasSession = values.prompt || values.session || values.continue || positionals[0] === "attach";
  if (!process.env.ROGER_WILCO_ALIAS || hasSession) return undefined;
  const [providerID, ...rest] = typeof values.model === "string" ? values.model.split("/") : [];
  return {
    agent: typeof values.agent === "string" ? values.agent : undefined,
    model: providerID ? { providerID, modelID: rest.join("/") } : undefined,
  };
}

export default { id: "roger-wilco", tui } satisfies TuiPluginModule;
