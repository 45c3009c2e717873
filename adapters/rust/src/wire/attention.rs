//! What needs a session or a person, and the notifications that tell a person of it.

use serde::{Deserialize, Serialize};

use super::{Claim, Guard, Presence, State, Timestamp};
use crate::MessageId;

/// List what needs you and what you are waiting for, without bodies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Check {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agenda {
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// With `offline`: the age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy, and gives what it has seen for itself.
    pub partial: Option<bool>,
    pub needs_me: Vec<AgendaItem>,
    pub waiting_for: Vec<AgendaItem>,
    pub claims: Vec<Claim>,
    pub rooms: Vec<String>,
    /// Those of `rooms` that a Nostr relay can read.
    pub linked_rooms: Option<Vec<String>>,
    pub queues: Option<Vec<String>>,
    /// Whether a list was cut short.
    pub more: bool,
    /// For a person: all that needs them, the most urgent first.
    pub attention: Option<Vec<Need>>,
}

words! {
    AgendaStatus {
        Unread = "unread",
        Waiting = "waiting",
        Unacked = "unacked",
        Accepted = "accepted",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgendaItem {
    pub id: MessageId,
    pub short_id: String,
    /// The other side, by a name that can be sent to.
    pub peer: String,
    pub live: bool,
    pub presence: Presence,
    pub subject: String,
    pub r#type: Option<String>,
    pub age: f64,
    pub status: AgendaStatus,
    pub state: State,
    pub progress: Option<String>,
    pub deadline: Option<Timestamp>,
}

words! {
    NeedKind {
        Task = "task",
        Prompt = "prompt",
        OwnerGone = "owner_gone",
        Stall = "stall",
        Deadline = "deadline",
        FailedJob = "failed_job",
        Held = "held",
        DeadLetter = "dead_letter",
        Refused = "refused",
        Message = "message",
    }
}

words! {
    Action {
        Ack = "ack",
        Result = "result",
        Fail = "fail",
        Nack = "nack",
        Reply = "reply",
        MarkRead = "mark_read",
        Nudge = "nudge",
        Reassign = "reassign",
        Cancel = "cancel",
        Retry = "retry",
        GuardRelease = "guard_release",
        Dismiss = "dismiss",
    }
}

/// One entry in the list of what needs a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Need {
    /// Stays the same while its cause lasts. `dismiss` takes it.
    pub id: String,
    pub kind: NeedKind,
    /// The session that it is about, as alias@workspace.
    pub who: String,
    /// That session's address.
    pub address: String,
    /// Follows `who` in a sentence. It holds names, and nothing else that an agent wrote.
    pub what: String,
    pub since: Timestamp,
    /// The message, task or job that it is about.
    pub message_id: Option<MessageId>,
    /// That message's subject, which may be the start of its body.
    pub subject: Option<String>,
    /// For `held`.
    pub guard: Option<Guard>,
    /// What can be done about it, the likeliest first.
    pub actions: Vec<Action>,
    /// How to deal with it from a terminal.
    pub advice: String,
}

/// Put away a message that is not an open task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileMessage {
    /// A message's ID, or its short ID.
    pub id: MessageId,
}

/// Put away all your waiting mail, but for open tasks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileAll {}

/// Mark a person's mail as read, tasks too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MarkRead {
    /// The whole IDs of messages that you have been shown. Any but your unread mail is passed over.
    pub ids: Vec<MessageId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filed {
    /// How many messages were put away.
    pub filed: u64,
}

/// Take entries off the list of what needs you, as a person.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dismiss {
    /// Entries, by the IDs that `check` shows.
    pub ids: Option<Vec<String>>,
    /// Every entry but your open tasks.
    pub all: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dismissed {
    pub dismissed: Vec<String>,
}

/// Wake a session, with no body.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ping {
    /// The session to wake.
    pub to: String,
}

/// Ring again for an open task or an undelivered message. It creates no message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nudge {
    /// A message's ID, or its short ID.
    pub id: MessageId,
}

/// Put a dead letter back in its inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    /// A message's ID, or its short ID.
    pub id: MessageId,
}

words! {
    ChannelKind {
        Desktop = "desktop",
        Command = "command",
    }
}

/// Take what is new on a person's list, to show it on this host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TakeNotifications {
    pub user: String,
    pub kind: ChannelKind,
    /// Hosts that give the same name share the work, so each entry is shown once. Without one, the host has none.
    pub name: Option<String>,
    /// Take them although the person has used another host more recently, which has had its chance.
    pub insist: Option<bool>,
}

/// The entries that a channel has not shown yet. No other host or replica gets them for a minute.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notifications {
    pub ids: Option<Vec<String>>,
    /// The first few of them.
    pub needs: Option<Vec<Need>>,
    /// For a command, which gets one entry at a time: its standard input.
    pub envelope: Option<String>,
    /// Seconds after which to ask again, with no further hint.
    pub again_in: Option<f64>,
}

/// Record what was shown, or why it was not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notified {
    pub user: String,
    pub kind: ChannelKind,
    /// Hosts that give the same name share the work, so each entry is shown once. Without one, the host has none.
    pub name: Option<String>,
    pub shown: Option<Vec<String>>,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChannelState {
    /// desktop, command, or the name of an outside service. Never its URL.
    pub kind: String,
    /// Absent for an outside service, which the coordinator notifies.
    pub host: Option<String>,
    /// Why the last attempt failed, if it did.
    pub failure: Option<String>,
    pub failed_at: Option<Timestamp>,
}
