/** One connection to the daemon: a JSON request a line, and a JSON answer a line, in any order. */

import { createConnection, type Socket } from "node:net";
import { noDaemon, socketPath } from "./config.ts";
import { type Method, type Notification, type Params, type Result, RogerError, VERSIONS } from "./wire.ts";

interface Answer {
  id: number | null;
  result?: unknown;
  error?: { code: string; message: string };
}

export class Connection {
  onNotification: (notification: Notification) => void = () => {};
  onClose: (cause: RogerError) => void = () => {};
  private readonly socket: Socket;
  private readonly waiting = new Map<number | null, { resolve(result: unknown): void; reject(error: Error): void }>();
  private unfinished = "";
  private lastId = 0;
  private cause?: RogerError;

  constructor() {
    // Unreferenced, so that it never keeps the harness from exiting.
    this.socket = createConnection(socketPath()).setEncoding("utf8").unref();
    this.socket.on("data", (chunk: string) => this.guarded(() => this.read(chunk)));
    this.socket.on("error", ({ code }: NodeJS.ErrnoException) =>
      this.guarded(() => this.close(code === "ECONNREFUSED" ? noDaemon() : lost(`cannot be reached (${code})`))),
    );
    this.socket.on("close", () => this.close());
  }

  call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.cause) return Promise.reject(this.cause);
    const id = ++this.lastId;
    const said = method === "hello" ? { ...params, ...VERSIONS } : params;
    this.socket.write(`${JSON.stringify({ id, method, params: said })}\n`);
    return new Promise((resolve, reject) => {
      this.waiting.set(id, { resolve: (result) => resolve(result as Result<M>), reject });
    });
  }

  /** Fails all pending calls, and stops whatever the daemon is blocking on for this connection. */
  close(cause = lost("closed the connection")): void {
    if (this.cause) return;
    this.cause = cause;
    this.socket.destroy();
    for (const { reject } of this.waiting.values()) reject(cause);
    this.waiting.clear();
    this.onClose(cause);
  }

  /** Closes the connection if the work throws. An exception in a socket's listener would end the harness. */
  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.close(RogerError.from(error));
    }
  }

  private read(chunk: string): void {
    const lines = (this.unfinished + chunk).split("\n");
    this.unfinished = lines.pop() ?? "";
    for (const line of lines) {
      // The protocol's null means absent.
      const frame: Answer | Notification = JSON.parse(line, (_, value) => value ?? undefined);
      if (!("event" in frame)) this.settle(frame);
      else if (frame.event === "mail") this.onNotification(frame); // a newer daemon may have others
    }
  }

  private settle({ id, result, error }: Answer): void {
    const failure = error && new RogerError(error.code, error.message);
    const caller = this.waiting.get(id);
    this.waiting.delete(id);
    // The daemon could not read a request, so it cannot say which one.
    if (!caller) this.close(failure);
    else if (failure) caller.reject(failure);
    else caller.resolve(result);
  }
}

export function lost(how: string): RogerError {
  return new RogerError("unavailable", `The daemon ${how}. Check that it is running, and try again.`);
}

/** The work's outcome, or a failure once the time is up or the signal fires. The work itself goes on. */
export function within<T>(seconds: number, work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => fail(lost("did not answer in time")), seconds * 1000);
    const abort = () => fail(new RogerError("cancelled", "The user interrupted the call."));
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    const fail = (error: unknown) => {
      finish();
      reject(error);
    };
    work.then(resolve, fail).finally(finish);
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });
}
