/** Roger-Wilco for OpenCode: which of its hooks and events means what. */

import { join } from "node:path";
import type { Config, Hooks, PluginInput, PluginModule } from "@opencode-ai/plugin";
import type { Event } from "@opencode-ai/sdk/v2";
import { stateFolder } from "../typescript/config.ts";
import { MAIL } from "./conversation.ts";
import { checkEdit } from "./edits.ts";
import { databasePath } from "./launch.ts";
import { Sessions } from "./sessions.ts";
import { toolHooks } from "./tools.ts";

const ATTACHMENTS_FOLDER = "roger-attachments";
const ABORTED = "MessageAbortedError";

async function server({ client, directory }: PluginInput): Promise<Hooks> {
  const database = databasePath();
  if (!database) return {}; // nothing could prove that mail arrived
  const sessions = new Sessions(client, directory, database);
  return {
    ...toolHooks(sessions),
    dispose: () => sessions.close(),
    config: ignoringErrors(async (config) => allowAttachments(config)),
    event: ignoringErrors(({ event }) => onEvent(sessions, event as Event)),

    "chat.message": ignoringErrors(async ({ sessionID }, { message, parts }) => {
      if (parts.some((part) => part.type === "text" && part.metadata?.rogerWilco)) return;
      await sessions.join(sessionID);
      await sessions.get(sessionID)?.withPrompt((text) => {
        const ids = { id: message.id.replace(/^msg/, "prt"), messageID: message.id, sessionID };
        parts.unshift({ ...ids, type: "text", text, synthetic: true, metadata: MAIL });
      });
    }),

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const link = sessions.owner(sessionID)?.link;
      const reason = link && (await checkEdit(link, tool, args ?? {}, directory));
      if (reason) throw new Error(reason);
    },

    "tool.execute.after": ignoringErrors(async ({ sessionID }, result) => {
      const session = sessions.get(sessionID);
      session?.mailbox.sawOutput(result?.output ?? ""); // an MCP tool's result has none
      await session?.afterTool();
    }),

    "shell.env": ignoringErrors(async ({ sessionID }, { env }) => {
      if (!sessionID) return;
      env.OPENCODE_SESSION_ID = (await sessions.join(sessionID)).hello.session;
      env.OPENCODE_SESSION_DB = database;
    }),
  };
}

async function onEvent(sessions: Sessions, { type, properties }: Event): Promise<void> {
  const id = "sessionID" in properties ? properties.sessionID : undefined;
  const owner = typeof id === "string" ? sessions.owner(id) : undefined;
  if (!owner) return;
  if (type === "permission.asked" || type === "question.asked") owner.asked(properties.id);
  if (type === "permission.replied" || type === "question.replied" || type === "question.rejected") {
    owner.answered(properties.requestID);
  }
  if (owner.hello.session !== id) return; // the rest is a subagent's own business
  switch (type) {
    case "session.status":
      return properties.status.type === "idle" ? sessions.settled(owner) : owner.started();
    case "session.error":
      return properties.error?.name === ABORTED ? owner.interrupted() : owner.mailbox.stepFailed();
    case "permission.replied": // a refusal ends the turn, as Esc does
      return properties.reply === "reject" ? owner.interrupted() : undefined;
    case "question.rejected":
      return owner.interrupted();
    case "session.compacted":
      return owner.lostContext();
    case "message.removed": // by `/undo`. The event does not say how old the message was
      return owner.lostContext(0);
    case "session.updated": // `/redo` lifts what `/undo` held up
      return owner.wake();
    case "session.deleted":
      return sessions.remove(owner);
  }
}

/** OpenCode asks before it reads outside its project. This spares it that for our own folder alone. */
function allowAttachments(config: Config): void {
  const { permission: given } = config;
  const permission: Record<string, unknown> = typeof given === "string" ? { "*": given } : { ...given };
  const rule = permission.external_directory;
  if (rule === "deny" || rule === "allow") return;
  const others = typeof rule === "string" ? { "*": rule } : (rule ?? {});
  permission.external_directory = { ...others, [join(stateFolder(), ATTACHMENTS_FOLDER, "*")]: "allow" };
  config.permission = permission;
}

/** Drops a hook's exceptions, which would fail the user's turn. */
function ignoringErrors<Given extends unknown[]>(hook: (...given: Given) => Promise<void>) {
  return (...given: Given) => hook(...given).catch(() => {});
}

export default { id: "roger-wilco", server } satisfies PluginModule;
