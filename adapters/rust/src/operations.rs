//! Which request is which operation, what answers it, and who serves it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::Serialize;

use crate::wire::*;
use crate::Attachment;

/// Longer than the 10 seconds after which a daemon gives up on its coordinator, and answers `queued`.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_WAIT: f64 = 86_400.0;
const DEFAULT_WAIT: f64 = 600.0;

/// A request. Implement it, and say who serves it, to call an operation that this crate has no type for.
///
/// ```
/// use roger_wilco::{Operation, OverSocket};
///
/// #[derive(serde::Serialize)]
/// struct Rooms {}
///
/// impl Operation for Rooms {
///     const NAME: &'static str = "rooms";
///     type Answer = serde_json::Value;
/// }
///
/// impl OverSocket for Rooms {}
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
    };
}

operations! {
    "whoami": WhoAmI => Identity, OverSocket & OverHttp;
    "identity": IdentityChange => Identity, OverSocket & OverHttp;
    "board": BoardQuery => Board, OverSocket & OverHttp, blocks wait or 0.0;
    "find": Find => Session, OverSocket & OverHttp, blocks wait or 0.0;
    "send": SendMessage => Sent, OverSocket & OverHttp, blocks await_recipient or 0.0;
    "reply": Reply => Sent, OverSocket & OverHttp;
    "cancel": Cancel => Status, OverSocket & OverHttp;
    "status": StatusQuery => Status, OverSocket & OverHttp;
    "wait": Wait => Waited, OverSocket & OverHttp, blocks timeout or DEFAULT_WAIT;
    "read": Read => Message, OverSocket & OverHttp;
    "inbox": InboxQuery => Messages, OverSocket & OverHttp;
    "claim": ClaimRequest => Claimed, OverSocket & OverHttp, blocks wait or 0.0;
    "release": Release => Released, OverSocket & OverHttp;
    "conflicts": PathCheck => Conflicts, OverSocket & OverHttp;

    "address": AddressQuery => Address, OverSocket;
    "health": HealthQuery => Health, OverSocket;
    "receive": Receive => Mail, OverSocket, blocks wait or 0.0;
    "verify": Verify => Pending, OverSocket;
    "listen": Listen => Pending, OverSocket;
    "fetch": Fetch => Leases, OverSocket, blocks wait or 0.0;
    "ack": Ack => Acked, OverSocket;
    "attachment": AttachmentQuery => Attachment, OverSocket, blocks timeout or DEFAULT_WAIT;
    "activity": ActivityChange => Done, OverSocket;
    "leave": Leave => Done, OverSocket;

    "about": AboutQuery => Introduction, OverHttp;
    "register": Registration => Identity, OverHttp;
    "heartbeat": Heartbeat => HeartbeatAnswer, OverHttp;
    "report": Report => Done, OverHttp;
}

/// Only a [`Daemon`](crate::Daemon) itself says it, so that a new connection is for the same session.
impl Operation for Hello {
    const NAME: &'static str = "hello";
    type Answer = Address;
}
