/**
 * Which of OpenCode's sessions are in the fleet. One server has many, and a subagent is one too.
 *
 * A session joins when it is shown or prompted. It leaves when the terminal has moved on to another and its turn is
 * over, since a turn that mail started there would run, and ask for permissions, unseen.
 */

import type { Hello, HelloOnce } from "../typescript/wire.ts";
import { type Client, Conversation } from "./conversation.ts";
import { IS_FORK, IS_ONE_SHOT } from "./launch.ts";
import { Session } from "./session.ts";
import { listen, type PromptSettings, type ThreadMessage } from "./threads.ts";

/** The alias for the first session of this process, and not for a fork or another that is opened later. */
let launchAlias = process.env.ROGER_WILCO_ALIAS || undefined;

export class Sessions {
  private readonly joined = new Map<string, Session>();
  private readonly parents = new Map<string, string | undefined>();
  private readonly firstSettings = new Map<string, PromptSettings>();
  /** Off the screen, and to leave when their turn is over. */
  private readonly leaving = new Set<Session>();
  private shown?: Session;
  private readonly terminal;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly directory: string,
    private readonly database: string,
  ) {
    this.terminal = listen((message) => this.inOrder(() => this.onMessage(message)).catch(() => {}));
    this.terminal.post({ kind: "ask" });
  }

  /** The session of this very ID, which a subagent's is not. */
  get(id: string): Session | undefined {
    return this.joined.get(id);
  }

  /** The session that this one is, or is a subagent of. */
  owner(id: string): Session | undefined {
    const parent = this.parents.get(id);
    return parent ? this.owner(parent) : this.joined.get(id);
  }

  /** Returns the `owner`, and adds it to the fleet first if it has not joined. */
  async join(id: string): Promise<Session> {
    return this.owner(id) ?? this.inOrder(async () => this.open(await this.root(id)));
  }

  async settled(session: Session): Promise<void> {
    if (this.leaving.has(session)) await this.remove(session);
    else session.settled();
  }

  async remove(session: Session, leaves = true): Promise<void> {
    this.joined.delete(session.hello.session);
    this.leaving.delete(session);
    if (this.shown === session) this.shown = undefined;
    await session.close({ leaves });
  }

  async close(): Promise<void> {
    this.terminal.close();
    await Promise.all([...this.joined.values()].map((session) => this.remove(session)));
  }

  private inOrder<T>(work: () => Promise<T>): Promise<T> {
    const outcome = this.queue.then(work);
    this.queue = outcome.catch(() => {});
    return outcome;
  }

  private async onMessage(message: ThreadMessage): Promise<void> {
    if (message.kind === "made") this.firstSettings.set(message.session, message.settings);
    if (message.kind !== "showing") return;
    const former = this.shown;
    if (!message.session) {
      if (former) former.createSuccessor = () => this.inOrder(() => this.succeed(former));
      return;
    }
    const id = await this.root(message.session);
    // Each folder has its own copy of the plugin, and all of them hear the terminal.
    const isOurs = this.joined.has(id) || (await new Conversation(this.client, id).info()).directory === this.directory;
    const session = isOurs ? await this.open(id) : undefined;
    if (former && former !== session && this.joined.has(former.hello.session)) {
      if (former.isRunning) this.leaving.add(former);
      else void this.remove(former);
    }
    this.shown = session;
    if (!session) return;
    this.leaving.delete(session);
    session.createSuccessor = undefined;
    session.wake();
  }

  /** Does what the first prompt after `/new` would have done. */
  private async succeed(former: Session): Promise<void> {
    if (this.shown !== former || !former.createSuccessor) return;
    const settings = await former.conversation.settings();
    const { data } = await this.client.session.create({ throwOnError: true });
    this.firstSettings.set(data.id, settings);
    await this.open(data.id);
    this.terminal.post({ kind: "show", session: data.id });
  }

  private async root(id: string): Promise<string> {
    if (!this.parents.has(id)) this.parents.set(id, (await new Conversation(this.client, id).info()).parentID);
    const parent = this.parents.get(id);
    return parent ? this.root(parent) : id;
  }

  private async open(id: string): Promise<Session> {
    const present = this.joined.get(id);
    if (present) return present;
    const conversation = new Conversation(this.client, id);
    conversation.firstSettings = this.firstSettings.get(id) ?? {};
    const hasPast = Boolean(await conversation.lastMessage());
    const hello: Hello = {
      session: id,
      harness: "opencode",
      transcript: { format: "opencode", path: this.database },
      pid: process.pid,
      exclusive: true,
      cwd: this.directory,
      workspace: process.env.ROGER_WILCO_WORKSPACE || undefined,
      alias: launchAlias,
      oneShot: IS_ONE_SHOT || undefined,
      // `opencode run --continue` must not end a session that its user will come back to.
      ephemeral: IS_ONE_SHOT && (IS_FORK || !hasPast),
    };
    launchAlias = undefined;
    const once: HelloOnce = { remind: hasPast };
    // One that is still at work was not cleared: its user has started something beside it.
    const cleared = !hasPast && this.shown?.createSuccessor && !this.shown.isRunning ? this.shown : undefined;
    if (cleared && cleared.link.problem?.code !== "session_busy") {
      // If the daemon never heard of the cleared session, what that was to inherit or be called passes on.
      once.succeeds = cleared.link.once.succeeds ?? cleared.hello.session;
      hello.alias = cleared.link.greeted ? undefined : cleared.hello.alias;
      void this.remove(cleared, false);
    }
    const session = new Session(conversation, hello, once);
    this.joined.set(id, session);
    return session;
  }
}
