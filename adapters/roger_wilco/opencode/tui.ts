/** The half that runs in OpenCode's terminal. The server hears nothing of `/new`, a resume or a switch, so this tells it. */

import { parseArgs } from "node:util";
import type { TuiPluginApi, TuiPluginModule } from "@opencode-ai/plugin/tui";
import { createEffect, createRoot } from "solid-js";
import { listen, type PromptSettings } from "./threads.ts";

async function tui(api: TuiPluginApi): Promise<void> {
  const settings = launchSettings();
  let made: string | undefined;
  const report = () => {
    const route = api.route.current;
    const session = "params" in route ? route.params?.sessionID : undefined;
    if (made && settings) server.post({ kind: "made", session: made, settings });
    if (route.name === "home") server.post({ kind: "showing" });
    else if (route.name === "session" && typeof session === "string") server.post({ kind: "showing", session });
  };
  const server = listen((message) => {
    if (message.kind === "ask") report();
    else if (message.kind === "show") api.route.navigate("session", { sessionID: message.session });
  });
  api.lifecycle.onDispose(server.close);
  createRoot((dispose) => {
    api.lifecycle.onDispose(dispose);
    createEffect(report);
  });
  if (!settings) return;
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
function launchSettings(): PromptSettings | undefined {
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
