//! Sending, and what has become of a message.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ClaimEvent, Crossing, Disk, Evidence, Flow, NewAttachment, Timestamp};
use crate::{Code, Envelope, GitFacts, MessageId};

words! {
    Priority {
        /// Arrives at a busy session's next tool boundary.
        Now = "now",
        /// Wakes an idle session, and follows a busy one's turn.
        Normal = "normal",
        /// Wakes nobody.
        Quiet = "quiet",
    }
}

words! {
    /// Whether a post addresses its recipient, nobody, or somebody else.
    Signal {
        UserRequest = "user_request",
        RoomEvent = "room_event",
        AddressesOther = "addresses_other",
    }
}

words! {
    /// A delivery's state. Only `Delivered` has evidence.
    State {
        Queued = "queued",
        Held = "held",
        Accepted = "accepted",
        Received = "received",
        Refused = "refused",
        Cancelled = "cancelled",
        Expired = "expired",
        Dead = "dead",
        Delivered = "delivered",
    }
}

words! {
    TaskState {
        Waiting = "waiting",
        Open = "open",
        Accepted = "accepted",
        Done = "done",
        Declined = "declined",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

words! {
    /// What a reply does to a task. `Cancel` is the sender's, through [`Cancel`].
    Move {
        Ack = "ack",
        Progress = "progress",
        Result = "result",
        Nack = "nack",
        Fail = "fail",
        Cancel = "cancel",
    }
}

/// A message, task, broadcast or post.
///
/// It has its ID from the start, so sending the same value again makes no second message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendMessage {
    /// See [`Recipient`](crate::Recipient).
    pub to: String,
    #[serde(flatten)]
    pub content: Content,
    /// How long to wait for a recipient that is still starting.
    pub await_recipient: Option<f64>,
    /// The tasks that must be done before this one is delivered.
    pub after: Option<Vec<MessageId>>,
}

impl SendMessage {
    pub fn new(to: impl Into<String>, content: impl Into<Content>) -> Self {
        Self { to: to.into(), content: content.into(), await_recipient: None, after: None }
    }
}

/// An answer, or a task's move. It is as safe to repeat as a [`SendMessage`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub re: MessageId,
    #[serde(flatten)]
    pub content: Content,
    pub r#move: Option<Move>,
}

impl Reply {
    pub fn new(re: &MessageId, content: impl Into<Content>) -> Self {
        Self { re: re.clone(), content: content.into(), r#move: None }
    }

    /// Finishes the task.
    pub fn result(task: &MessageId, content: impl Into<Content>) -> Self {
        Self { r#move: Some(Move::Result), ..Self::new(task, content) }
    }
}

/// What a send and a reply share. A body alone converts into one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub id: MessageId,
    pub body: String,
    pub subject: Option<String>,
    pub r#type: Option<String>,
    pub data: Option<Value>,
    /// Files to send along, by their whole paths. Only a daemon takes these.
    pub attach: Option<Vec<PathBuf>>,
    /// Over HTTP, in place of `attach`: files that you have uploaded. The daemon fills this in.
    pub attachments: Option<Vec<NewAttachment>>,
    pub priority: Option<Priority>,
    /// Withdraw it if it has not been delivered by then.
    pub expires_in: Option<f64>,
    /// It needs an answer.
    pub task: Option<bool>,
    /// Be told if the task is still open by then.
    pub deadline: Option<f64>,
    /// Hand these claims over with the task.
    pub claims: Option<Vec<String>>,
    /// The branch that a task names. The daemon fills in yours.
    pub branch: Option<String>,
    /// The commit that a task names. The daemon fills in yours.
    pub commit: Option<String>,
    /// What your disk says about the claims. The daemon fills this in.
    pub disk: Option<Disk>,
    /// An idempotency key, for a repeat by another run of the program.
    pub key: Option<String>,
}

impl Content {
    pub fn new(body: impl Into<String>) -> Self {
        Self {
            id: MessageId::mint(),
            body: body.into(),
            subject: None,
            r#type: None,
            data: None,
            attach: None,
            attachments: None,
            priority: None,
            expires_in: None,
            task: None,
            deadline: None,
            claims: None,
            branch: None,
            commit: None,
            disk: None,
            key: None,
        }
    }

