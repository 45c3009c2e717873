use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// A message's ID. In a request that refers to a message, its short ID does as well.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MessageId(String);

impl MessageId {
    /// A new UUID of version 7.
    ///
    /// # Panics
    ///
    /// If the system has no source of randomness.
    pub fn mint() -> Self {
        let mut random = [0; 16];
        getrandom::getrandom(&mut random).expect("the system has no source of randomness");
        let random = u128::from_be_bytes(random);
        let millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let (version, variant) = (0x7000 | (random >> 64) & 0xfff, 0x8000 | (random >> 48) & 0x3fff);
        let rest = random & 0xffff_ffff_ffff;
        Self(format!("{:08x}-{:04x}-{version:04x}-{variant:04x}-{rest:012x}", millis >> 16, millis & 0xffff))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last eight characters, which is what people are shown.
    pub fn short(&self) -> &str {
        self.0.get(self.0.len().saturating_sub(8)..).unwrap_or(&self.0)
    }
}

impl From<&str> for MessageId {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
