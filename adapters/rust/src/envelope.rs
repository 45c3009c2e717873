//! The one line of JSON that a delivery is shown as, and the parts that a long one comes in.

use std::fmt::Write;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::{Handover, Kind, Move, Priority, Signal, Timestamp};
use crate::{Error, MessageId};

/// A parsed copy of an envelope. Only the line that it came from is evidence, so keep that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub id: MessageId,
    pub to: String,
    /// Absent when it is `normal`.
    pub priority: Option<Priority>,
    pub signal: Option<Signal>,
    /// For a task that has waited or changed hands: what has happened meanwhile.
    pub handover: Option<Handover>,
    pub from: String,
    pub sent_at: Timestamp,
    pub room: Option<String>,
    pub r#type: Option<String>,
    /// The message that it answers.
    pub re: Option<MessageId>,
    /// The first message of its thread.
    pub thread: Option<MessageId>,
    pub r#move: Option<Move>,
    pub expires_at: Option<Timestamp>,
    /// The sender's `alias@workspace`, when it was sent.
    pub from_address: String,
    pub from_kind: Kind,
    /// True if a person wrote it.
    pub outranks_agents: Option<bool>,
    pub broadcast_address: Option<String>,
    /// Set when it needs an answer.
    pub task: Option<Terms>,
    /// For a result or a failure that was sent from a checkout.
    pub git: Option<GitFacts>,
    pub subject: Option<String>,
    pub body: String,
    pub data: Option<Value>,
    pub attachments: Option<Vec<Attachment>>,
}

/// A file that came with a message. An envelope has only its name, size and hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// As its sender called it. It is data: do not make a path of it.
    pub name: String,
    pub size: u64,
    pub sha256: String,
    /// The host's verified copy, in a daemon's answer.
    pub path: Option<PathBuf>,
    /// True if it is no longer kept.
    pub removed: Option<bool>,
    /// From `read` and `wait`: why there is no `path`.
    pub problem: Option<String>,
}

/// What an envelope says of its task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub owner: Option<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// False if the commit was known not to be pushed.
    pub pushed: Option<bool>,
    pub deadline: Option<Timestamp>,
    pub claims: Option<Vec<String>>,
    /// The queue that it was sent to.
    pub queue: Option<String>,
}

/// The checkout that a result came from, as its daemon found it. What git did not say in time is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GitFacts {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub pushed: Option<bool>,
    pub dirty: Option<bool>,
    /// How many files have changed since the task was delivered.
    pub changed: Option<u64>,
    /// The first few of them, apart from those that are outside the task's claims.
    pub files: Option<Vec<String>>,
    pub changed_outside: Option<u64>,
    pub outside_claims: Option<Vec<String>>,
    /// How many more differ only through a merge, a rebase, a reset or a checkout.
    pub brought_in: Option<u64>,
    /// Other agents work in the checkout too.
    pub shared: Option<bool>,
    pub note: Option<String>,
}

impl Envelope {
    /// Its canonical form, as a coordinator fixes it. Fields that this crate does not know are lost.
    pub fn to_line(&self) -> String {
        canonical(self)
    }
}

impl FromStr for Envelope {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        Ok(serde_json::from_str(line)?)
    }
}

/// A run of an envelope that is too long to be shown whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub id: MessageId,
    /// Where `text` starts, in bytes.
    pub offset: usize,
    /// The envelope's length, in bytes.
    pub total: usize,
    pub text: String,
}

impl Part {
    pub fn to_line(&self) -> String {
        canonical(self)
    }

    /// The envelope's line, if these parts of it cover the whole. They may overlap, and come in any order.
    pub fn join(parts: &[Self]) -> Option<String> {
        let mut parts: Vec<_> = parts.iter().collect();
        parts.sort_by_key(|part| part.offset);
        let mut line = String::new();
        for part in &parts {
            let known = line.len().checked_sub(part.offset)?;
            line.push_str(part.text.get(known..).unwrap_or_default());
        }
        (line.len() == parts.first()?.total).then_some(line)
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        Ok(serde_json::from_str(line)?)
    }
}

fn canonical(fields: &impl Serialize) -> String {
    let compact = crate::wire::encode(fields).expect("its keys are strings").to_string();
    // None of these can stand outside a string, and serde_json has escaped the rest as the contract does.
    let mut line = String::with_capacity(compact.len());
    for c in compact.chars() {
        match c {
            '<' | '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {
                write!(line, "\\u{:04x}", u32::from(c)).expect("a string takes anything");
            }
            _ => line.push(c),
        }
    }
    line
}
