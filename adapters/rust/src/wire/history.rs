//! Finding messages: in a thread, in the log, or by their words.

use serde::{Deserialize, Serialize};

use super::{State, Timestamp};
use crate::MessageId;

/// Show the whole thread of a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadQuery {
    /// A message's ID, or its short ID.
    pub id: MessageId,
    /// Continue from the `next` of an earlier page.
    pub after: Option<i64>,
    /// The most messages to return, oldest first.
    pub limit: Option<u32>,
}

/// Show the namespace's traffic.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogQuery {
    /// Only from this session.
    pub from: Option<String>,
    /// Only to this session.
    pub to: Option<String>,
    /// Only of this type.
    pub r#type: Option<String>,
    /// Only with a delivery in this state.
    pub state: Option<State>,
    /// Only from or to this workspace.
    pub workspace: Option<String>,
    /// Start at this time: 10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01, '2026-03-01 14:30'.
    pub since: Option<String>,
    /// Add claims' comings and goings.
    pub with_claims: Option<bool>,
    /// Continue from the `next` of an earlier page. The default is the latest page.
    pub after: Option<i64>,
    /// The most messages to return.
    pub limit: Option<u32>,
    /// Seconds to wait if there is nothing to return.
    pub wait: Option<f64>,
}

/// Find messages by their words, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Search {
    /// Words, paths, identifiers or IDs. A message needs them all, in its subject or its body.
    pub words: String,
    /// Only since this time: 10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01, '2026-03-01 14:30'.
    pub since: Option<String>,
    /// Only from this session, or from one that had its name before.
    pub from: Option<String>,
    /// Only from or to this workspace.
    pub workspace: Option<String>,
    /// Continue from the `next` of an earlier page.
    pub after: Option<i64>,
    /// The most messages to return, newest first.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hits {
    pub messages: Vec<Hit>,
    /// Pass this as `after` for older matches.
    pub next: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub id: MessageId,
    /// The ID of its thread's first message, which may be its own.
    pub thread: MessageId,
    /// The sender's address.
    pub from: String,
    /// The sender's alias@workspace, when it was sent.
    pub from_address: String,
    /// An address, a room, or whom a broadcast was for.
    pub to: String,
    /// For an address: its alias@workspace, when it was sent.
    pub to_name: Option<String>,
    pub sent_at: Timestamp,
    pub subject: String,
    /// One line of the body, from around the match.
    pub excerpt: String,
}
