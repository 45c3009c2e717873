/** One session, as OpenCode's own API shows it and adds to it. */

import type { PluginInput } from "@opencode-ai/plugin";
import type { Message } from "@opencode-ai/sdk/v2";
import type { PromptSettings } from "./threads.ts";

export type Client = PluginInput["client"];

/** The metadata of a part that holds mail. */
export const MAIL = { rogerWilco: true };

export class Conversation {
  /** What it runs with until it has had a prompt. */
  firstSettings: PromptSettings = {};
  private readonly request;

  constructor(
    private readonly client: Client,
    readonly id: string,
  ) {
    this.request = { path: { id }, throwOnError: true } as const;
  }

  async info() {
    return (await this.client.session.get(this.request)).data;
  }

  async lastMessage(): Promise<Message | undefined> {
    const { data } = await this.client.session.messages({ ...this.request, query: { limit: 1 } });
    return data.at(-1)?.info as Message | undefined;
  }

  /** What its last prompt ran with. A prompt that names no agent gets the default, which would end plan mode. */
  async settings(): Promise<PromptSettings> {
    let last = await this.lastMessage();
    if (last?.role === "assistant") {
      const path = { id: this.id, messageID: last.parentID };
      last = (await this.client.session.message({ ...this.request, path })).data.info as Message;
    }
    if (last?.role !== "user") return this.firstSettings;
    const { variant, ...model } = last.model;
    return { agent: last.agent, model, variant, system: last.system };
  }

  /** Starts a turn. It names no `tools`, since those would replace the session's permissions. */
  async prompt(text: string, settings: PromptSettings): Promise<void> {
    await this.client.session.promptAsync({ ...this.request, body: { ...settings, parts: parts(text) } });
  }

  /** Adds to the turn that is running, whose next request to the model has it. */
  async add(text: string, settings: PromptSettings): Promise<void> {
    await this.client.session.prompt({ ...this.request, body: { ...settings, parts: parts(text), noReply: true } });
  }
}

function parts(text: string) {
  return [{ type: "text" as const, text, metadata: MAIL }];
}
