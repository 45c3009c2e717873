//! Which request is which operation, what answers it, and who serves it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::Serialize;

use crate::wire::*;
use crate::Attachment;

/// Longer than the 10 seconds after which a daemon gives up on its coordinator, and answers `queued`.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: f64 = 86_400.0;
const DEFAULT_WAIT: f64 = 600.0;
const DEFAULT_WORKER_WAIT: f64 = 30.0;

/// A request. Implement it, and say who serves it, to call an operation that is newer than this crate.
///
/// ```
/// use roger_wilco::{Operation, OverSocket};
///
/// #[derive(serde::Serialize)]
/// struct Census {}
///
/// impl Operation for Census {
///     const NAME: &'static str = "census";
///     type Answer = serde_json::Value;
/// }
///
/// impl OverSocket for Census {}
/// ```
pub trait Operation: Serialize {
    const NAME: &'static str;
    type Answer: DeserializeOwned;

    /// How long the request asks the other side to block, which is added to the client's timeout.
    fn blocks_for(&self) -> Duration {
        Duration::ZERO
    }
}

/// An operation that a [`Daemon`](crate::Daemon) serves.
pub trait OverSocket: Operation {}

/// An operation that a [`Coordinator`](crate::Coordinator) serves.
pub trait OverHttp: Operation {}

/// What is out of range is the other side's to refuse, and must not panic here.
pub(crate) fn seconds(amount: f64) -> Duration {
    Duration::from_secs_f64(if amount > 0.0 { amount.min(LONGEST_WAIT) } else { 0.0 })
}

macro_rules! operations {
    ($($name:literal: $request:ty => $answer:ty, $($side:ident)&+ $(, blocks $field:ident or $default:expr)?;)*) => {$(
        impl Operation for $request {
            const NAME: &'static str = $name;
            type Answer = $answer;
            $(fn blocks_for(&self) -> Duration {
                seconds(self.$field.unwrap_or($default))
            })?
        }
        $(impl $side for $request {})+
    )*

        #[cfg(test)]
        #[test]
        fn each_agrees_with_its_schema() {
            $(crate::schemas::check::<$request>(&[$(stringify!($side)),+]);)*
        }

        #[cfg(test)]
        #[test]
        fn none_is_missing() {
            crate::schemas::check_names(&[Hello::NAME, $($name),*]);
        }
    };
}

