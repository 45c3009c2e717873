//! Claims on work and on files, and the entities that they mention.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Timestamp;
use crate::{Folding, MessageId};

/// Takes or renews all the keys, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimRequest {
    /// Any text, or `path:GLOB`: see [`ClaimKey`](crate::ClaimKey).
    pub keys: Vec<String>,
    /// Without this, it lasts until some time after its holder was last live.
    pub ttl: Option<f64>,
    /// For whoever runs into the claim.
    pub note: Option<String>,
    /// How long to wait for a conflicting claim to end.
    pub wait: Option<f64>,
    /// Any UUID. A wait that is asked again under the same one is ended by the same mail.
    pub wait_id: Option<String>,
    /// The daemon fills this in.
    pub disk: Option<Disk>,
}

impl ClaimRequest {
    pub fn new(key: impl Into<String>) -> Self {
        Self { keys: vec![key.into()], ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claimed {
    pub claims: Vec<Claim>,
    /// The keys that you held already.
    pub renewed: Vec<String>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub key: String,
    /// Set for a path claim.
    pub workspace: Option<String>,
    pub owner: String,
    pub owner_alias: String,
    pub host: String,
    pub folder: Option<String>,
    pub note: Option<String>,
    /// Greater for each later holder, so that a resource can turn an earlier one away.
    pub fence: i64,
    pub claimed_at: Timestamp,
    pub expires_at: Timestamp,
    pub ttl: Option<f64>,
    /// Whether the key named a file on its claimant's disk.
    pub is_file: Option<bool>,
    /// What that disk ignores in a name.
    pub folding: Option<Folding>,
    /// The job that it came with.
    pub job: Option<MessageId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Release {
    pub keys: Vec<String>,
    /// Release all that you hold.
    pub all: Option<bool>,
    /// Break somebody else's claim. Its holder is told.
    pub force: Option<bool>,
    /// Release the claim only if it has this fence, and so has not changed hands.
    pub fence: Option<i64>,
    /// For a key, the others that claiming it may have taken. The daemon fills this in.
    pub spellings: Option<BTreeMap<String, Vec<String>>>,
}

impl Release {
    pub fn new(key: impl Into<String>) -> Self {
        Self { keys: vec![key.into()], ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Released {
    pub released: Vec<String>,
    pub entities: Vec<Entity>,
}

/// Asks which files are under somebody else's claim.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PathCheck {
    /// Relative to the repository's root.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conflicts {
    pub conflicts: Vec<Conflict>,
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// The age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy, and gives what it has seen for itself.
    pub partial: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub path: String,
    pub claim: Claim,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entity {
    pub id: String,
    pub label: String,
    pub r#type: u8,
}

/// What a checkout's file system says about the keys of a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Disk {
    /// The normal keys that name a file, which has nothing inside it.
    pub files: Option<Vec<String>>,
    /// What it ignores in a name: `form` is the Unicode form, and `case` is that and the letter case.
    pub folding: Option<Folding>,
}

words! {
    ClaimChange {
        Claimed = "claimed",
        Passed = "passed",
        Released = "released",
        Broken = "broken",
        Expired = "expired",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimEvent {
    /// A claim is `passed` with a task, back from one, or to a successor. A renewal is no event.
    pub event: ClaimChange,
    pub at: Timestamp,
    pub key: String,
    /// For a path.
    pub workspace: Option<String>,
    /// The address of the session that got or lost it.
    pub owner: String,
    /// Its alias@workspace at the time.
    pub owner_alias: String,
    /// The name of whoever passed it on, or broke it.
    pub by: Option<String>,
}

/// List other sessions' path claims in a session's workspace, for its host to match against files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PathClaimsQuery {
    /// The default is the session's.
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathClaims {
    pub claims: Vec<Claim>,
}

/// Show an entity's metadata, and where it is mentioned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EntityQuery {
    /// The entity's label, with or without brackets, or its ID.
    pub label: String,
    /// The type, as in `[[7:Label]]`. The label alone finds the entity, whatever its type.
    pub r#type: Option<u8>,
    /// Continue from the `next` of an earlier page.
    pub before: Option<i64>,
    /// The most mentions to return, newest first.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntityPage {
    pub id: String,
    pub label: String,
    pub r#type: u8,
    pub mentions: Vec<Mention>,
    pub next: Option<i64>,
}

words! {
    MentionKind {
        Name = "name",
        Message = "message",
        Claim = "claim",
        Release = "release",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mention {
    pub kind: MentionKind,
    pub address: String,
    pub at: Timestamp,
    /// The display name, the claim's key or the message's subject, as it was written.
    pub text: String,
    pub message_id: Option<MessageId>,
}
