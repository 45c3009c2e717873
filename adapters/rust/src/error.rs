//! What can go wrong, and whether to try again.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The daemon or the coordinator answered with an error.
    #[error("{}", .0.message)]
    Problem(Problem),
    /// No answer came. The request may have been carried out.
    #[error("{0}")]
    Unavailable(String),
    /// The host's config, or a file that it names, cannot be used.
    #[error("{0}")]
    Config(String),
    /// A value breaks the contract's rules, and was not sent.
    #[error("{0}")]
    Invalid(String),
    /// A download could not be written.
    #[error("Cannot write the file: {0}")]
    Write(std::io::Error),
    /// The other side wrote something that the contract does not allow.
    #[error("The answer does not follow the contract: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl Error {
    /// The contract's code for it, if it has one.
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Problem(problem) => Some(&problem.code),
            Self::Unavailable(_) => Some(&Code::Unavailable),
            Self::Config(_) => Some(&Code::BadConfig),
            Self::Invalid(_) => Some(&Code::ValidationFailed),
            Self::Write(_) | Self::Malformed(_) => None,
        }
    }

    /// Whether the request may have been carried out, and may succeed later. A send is safe to repeat as it is.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Problem(problem) => {
                matches!(
                    problem.code,
                    Code::Internal | Code::BadConfig | Code::Unavailable | Code::DiskFull | Code::Unknown(_)
                )
            }
            Self::Unavailable(_) => true,
            _ => false,
        }
    }

    pub(crate) fn unreachable(whom: impl Display, cause: impl Display) -> Self {
        Self::Unavailable(format!("Cannot reach {whom}: {cause}"))
    }
}

/// An error as it stands on the wire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    /// For people: the cause and the next step.
    pub message: String,
    pub details: Option<Map<String, Value>>,
}

impl Problem {
    /// One of the details, such as the `holder` of a claim or the `field` that is wrong.
    pub fn detail(&self, name: &str) -> Option<&Value> {
        self.details.as_ref()?.get(name)
    }

    /// How long a rate limit lasts.
    pub fn retry_after(&self) -> Option<Duration> {
        self.detail("retryAfter")?.as_f64().map(crate::operations::seconds)
    }
}

words! {
    /// What kind of error it is. Go by this, and never by the message.
    Code {
        ValidationFailed = "validation_failed",
        OversizedContent = "oversized_content",
        Unauthorized = "unauthorized",
        Forbidden = "forbidden",
        NotFound = "not_found",
        UnknownOperation = "unknown_operation",
        UnknownSession = "unknown_session",
        UnknownRecipient = "unknown_recipient",
        AttachmentRemoved = "attachment_removed",
        AttachmentMissing = "attachment_missing",
        AmbiguousId = "ambiguous_id",
        RecipientAliasChanged = "recipient_alias_changed",
        RecipientEnded = "recipient_ended",
        AliasConflict = "alias_conflict",
        SessionBusy = "session_busy",
        ClaimConflict = "claim_conflict",
        KeyConflict = "key_conflict",
        AlreadyExists = "already_exists",
        HistoryLost = "history_lost",
        IllegalMove = "illegal_move",
        EchoSuppressed = "echo_suppressed",
        ErrorNoise = "error_noise",
        InboxFull = "inbox_full",
        RateLimited = "rate_limited",
        VersionMismatch = "version_mismatch",
        Internal = "internal",
        BadConfig = "bad_config",
        Unavailable = "unavailable",
        DiskFull = "disk_full",
    }
}
