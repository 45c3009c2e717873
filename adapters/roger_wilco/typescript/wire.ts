/** The parts of the daemon's protocol that Pi's extension and OpenCode's plugin use. The contract's models define them. */

/** What every hello says of this code. */
export const VERSIONS = { protocol: 2, oldestProtocol: 1 };

export type Activity = "working" | "idle" | "waiting";
export type Moment = "any" | "idle" | "busy";

/** What is true only once, and is left out when a hello is repeated. */
export interface HelloOnce {
  succeeds?: string;
  remind?: boolean;
  takenBackSince?: number;
}

export interface Hello extends HelloOnce {
  session: string;
  harness?: string;
  transcript?: { format: string; path: string };
  pid?: number;
  exclusive?: boolean;
  cwd?: string;
  workspace?: string;
  alias?: string;
  oneShot?: boolean;
  left?: string[];
  ephemeral?: boolean;
  activity?: Activity;
}

export interface Address {
  address?: string;
  alias?: string;
  workspace: string;
  online: boolean;
}

export interface Mail {
  offers: { line: string }[];
  notes: string[];
  text: string;
}

export interface Notification {
  event: string;
  priority: "now" | "normal" | "quiet";
}

export interface Envelope {
  id: string;
  from: string;
  fromAddress?: string;
  priority?: string;
  type?: string;
  re?: string;
  move?: string;
  task?: object;
  broadcastAddress?: string;
  subject?: string;
  body: string;
  data?: unknown;
  attachments?: { name: string }[];
}

export interface Part {
  id: string;
  offset: number;
  total: number;
  text: string;
}

export interface Peer {
  address: string;
  alias?: string;
  workspace: string;
  displayName?: string;
  kind: string;
  harness?: string;
  host: string;
  branch?: string;
  rank?: number;
  standing: string;
  live: boolean;
  presence: string;
  lastSeenAt: string;
  undelivered: number;
}

export interface Claim {
  key: string;
  workspace?: string;
  ownerAlias: string;
  note?: string;
  expiresAt: string;
}

export interface Task {
  id: string;
  state: string;
  ownerName?: string;
  queue?: string;
  subject: string;
  why?: string;
  progress?: string;
}

export interface Board {
  sessions: Peer[];
  tasks?: Task[];
  moreTasks?: boolean;
  claims: Claim[];
  offline?: boolean;
  staleFor?: number;
  partial?: boolean;
}

type Nothing = Record<string, never>;

/** Each method's request and response. */
interface Methods {
  hello: [Hello, Address];
  address: [Nothing, Address];
  listen: [{ replace: boolean }, unknown];
  receive: [{ moment: Moment; budget: number; peek?: boolean }, Mail];
  verify: [Nothing, { count: number }];
  activity: [{ activity: Activity }, unknown];
  leave: [Nothing, unknown];
  edit: [{ paths: string[] }, { allowed: boolean; reason?: string }];
  board: [{ all: boolean }, Board];
  rank: [{ rank: number; who: string }, Peer];
  tool: [{ name: string; arguments: object; budget: number; id?: string }, { text: string; failed: boolean }];
}

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M][0];
export type Result<M extends Method> = Methods[M][1];

/** The most bytes of mail in one go: room for a full body and full data, but not for a flood. */
export const BUDGET = 160 * 1024;

export class RogerError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  static from(error: unknown): RogerError {
    return error instanceof RogerError ? error : new RogerError("internal", String(error));
  }
}
