//! Claims on work and on files, and the entities that they mention.

use serde::{Deserialize, Serialize};

use super::Timestamp;
use crate::Folding;

/// Takes or renews all the keys, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClaimRequest {
    /// Any text, or `path:GLOB`: see [`ClaimKey`](crate::ClaimKey).
    pub keys: Vec<String>,
    /// Without this, it lasts until some time after its holder was last live.
    pub ttl: Option<f64>,
    /// For whoever runs into the claim.
    pub note: Option<String>,
    /// How long to wait for a conflicting claim to end.
    pub wait: Option<f64>,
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Release {
    pub keys: Vec<String>,
    /// Break somebody else's claim. Its holder is told.
    pub force: Option<bool>,
}

impl Release {
    pub fn new(key: impl Into<String>) -> Self {
        Self { keys: vec![key.into()], force: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Released {
    pub released: Vec<String>,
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
