/** Gives OpenCode the `roger_*` tools. */

import { readFileSync } from "node:fs";
import type { Hooks, ToolDefinition } from "@opencode-ai/plugin";
import { type Arguments, callTool, declaredTools, withoutNulls } from "../typescript/tools.ts";
import type { Sessions } from "./sessions.ts";

const BUDGET = 45_000; // by default, OpenCode cuts a tool's output at 50 KiB

const DECLARED = declaredTools<{ properties: ToolDefinition["args"] }>();
const SUBAGENTS: { refusal: string; harmlessActions: Record<string, unknown[]> } = JSON.parse(
  readFileSync(new URL("../subagents.json", import.meta.url), "utf8"),
);

export function toolHooks(sessions: Sessions): Pick<Hooks, "tool" | "tool.definition"> {
  const tool: Record<string, ToolDefinition> = {};
  for (const { name, description, inputSchema } of DECLARED) {
    tool[name] = {
      description,
      args: inputSchema.properties,
      async execute(args, { sessionID, abort, ask }) {
        const given = withoutNulls(args);
        const { link, hello } = await sessions.join(sessionID);
        if (hello.session !== sessionID && takesMail(name, given)) throw new Error(SUBAGENTS.refusal);
        // OpenCode leaves it to a plugin's tool to heed the user's `permission` rules.
        await ask({ permission: name, patterns: ["*"], always: ["*"], metadata: {} });
        const { text, failed } = await callTool(() => link, name, given, BUDGET, abort);
        if (failed) throw new Error(text);
        return text;
      },
    };
  }
  return {
    tool,
    // Left to itself, OpenCode calls every argument required.
    async "tool.definition"({ toolID }, definition) {
      const ours = DECLARED.find(({ name }) => name === toolID);
      if (ours) Object.assign(definition, { jsonSchema: ours.inputSchema });
    },
  };
}

function takesMail(name: string, { action, wait }: Arguments): boolean {
  return name === "roger_send" ? Boolean(wait) : SUBAGENTS.harmlessActions[name]?.includes(action) === false;
}
