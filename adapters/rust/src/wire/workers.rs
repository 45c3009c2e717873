//! Workers: harnesses that a daemon runs in tmux.

use serde::{Deserialize, Serialize};

use crate::{MessageId, Problem};

/// Start workers in tmux, and wait until they are ready.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    /// One of the host's spawnProfiles. A person on that host may also name a harness, such as claude.
    pub profile: String,
    /// The worker's name. That of a dead worker resumes its role and its worktree.
    pub alias: String,
    /// Start this many, called ALIAS-1 to ALIAS-N.
    pub count: Option<u32>,
    /// Give each a git worktree and a branch of its own.
    pub worktree: Option<bool>,
    /// Have each join this queue.
    pub queue: Option<String>,
    /// Send each this task, once it is on the board.
    pub task: Option<String>,
    /// Where to start them. The default is this host.
    pub host: Option<String>,
    /// Seconds to wait for them. One that takes longer still gets its queue and its task.
    pub timeout: Option<f64>,
    /// For the harness. Only a person on the worker's host may give any.
    pub arguments: Option<Vec<String>>,
    /// A person's variables, each as NAME=VALUE, in place of the daemon's. They never leave the host.
    pub environment: Option<Vec<String>>,
    /// Set by the daemon, so that it knows the request when that comes back from the coordinator.
    pub id: Option<String>,
}

/// Show a worker's screen, as text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Peek {
    /// The worker's alias or address.
    pub who: String,
    /// Its host. This is needed only for a worker on another host that is not on the board.
    pub host: Option<String>,
    /// Seconds to wait for another host's answer.
    pub timeout: Option<f64>,
}

/// End a worker, and return its job. Work that is not merged is kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stop {
    /// The worker's alias or address.
    pub who: String,
    /// Its host. This is needed only for a worker on another host that is not on the board.
    pub host: Option<String>,
    /// Seconds to wait for another host's answer.
    pub timeout: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workers {
    pub workers: Vec<Worker>,
}

words! {
    WorkerState {
        Ready = "ready",
        Starting = "starting",
        Stuck = "stuck",
        Exited = "exited",
        Stopped = "stopped",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worker {
    pub alias: String,
    pub workspace: String,
    pub host: String,
    /// `ready` is on the board, with its queue and its task. `stuck` needs a person.
    pub state: WorkerState,
    /// What keeps it from being ready.
    pub why: Option<String>,
    pub address: Option<String>,
    pub folder: String,
    /// Set if it has a worktree.
    pub branch: Option<String>,
    /// The command that shows its terminal, on its host.
    pub attach: Option<String>,
    /// The ID of its first task, once that has been sent.
    pub task: Option<MessageId>,
    /// As plain text. `spawn` gives the last lines of a worker that is not ready.
    pub screen: Option<String>,
    /// From `stop`: why its worktree and branch are still there.
    pub kept: Option<String>,
}

/// Take the requests to spawn, peek or stop that wait for this host. Each is given out once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TakeWorkerRequests {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerRequests {
    pub requests: Vec<WorkerRequest>,
}

/// What somebody asks of a host. It has one of `spawn`, `peek` and `stop`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerRequest {
    pub id: String,
    /// The asker's.
    pub workspace: String,
    /// How much longer the asker waits.
    pub seconds: f64,
    pub spawn: Option<Spawn>,
    pub peek: Option<Peek>,
    pub stop: Option<Stop>,
}

/// Answer one of those requests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkerAnswer {
    pub id: String,
    pub workers: Option<Vec<Worker>>,
    pub error: Option<Problem>,
}

/// Send a new worker its first task, from whoever spawned it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FirstTask {
    /// The spawn that has the task's text.
    pub request: String,
    pub session: String,
    /// The ID that the task gets, so that asking twice sends one.
    pub id: MessageId,
}

/// Take a stopped worker out of its queues, and free its claims.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoppedWorker {
    pub session: String,
}
