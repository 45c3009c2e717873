//! Receiving from the daemon: by transcript, or else by token.

use serde::{Deserialize, Serialize};

use super::{Priority, Timestamp};
use crate::MessageId;

/// Asks what to show the session now. It is offered again until the transcript holds it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receive {
    pub limit: Option<u32>,
    /// The most bytes to return. A longer message comes in [parts](crate::Part), over several calls.
    pub budget: Option<u32>,
    pub moment: Option<Moment>,
    /// Leave out what a call with this option returned so recently.
    pub again_after: Option<f64>,
    /// How long to wait if there is nothing to return.
    pub wait: Option<f64>,
    /// This will not be shown to the session, so it uses up no note.
    pub peek: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Any,
    /// Nothing, unless something should wake the session.
    Idle,
    /// Only what is `now`.
    Busy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mail {
    pub offers: Vec<Offer>,
    /// Reminders. They are given once, and need no evidence.
    pub notes: Vec<String>,
    /// The offers and notes with guidance around them, ready to be shown to an agent.
    pub text: String,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub id: MessageId,
    /// An envelope or a part. It is evidence only unchanged, and on a line of its own.
    pub line: String,
    pub priority: Priority,
    pub age: f64,
    pub guidance: Option<String>,
}

/// Has the daemon look for evidence now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verify {}

/// Makes the connection the session's one runtime: see [`Daemon::notification`](crate::Daemon::notification).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listen {
    /// Take the place of the present runtime.
    pub replace: Option<bool>,
    /// This runtime has been shown nothing yet, so `again_after` should leave nothing out.
    pub fresh: Option<bool>,
}

/// What still lacks evidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub count: u64,
    /// How many of them, and of the notes, should wake an idle session.
    pub waking: u64,
}

/// A hint to [`Receive`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notification {
    /// The most urgent of what arrived.
    pub priority: Priority,
    pub ids: Vec<MessageId>,
}

/// Leases mail, for a session that has no transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fetch {
    pub limit: Option<u32>,
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leases {
    pub messages: Vec<Lease>,
    pub notes: Vec<String>,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lease {
    pub id: MessageId,
    pub envelope: String,
    pub age: f64,
    pub guidance: Option<String>,
    pub claim_token: String,
    pub claim_expires_at: Timestamp,
}

/// Acknowledges leased mail. Do so after reading it, and before working on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    pub claim_tokens: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acked {
    pub acked: Vec<String>,
    pub rejected: Vec<Rejected>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rejected {
    pub claim_token: String,
    pub reason: Rejection,
    pub message: String,
}

words! {
    Rejection {
        ClaimExpired = "claim_expired",
        AlreadyAcknowledged = "already_acknowledged",
        MessageSettled = "message_settled",
        ForeignToken = "foreign_token",
        UnknownToken = "unknown_token",
    }
}
