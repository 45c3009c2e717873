//! Queues, their jobs, and the list of who is doing what.

use serde::{Deserialize, Serialize};

use super::{TaskState, Timestamp};
use crate::MessageId;

/// Take jobs from a queue whenever you are free.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JoinQueue {
    /// Its name, or NAME@WORKSPACE.
    pub queue: String,
}

/// Leave a queue, and give back its job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LeaveQueue {
    /// Its name, or NAME@WORKSPACE.
    pub queue: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queue {
    /// As it is sent to: +NAME@WORKSPACE.
    pub queue: String,
    /// Each by a name that can be sent to.
    pub members: Vec<String>,
    /// How many of them could take a job now.
    pub free: u64,
    pub waiting: u64,
    pub running: u64,
    /// True if you are a member.
    pub joined: Option<bool>,
}

/// List the queues, with their members and jobs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueuesQuery {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queues {
    pub queues: Vec<Queue>,
}

/// Show who is doing what, and what waits for what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskQuery {
    /// Add the tasks that have ended, latest first.
    pub all: Option<bool>,
    /// Only those whose sender, owner or queue is in this workspace.
    pub workspace: Option<String>,
    /// The most tasks to return.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tasks {
    /// Those under way, then those that wait, oldest first.
    pub tasks: Vec<ListedTask>,
    /// Whether the list was cut short.
    #[serde(default)]
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedTask {
    pub id: MessageId,
    pub state: TaskState,
    /// Its address. A job has none while it is in its queue.
    pub owner: Option<String>,
    pub owner_name: Option<String>,
    pub from: String,
    pub sender_name: Option<String>,
    pub subject: String,
    pub sent_at: Timestamp,
    pub queue: Option<String>,
    /// The tasks that must be done first.
    pub after: Option<Vec<MessageId>>,
    pub claims: Option<Vec<String>>,
    /// Why it is waiting; or why it has ended, if that was not by its owner's answer.
    pub why: Option<String>,
    pub progress: Option<String>,
    pub deadline: Option<Timestamp>,
    /// How many of a job's owners have died or fallen silent.
    pub lost_attempts: Option<u64>,
}

/// Give a task to another session, or to a queue. Its sender or a person may.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reassign {
    /// The task.
    pub id: MessageId,
    /// An alias, an address, or a +queue.
    pub to: String,
    /// Why, for its present owner.
    pub reason: Option<String>,
}

/// What the owner of a task that has waited, or changed hands, needs besides its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub after: Option<Vec<Prerequisite>>,
    pub earlier: Option<Vec<EarlierWord>>,
    /// Set from the second.
    pub attempt: Option<u32>,
    /// True if a restore of the database may have forgotten a run of it.
    pub rerun: Option<bool>,
    pub advice: Option<String>,
}

/// The result of a task that another has waited for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prerequisite {
    /// The task's short ID.
    pub id: MessageId,
    /// The first line.
    pub result: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
}

/// What a former owner said of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierWord {
    pub by: String,
    pub said: String,
}