    pub fn task(body: impl Into<String>) -> Self {
        Self { task: Some(true), ..Self::new(body) }
    }
}

impl<Body: Into<String>> From<Body> for Content {
    fn from(body: Body) -> Self {
        Self::new(body)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sent {
    pub id: MessageId,
    pub state: State,
    pub to: Option<String>,
    /// For a broadcast or a post: who got a copy.
    pub sent: Option<Vec<String>>,
    /// And who did not, because of a limit.
    pub refused: Option<Vec<Refusal>>,
    pub cautions: Option<Vec<Caution>>,
    pub task: Option<Task>,
    /// It was accepted before, and nothing new was sent.
    #[serde(default)]
    pub repeat: bool,
    /// The alias@workspace for each address in `sent`, `refused`, `cautions` and `task`.
    pub names: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub to: String,
    pub code: Code,
    pub message: String,
}

/// It was accepted, but its sender should know this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caution {
    pub code: String,
    pub message: String,
    pub to: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub state: TaskState,
    /// Absent while a job is in its queue.
    pub owner: Option<String>,
    /// In a status: the owner's alias@workspace, as it is now or was when the task ended.
    pub owner_name: Option<String>,
    /// Set for a job.
    pub queue: Option<String>,
    pub progress: Option<String>,
    pub deadline: Option<Timestamp>,
    /// In a status: what its result or failure was stamped with, unless the answer has that.
    pub git: Option<GitFacts>,
}

/// Cancels the caller's task, or withdraws its message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cancel {
    pub id: MessageId,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusQuery {
    pub id: MessageId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub id: MessageId,
    /// That of the least advanced delivery.
    pub state: State,
    pub evidence: Option<Evidence>,
    pub reason: Option<String>,
    /// Why it is not delivered yet.
    pub why: Option<String>,
    pub deliveries: Vec<Delivery>,
    /// For a post in a linked room: whether the relay took it.
    pub relay: Option<Crossing>,
    pub task: Option<Task>,
    /// After a [`Wait`]: the reply that was waited for.
    pub answer: Option<Message>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub to: String,
    /// The recipient's alias@workspace, when the message was sent.
    pub to_name: Option<String>,
    pub state: State,
    pub seq: Option<i64>,
    pub evidence: Option<Evidence>,
    pub reason: Option<String>,
    pub why: Option<String>,
    pub settled_at: Option<Timestamp>,
    /// What came of the last ring. It never counts as delivery.
    pub doorbell: Option<String>,
}

/// Blocks until delivery or an answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub ids: Vec<MessageId>,
    /// Return once one is finished, instead of all.
    pub any: Option<bool>,
    /// The default is a task's answer, and any other message's delivery.
    pub until: Option<Until>,
    pub timeout: Option<f64>,
    /// Seconds for which a task's owner may be gone, if that is to be more than 20.
    pub await_recipient: Option<f64>,
    /// Any UUID. A wait that is asked again under the same one is ended by the same mail.
    pub wait_id: Option<String>,
}

impl Wait {
    pub fn new(id: &MessageId, timeout: f64) -> Self {
        Self { ids: vec![id.clone()], timeout: Some(timeout), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Delivered,
    Answered,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub outcome: WaitOutcome,
    /// It is finished, with each task done and each other message delivered or answered.
    #[serde(default)]
    pub succeeded: bool,
    pub messages: Vec<Status>,
    /// Somebody that you wait for is waiting for your answer to this.
    pub question: Option<Message>,
    /// Mail that cannot wait: it is `now`, or from a person.
    pub interruption: Option<Message>,
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// With `offline`: the age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy, and gives what it has seen for itself.
    pub partial: Option<bool>,
}

words! {
    WaitOutcome {
        Finished = "finished",
        Timeout = "timeout",
        Question = "question",
        Interrupted = "interrupted",
        OwnerGone = "owner_gone",
    }
}

/// Asks for one message. For a session with no transcript, this acknowledges it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub id: MessageId,
}

/// An envelope's fields, and what has become of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(flatten)]
    pub fields: Envelope,
    pub state: State,
    pub task_state: Option<TaskState>,
    /// Set only on the coordinator's line about a task, in a room. No sender can set it.
    pub flow: Option<Flow>,
    /// For a post: the alias@workspace of each member from whom a guard still holds it.
    pub held_from: Option<Vec<String>>,
    /// The exact line. Lists leave it out.
    pub envelope: Option<String>,
    /// The recipient's alias@workspace, when it was sent.
    pub to_name: Option<String>,
    pub reactions: Option<BTreeMap<String, Vec<String>>>,
}

/// Lists the caller's mail, and delivers nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InboxQuery {
    /// The `next` of an earlier page.
    pub after: Option<i64>,
    pub limit: Option<u32>,
    /// Only what is not delivered yet.
    pub pending: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Messages {
    pub messages: Vec<Message>,
    pub next: Option<i64>,
    /// From `log` with `withClaims`: what happened to claims over the same stretch, oldest first.
    pub claims: Option<Vec<ClaimEvent>>,
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// With `offline`: the age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy, and gives what it has seen for itself.
    pub partial: Option<bool>,
}

/// Has the daemon bring a message's file to this host. The answer has its `path`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttachmentQuery {
    pub id: MessageId,
    pub name: String,
    /// How long to wait for the download.
    pub timeout: Option<f64>,
}
