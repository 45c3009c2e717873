//! What a host and its coordinator say to each other. A client of HTTP alone is a host.

use serde::{Deserialize, Serialize};

use super::{Activity, ChannelState, Claim, Evidence, Kind, Priority, Ring, SendMessage, Signal, Timestamp};
use crate::MessageId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AboutQuery {}

/// The coordinator, and which host it takes the caller for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Introduction {
    pub version: String,
    pub protocol: u32,
    pub namespace: String,
    pub host: String,
    pub time: Timestamp,
    /// How people are notified.
    pub channels: Option<Vec<ChannelState>>,
}

/// Registers a session on this host, or brings it here. It may be repeated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub session: String,
    /// For a new session. One that is known keeps its own.
    pub workspace: String,
    pub kind: Option<Kind>,
    pub harness: Option<String>,
    /// `Token`, unless you check transcripts as a daemon does. It is never lowered.
    pub evidence: Option<Evidence>,
    /// Its harness is known to keep none.
    pub no_transcript: Option<bool>,
    /// Whom `@me` means to this session.
    pub user: Option<String>,
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub alias: Option<String>,
    pub display_name: Option<String>,
    /// The session whose conversation was cleared to make this one, and whose holdings it inherits.
    pub succeeds: Option<String>,
    /// It has just been launched, and succeeds the holder of `alias` if that has exited.
    pub seeks_role: Option<bool>,
    /// After a restore: the role's earlier holders. It takes over from those that the restore has forgotten too.
    pub formers: Option<Vec<String>>,
    /// Its process is gone, and only what that left behind speaks for it. It is not live, and has not resumed.
    pub exited: Option<bool>,
}

impl Registration {
    pub fn new(session: impl Into<String>, workspace: impl Into<String>) -> Self {
        Self { session: session.into(), workspace: workspace.into(), ..Self::default() }
    }
}

/// Vouches for this host's sessions. Send one every 30 seconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heartbeat {
    pub live: Vec<Beat>,
    /// Their process has exited, and they may resume.
    pub gone: Vec<String>,
    /// Ephemeral sessions whose process has exited.
    pub ended: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beat {
    pub session: String,
    pub activity: Option<Activity>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeartbeatAnswer {
    /// Register these again.
    pub unknown: Vec<String>,
    /// Sessions that were not ended, because they may live on under another daemon. Say it again later.
    pub postponed: Option<Vec<String>>,
    /// Where other daemons with this host's credential connect from.
    pub clones: Option<Vec<String>>,
}

/// One event of a host's [`Stream`](crate::Stream).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub deliveries: Vec<Incoming>,
    pub directives: Vec<Directive>,
    /// Those that the host has sessions in. It comes with `claims`.
    pub workspaces: Option<Vec<String>>,
    /// Every active path claim of those workspaces. It replaces the last list.
    pub claims: Option<Vec<Claim>>,
    /// Those that are new or have changed since. Each replaces any with the same workspace and key.
    pub changed_claims: Vec<Claim>,
    pub ended_claims: Vec<ClaimPlace>,
    /// There may be something new to take with `notifications`.
    pub notifications: Option<bool>,
    /// Requests wait for this host. It takes them with `worker_requests`.
    pub worker_requests: Option<bool>,
    /// What was waiting has all been sent.
    pub caught_up: bool,
    pub namespace: Option<String>,
    pub host: Option<String>,
    pub ticket: Option<String>,
    /// In the first event: all unsettled deliveries follow. Ask for that again until a stream has caught up.
    pub replay: Option<bool>,
}

/// Where a path claim was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClaimPlace {
    pub workspace: String,
    pub key: String,
}

/// A delivery. Know a repeat by `session` and `id`, never by `seq`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Incoming {
    pub session: String,
    pub epoch: i64,
    pub seq: i64,
    pub id: MessageId,
    pub priority: Priority,
    /// In seconds since 1970.
    pub sent_at: f64,
    pub expires_at: Option<f64>,
    /// Whether a person should hear of it. If it is not on their list, the host's `notifyCommand` runs.
    #[serde(default)]
    pub alert: bool,
    pub signal: Option<Signal>,
    #[serde(default)]
    pub from_person: bool,
    /// Keep its bytes as they are.
    pub envelope: String,
}

impl Incoming {
    /// Report this once it is on disk, with all of its session's earlier deliveries.
    pub fn receipt(&self) -> Receipt {
        Receipt { session: self.session.clone(), epoch: self.epoch, seq: self.seq, id: self.id.clone() }
    }

    /// Report this once you have the evidence.
    pub fn delivered(&self, evidence: Evidence) -> Outcome {
        let (session, id) = (self.session.clone(), self.id.clone());
        Outcome { session, id, seq: self.seq, state: Settled::Delivered, evidence: Some(evidence), reason: None }
    }
}

/// Something to do about deliveries that the host may hold. It comes until its `number` is reported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Directive {
    pub number: i64,
    pub kind: DirectiveKind,
    pub session: String,
    pub id: Option<MessageId>,
    pub seq: Option<i64>,
    pub epoch: Option<i64>,
}

words! {
    DirectiveKind {
        /// Stop offering the delivery with this `id` and `seq`.
        Recall = "recall",
        /// Stop offering the session's deliveries of this `epoch` and earlier ones.
        Moved = "moved",
        /// Wake the session about `id`.
        Nudge = "nudge",
        /// Report now whether the session's process has exited.
        RollCall = "roll_call",
    }
}

/// It may be repeated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub receipts: Vec<Receipt>,
    pub outcomes: Vec<Outcome>,
    pub rings: Option<Vec<Ring>>,
    /// The numbers of those that have been carried out.
    pub directives: Vec<i64>,
    /// In answer to a roll call: sessions whose process has exited, and whose evidence is all reported.
    pub exited: Option<Vec<String>>,
}

/// The host has committed every delivery of this session up to this one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub session: String,
    pub epoch: i64,
    pub seq: i64,
    pub id: MessageId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub session: String,
    pub id: MessageId,
    pub seq: i64,
    pub state: Settled,
    pub evidence: Option<Evidence>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    Delivered,
    Dead,
}

/// Have the host of an alias's holder say at once whether that still runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RollCall {
    pub workspace: String,
    pub alias: String,
    /// From the last answer: wait for that question to be answered, and ask no new one.
    pub number: Option<i64>,
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RollCalled {
    /// Set while the holder's host has yet to answer.
    pub number: Option<i64>,
}

/// Find the workspace of a repository, or give it one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Project {
    /// What its workspace may be called, the shortest first.
    pub names: Vec<String>,
    /// The hash of its origin, in a form that is the same however that is spelt.
    pub origin: Option<String>,
    /// Its root commit.
    pub root: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placed {
    pub workspace: String,
}

/// Make a host's credential valid. Its client has the invitation in place of a credential.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Join {
    /// The host makes it, so that a retry after a lost answer is the same request.
    pub credential: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Joined {
    pub host_id: String,
    pub namespace: String,
}

/// Withdraw this host's earlier credentials.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confirm {}

/// Send by a client that has a token in place of a credential.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenSend(pub SendMessage);
