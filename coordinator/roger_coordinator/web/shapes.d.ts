// What the coordinator sends to the page, for the type checker alone.

type Host = { name: string; live: boolean; revoked: boolean; unconfirmed: boolean; seenAt?: string };
type Session = {
  id: string;
  alias?: string;
  workspace: string;
  displayName?: string;
  kind: string;
  harness?: string;
  evidence: string;
  host: string;
  folder?: string;
  branch?: string;
  rank?: number;
  standing: string;
  live: boolean;
  presence: string;
  undelivered: number;
  wakeCap?: number;
  seenAt?: string;
};
type Former = { id: string; name?: string; successor?: string };
type Claim = {
  key: string;
  workspace?: string;
  owner: string;
  ownerAlias: string;
  fence: number;
  note?: string;
  claimedAt: string;
  expiresAt: string;
  ttl?: number;
};
type Task = { state: string; owner?: string; ownerName?: string; queue?: string; progress?: string; deadline?: string };
type ListedTask = Task & {
  id: string;
  from: string;
  senderName?: string;
  subject: string;
  sentAt: string;
  claims?: string[];
  why?: string;
  lostAttempts?: number;
};
type Queue = { queue: string; members: string[]; free: number; waiting: number; running: number };
type Room = { room: string; topic?: string; memberCount: number; lastPostAt?: string; link?: { warning: string } };
type DeadLetter = {
  id: string;
  sender: string;
  recipient: string;
  subject: string;
  reason?: string;
  settledAt: string;
  recipientName?: string;
  canRetry: boolean;
};
type Guard = { guard: string; sessions: string[]; room?: string; held: number; refused?: number; until?: string };
type Entity = { id: string; label: string; type: number; at: string; text: string };
type Line = {
  id: string;
  position: number;
  sender: string;
  senderName?: string;
  recipient?: string;
  recipientName?: string;
  recipients: number;
  queue?: string;
  taskState?: string;
  room?: string;
  subject: string;
  type?: string;
  move?: string;
  sentAt: string;
  state: string;
};
type Lists = {
  hosts: Host[];
  cloned: string[];
  claims: Claim[];
  unfinished: number;
  tasks: ListedTask[];
  queues: Queue[];
  rooms: Room[];
  dead: DeadLetter[];
  guards: Guard[];
  entities: Entity[];
  messages: Line[];
};
type Need = {
  id: string;
  kind: string;
  who: string;
  address: string;
  what: string;
  since: string;
  messageId?: string;
  subject?: string;
  guard?: Guard;
  actions: string[];
  advice: string;
};
type Own = { needs: Need[]; total: number; unread: Line[]; rooms: string[] };
// The first of a stream has `me`, and holds everything. The rest hold what has changed.
type Change = {
  namespace?: string;
  me?: string;
  now: string;
  sessions: Session[];
  ended: string[];
  lists: Partial<Lists>;
  own: Partial<Own & { former: Former[] }>;
};

type GitFacts = {
  branch?: string;
  commit?: string;
  pushed?: boolean;
  dirty?: boolean;
  changed?: number;
  files?: string[];
  changedOutside?: number;
  outsideClaims?: string[];
  broughtIn?: number;
  note?: string;
};
type Attachment = { name: string; size: number; sha256: string; removed?: boolean };
type Hit = { id: string; fromAddress: string; to: string; sentAt: string; subject: string; excerpt: string };
type Message = {
  id: string;
  to: string;
  from: string;
  fromAddress: string;
  sentAt: string;
  subject: string;
  body: string;
  type?: string;
  thread?: string;
  move?: string;
  state: string;
  task?: { claims?: string[] };
  data?: unknown;
  git?: GitFacts;
  attachments?: Attachment[];
  priority: string;
  room?: string;
  broadcastAddress?: string;
  reactions?: Record<string, string[]>;
  flow?: { task: string };
  heldFrom?: string[];
};
type Delivery = {
  to: string;
  toName?: string;
  state: string;
  seq?: number;
  evidence?: string;
  reason?: string;
  settledAt?: string;
  doorbell?: string;
};
type Status = { id: string; state: string; reason?: string; why?: string; deliveries: Delivery[]; task?: Task };
type Neighbour = { id: string; subject: string; state: string };
type ThreadTask = Task & { id: string; sender: string; why?: string; after: Neighbour[]; before: Neighbour[] };
type Conversation = {
  status: Status;
  thread: Message[];
  earlier: number | null;
  task: ThreadTask | null;
  owed: { id: string; sender: string; state: string } | null;
  committedAt: string | null;
};
type Posts = { members: string[]; posts: Message[]; earlier: number | null };
type Mention = { kind: string; address: string; at: string; text: string; messageId?: string };
type EntityPage = { id: string; label: string; type: number; mentions: Mention[]; next?: number };
type Sent = { id: string; state: string; cautions?: { message: string }[]; refused?: { message: string }[] };

// Where a form's message goes: to a name, or as the answer to a message. `label` and `role` say so to the person.
type Target = { label: string; role?: string; to?: string; re?: string; room?: string; subject?: string };
type Draft = {
  to: string;
  body: string;
  priority: string;
  task: boolean;
  after: string[];
  paths: string;
  claims: string;
  deadline: string;
  attachments: Attachment[];
  key: string;
  busy?: boolean;
  problem?: string;
};

type Props = Record<string, unknown>;
type Tag = { name: string; props: Props; children: Child[] };
type Child = Tag | string;
type Content = Child | number | false | null | undefined | Content[];
