/** A session's standing connection, which makes it the runtime that mail is pushed to. It reconnects by itself. */

import { Connection, within } from "./connection.ts";
import { unreportedLeaves } from "./unreported.ts";
import {
  type Activity,
  type Hello,
  type HelloOnce,
  type Method,
  type Notification,
  type Params,
  type Result,
  RogerError,
} from "./wire.ts";

const BOUNDARY_SECONDS = 3; // the harness is waiting; a healthy daemon needs milliseconds
const GREETING_SECONDS = 10;
const ANSWER_SECONDS = 40; // longer than the daemon itself waits for the coordinator, twice over
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

interface RequestOptions {
  /** The seconds for which the request asks to be kept waiting. */
  wait?: number;
  signal?: AbortSignal;
  /** From then on, a failure leaves open whether the request was carried out. */
  onAsk?: () => void;
}

export class Link {
  /** Connected, disconnected or answering again: stored state should be read anew. */
  onChange: () => void = () => {};
  onNotification: (notification: Notification) => void = () => {};
  problem?: RogerError;
  /** Whether the daemon has ever heard this link's hello. */
  greeted = false;
  private connection?: Connection;
  private opening?: Promise<Connection>;
  private activity: Activity = "idle";
  private overdue = 0;
  private retryMs = FIRST_RETRY_MS;
  private retry?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly hello: Hello,
    /** What the daemon has yet to be told. */
    public once: HelloOnce,
  ) {
    unreportedLeaves.delete(hello.session);
  }

  /** Connects now, unless it is connected or connecting. */
  open(): Promise<Connection> {
    clearTimeout(this.retry);
    this.opening ??= this.connect();
    this.opening.catch(() => {}); // kept in `problem`
    return this.opening;
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
    this.connection?.close();
  }

  /** Tells the daemon that the session has left. If it does not hear, this process's next hello says so. */
  async leave(): Promise<void> {
    if (await this.promptly(() => this.call("leave", {}))) return;
    unreportedLeaves.add(this.hello.session);
    if (this.once.succeeds) unreportedLeaves.add(this.once.succeeds); // nor has it heard that this one was cleared
  }

  /** Calls on the standing connection, with no time limit. It fails at once while the daemon is away. */
  async call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (!this.opening) throw this.problem;
    return (await this.opening).call(method, params);
  }

  /** Runs work that the harness waits for: undefined if it fails or is late. A hung daemon delays it only once. */
  async promptly<T>(work: () => Promise<T>): Promise<T | undefined> {
    if (this.overdue) return undefined;
    const outcome = work().catch(() => undefined);
    try {
      return await within(BOUNDARY_SECONDS, outcome);
    } catch {
      this.overdue++;
      void outcome.then(() => {
        this.overdue--;
        if (!this.closed) this.onChange();
      });
      return undefined;
    }
  }

  /** Makes a request of the model's or the user's, which may block. A connection of its own lets it be cancelled. */
  async request<M extends Method>(method: M, params: Params<M>, options: RequestOptions = {}): Promise<Result<M>> {
    const { wait = 0, signal, onAsk } = options;
    await within(GREETING_SECONDS, this.open(), signal);
    const connection = new Connection();
    try {
      await within(GREETING_SECONDS, connection.call("hello", { session: this.hello.session }), signal);
      onAsk?.();
      return await within(ANSWER_SECONDS + wait, connection.call(method, params), signal);
    } finally {
      connection.close();
    }
  }

  report(activity: Activity): void {
    if (activity === this.activity) return;
    this.activity = activity;
    this.call("activity", { activity }).catch(() => {}); // the next hello says it
  }

  /** Has the daemon leave a note of what the session holds, and of its mail since the time that it was rewound to. */
  remind(rewoundTo?: number): void {
    const times = [rewoundTo, this.once.takenBackSince].filter((time) => time !== undefined);
    this.once = { ...this.once, remind: true, takenBackSince: times.length ? Math.min(...times) : undefined };
    const greet = (connection: Connection) => this.greet(connection).catch((error) => connection.close(error));
    this.opening?.then(greet, () => {});
  }

  private async connect(): Promise<Connection> {
    await undefined; // so that even an immediate failure comes after `opening` is set
    let connection: Connection | undefined;
    try {
      if (this.closed) throw new RogerError("unavailable", "This session has closed.");
      connection = this.connection = new Connection();
      connection.onNotification = (notification) => this.onNotification(notification);
      await this.greet(connection);
    } catch (error) {
      connection?.close();
      this.lose(RogerError.from(error));
      throw this.problem;
    }
    connection.onClose = (cause) => this.lose(cause);
    this.problem = undefined;
    this.retryMs = FIRST_RETRY_MS;
    this.onChange();
    return connection;
  }

  private async greet(connection: Connection): Promise<void> {
    const once = this.once;
    const left = unreportedLeaves.size ? [...unreportedLeaves] : undefined;
    await Promise.all([
      connection.call("hello", { ...this.hello, ...once, left, activity: this.activity }),
      // The hello is exclusive, so all that this can replace is an earlier connection of this process.
      connection.call("listen", { replace: true }),
    ]);
    this.greeted = true;
    for (const session of left ?? []) unreportedLeaves.delete(session);
    if (this.once === once) this.once = {};
  }

  private lose(problem: RogerError): void {
    this.problem = problem;
    this.connection = this.opening = undefined;
    if (this.closed) return;
    this.retry = setTimeout(() => this.open(), this.retryMs).unref();
    this.retryMs = Math.min(this.retryMs * 2, LONGEST_RETRY_MS);
    this.onChange();
  }
}
