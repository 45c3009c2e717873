/** Gives Pi the `roger_*` tools. */

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Arguments, callTool, declaredTools, withoutNulls } from "../typescript/tools.ts";
import { BUDGET } from "../typescript/wire.ts";
import type { Session } from "./session.ts";

export function registerTools(pi: ExtensionAPI, session: () => Session): void {
  for (const { name, description, inputSchema, annotations } of declaredTools<ToolDefinition["parameters"]>()) {
    pi.registerTool({
      name,
      label: name,
      description,
      annotations,
      parameters: inputSchema,
      prepareArguments: withoutNulls, // older versions of Pi would refuse or convert a null
      async execute(_id, given, signal) {
        const { text, failed } = await callTool(() => session().link, name, given as Arguments, BUDGET, signal);
        if (failed) throw new Error(text);
        if (name === "roger_identity") session().footer.refresh();
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }
}
