//! Requests and answers, after `contract/schemas/wire.json`.
//!
//! An answer's unknown fields are ignored, and a word that an enum does not know is kept in its `Unknown`. A
//! request's constructor takes what it needs, and the rest is set by struct update. Durations are in seconds.

mod attention;
mod batches;
mod claims;
mod harness;
mod history;
mod hosts;
mod mail;
mod messages;
mod nostr;
mod queues;
mod rooms;
mod sessions;
mod workers;

pub use attention::*;
pub use batches::*;
pub use claims::*;
pub use harness::*;
pub use history::*;
pub use hosts::*;
pub use mail::*;
pub use messages::*;
pub use nostr::*;
pub use queues::*;
pub use rooms::*;
pub use sessions::*;
pub use workers::*;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// RFC 3339, in UTC.
pub type Timestamp = String;

/// The answer of an operation that has no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Done {}

/// Leaves out what is unset, since an older peer refuses even a `null` for a field that it does not know.
pub(crate) fn encode(model: &impl Serialize) -> serde_json::Result<Value> {
    serde_json::to_value(model).map(without_nulls)
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => Value::Object(
            fields
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| if key == "data" { (key, value) } else { (key, without_nulls(value)) })
                .collect(),
        ),
        other => other,
    }
}