operations! {
    "whoami": WhoAmI => Identity, OverSocket & OverHttp;
    "identity": IdentityChange => Identity, OverSocket & OverHttp;
    "rank": Rank => Session, OverSocket & OverHttp;
    "archive": Archive => Session, OverSocket & OverHttp;
    "board": BoardQuery => Board, OverSocket & OverHttp, blocks wait or 0.0;
    "board_link": BoardLinkQuery => BoardLink, OverSocket & OverHttp;
    "peers": PeerQuery => Peers, OverSocket & OverHttp;
    "find": Find => Session, OverSocket & OverHttp, blocks wait or 0.0;
    "send": SendMessage => Sent, OverSocket & OverHttp, blocks await_recipient or 0.0;
    "reply": Reply => Sent, OverSocket & OverHttp;
    "cancel": Cancel => Status, OverSocket & OverHttp;
    "status": StatusQuery => Status, OverSocket & OverHttp;
    "wait": Wait => Waited, OverSocket & OverHttp, blocks timeout or DEFAULT_WAIT;
    "nudge": Nudge => Status, OverSocket & OverHttp;
    "ping": Ping => Sent, OverSocket & OverHttp;
    "tasks": TaskQuery => Tasks, OverSocket & OverHttp;
    "reassign": Reassign => Status, OverSocket & OverHttp;
    "queues": QueuesQuery => Queues, OverSocket & OverHttp;
    "queue_join": JoinQueue => Queue, OverSocket & OverHttp;
    "queue_leave": LeaveQueue => Queue, OverSocket & OverHttp;
    "check": Check => Agenda, OverSocket & OverHttp;
    "read": Read => Message, OverSocket & OverHttp;
    "file": FileMessage => Status, OverSocket & OverHttp;
    "file_all": FileAll => Filed, OverSocket & OverHttp;
    "mark_read": MarkRead => Filed, OverSocket & OverHttp;
    "dismiss": Dismiss => Dismissed, OverSocket & OverHttp;
    "inbox": InboxQuery => Messages, OverSocket & OverHttp;
    "thread": ThreadQuery => Messages, OverSocket & OverHttp;
    "log": LogQuery => Messages, OverSocket & OverHttp, blocks wait or 0.0;
    "search": Search => Hits, OverSocket & OverHttp;
    "retry": Retry => Status, OverSocket & OverHttp;
    "claim": ClaimRequest => Claimed, OverSocket & OverHttp, blocks wait or 0.0;
    "release": Release => Released, OverSocket & OverHttp;
    "conflicts": PathCheck => Conflicts, OverSocket & OverHttp;
    "entity": EntityQuery => EntityPage, OverSocket & OverHttp;
    "rooms": RoomsQuery => Rooms, OverSocket & OverHttp;
    "room_create": CreateRoom => Room, OverSocket & OverHttp;
    "room_join": JoinRoom => Room, OverSocket & OverHttp;
    "room_leave": LeaveRoom => Room, OverSocket & OverHttp;
    "room_set": SetRoom => Room, OverSocket & OverHttp;
    "room_members": MembersQuery => Members, OverSocket & OverHttp;
    "room_history": HistoryQuery => History, OverSocket & OverHttp, blocks wait or 0.0;
    "react": React => Reactions, OverSocket & OverHttp;
    "guard_release": GuardRelease => Lifted, OverSocket & OverHttp;
    "guard_cap": WakeCap => Session, OverSocket & OverHttp;
    "room_link": LinkRoom => Room, OverSocket & OverHttp;
    "room_unlink": UnlinkRoom => Room, OverSocket & OverHttp;
    "nostr_allow": AllowKey => Guests, OverSocket & OverHttp;
    "nostr_deny": DenyKey => Guests, OverSocket & OverHttp;
    "nostr_links": LinksQuery => BridgedRooms, OverSocket & OverHttp, blocks wait or 0.0;
    "nostr_report": BridgeReport => ReadingPlace, OverSocket & OverHttp;
    "nostr_next": NextQuery => NextPost, OverSocket & OverHttp, blocks wait or 0.0;
    "nostr_sent": Publication => Done, OverSocket & OverHttp;
    "nostr_receive": IncomingEvent => Arrival, OverSocket & OverHttp;
    "spawn": Spawn => Workers, OverSocket & OverHttp, blocks timeout or DEFAULT_WORKER_WAIT;
    "peek": Peek => Worker, OverSocket & OverHttp, blocks timeout or DEFAULT_WORKER_WAIT;
    "stop": Stop => Worker, OverSocket & OverHttp, blocks timeout or DEFAULT_WORKER_WAIT;

    "address": AddressQuery => Address, OverSocket;
    "health": HealthQuery => Health, OverSocket;
    "attachment": AttachmentQuery => Attachment, OverSocket, blocks timeout or DEFAULT_WAIT;
    "receive": Receive => Mail, OverSocket, blocks wait or 0.0;
    "verify": Verify => Pending, OverSocket;
    "listen": Listen => Pending, OverSocket;
    "fetch": Fetch => Leases, OverSocket, blocks wait or 0.0;
    "ack": Ack => Acked, OverSocket;
    "activity": ActivityChange => Done, OverSocket;
    "leave": Leave => Done, OverSocket;
    "tool": ToolCall => ToolResult, OverSocket, blocks longest_wait or LONGEST_WAIT;
    "doorbell": Doorbell => DoorbellState, OverSocket;
    "edit": Edit => EditVerdict, OverSocket;

    "about": AboutQuery => Introduction, OverHttp;
    "register": Registration => Identity, OverHttp;
    "roll_call": RollCall => RollCalled, OverHttp, blocks wait or 0.0;
    "workspace": Project => Placed, OverHttp;
    "heartbeat": Heartbeat => HeartbeatAnswer, OverHttp;
    "path_claims": PathClaimsQuery => PathClaims, OverHttp;
    "sends": Batch => Verdicts, OverHttp;
    "missing_uploads": UploadCheck => MissingUploads, OverHttp;
    "report": Report => Done, OverHttp;
    "notifications": TakeNotifications => Notifications, OverHttp;
    "notified": Notified => Done, OverHttp;
    "worker_requests": TakeWorkerRequests => WorkerRequests, OverHttp;
    "worker_answer": WorkerAnswer => Done, OverHttp;
    "worker_task": FirstTask => Done, OverHttp;
    "worker_stopped": StoppedWorker => Done, OverHttp;
    "join": Join => Joined, OverHttp;
    "confirm": Confirm => Done, OverHttp;
    "token/send": TokenSend => Sent, OverHttp;
}

/// Only a [`Daemon`](crate::Daemon) itself says it, so that a new connection is for the same session.
impl Operation for Hello {
    const NAME: &'static str = "hello";
    type Answer = Address;
}
