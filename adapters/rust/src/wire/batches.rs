//! A host's batches of sends, and the files that go with them.

use serde::{Deserialize, Serialize};

use super::{Reply, SendMessage, Sent};
use crate::{GitFacts, Problem};

/// Accept a batch of sends and replies in one transaction, with a verdict for each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    pub items: Vec<Outgoing>,
    /// That of the last answer, for a host that keeps a journal. If it is forgotten, the batch fails.
    pub after: Option<Position>,
    /// The host has nothing left to send from before it connected. After a restore, jobs wait for this.
    pub caught_up: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outgoing {
    pub session: String,
    pub workspace: Option<String>,
    /// Seconds spent in the outbox. Nobody waits for such a verdict, so a refusal becomes a notice.
    pub queued_for: Option<f64>,
    /// From the verdict that once accepted it. It gets the same recipients and envelope again, past every limit.
    pub stub: Option<String>,
    /// It was cancelled, for this reason. If it was never accepted, only that is recorded.
    pub cancelled: Option<String>,
    /// The `lanes` from refusals of this session's earlier sends that still wait. If it shares one, it waits too.
    pub behind: Option<Vec<String>>,
    /// For a result or a failure. It is beside the reply, where no session can set it.
    pub git: Option<GitFacts>,
    /// Why its files cannot be uploaded. With a `stub` it is accepted without them, and otherwise refused for this.
    pub upload_failed: Option<String>,
    /// For a task: no remote-tracking branch holds the commit that it names.
    pub unpushed: Option<bool>,
    pub send: Option<SendMessage>,
    pub reply: Option<Reply>,
}

/// A place in a host's series of batches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// Stays the same through backups and restores.
    pub fleet: String,
    pub number: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdicts {
    pub verdicts: Vec<Verdict>,
    /// Set if the batch had an `after`.
    pub position: Option<Position>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub sent: Option<Sent>,
    /// Opaque, for the host's journal.
    pub stub: Option<String>,
    pub error: Option<Problem>,
}

/// A file that its sender has uploaded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NewAttachment {
    pub name: String,
    /// In bytes.
    pub size: u64,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uploaded {
    pub size: u64,
    pub sha256: String,
}

/// Find which of these files this host has yet to upload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UploadCheck {
    pub hashes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MissingUploads {
    /// Those that this host has yet to upload. The others are kept for another day.
    pub hashes: Vec<String>,
}
