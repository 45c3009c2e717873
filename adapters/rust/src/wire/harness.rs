//! What a harness's adapter asks of the daemon: tools, the edit guard and the doorbell.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Claim;
use crate::MessageId;

/// Carry out an agent's call of a `roger_*` tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub name: String,
    /// As the model wrote them.
    pub arguments: Option<Map<String, Value>>,
    /// The most bytes of a result that the harness gives to the model uncut.
    pub budget: Option<u32>,
    /// The most seconds that the call may block, whatever its arguments ask for.
    pub longest_wait: Option<f64>,
    /// The ID for a message that the call sends, so that the caller knows it even if the answer is lost.
    pub id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    /// To be given to the model unchanged, because it may hold envelopes.
    pub text: String,
    pub failed: bool,
}

/// Ask whether an edit may go ahead, by the host's own copy of the claims.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    /// The files that are about to change: absolute, or relative to the session's folder.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EditVerdict {
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// With `offline`: the age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy, and gives what it has seen for itself.
    pub partial: Option<bool>,
    pub allowed: bool,
    /// What to tell the agent.
    pub reason: Option<String>,
    pub claim: Option<Claim>,
}

/// Have mail ring in your terminal pane.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Doorbell {
    pub pane: Option<Pane>,
    /// The agent's process, which runs in the pane.
    pub pid: Option<u32>,
    /// What the agent's input line shows while it is empty, if that is more than a mark like >.
    pub prompt: Option<String>,
    /// A hook adds the mail to each prompt, so the line need not tell the agent to fetch it.
    pub hooked: Option<bool>,
    /// Ring a hooked doorbell now, for a note or for mail whose ring went unheard.
    pub ring: Option<bool>,
    /// Remove the doorbell.
    pub off: Option<bool>,
}

words! {
    Terminal {
        Tmux = "tmux",
        Cmux = "cmux",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pane {
    pub terminal: Terminal,
    /// A tmux pane's ID, or a cmux surface's.
    pub id: String,
    /// The terminal's socket.
    pub server: Option<String>,
    /// What tells this run of the terminal from the next, which may use the same socket and IDs.
    pub instance: Option<String>,
    /// The terminal's own command, which the daemon's PATH may lack.
    pub program: Option<String>,
    /// The cmux workspace that holds the surface.
    pub workspace: Option<String>,
}

words! {
    RingOutcome {
        Submitted = "submitted",
        PastedNotSubmitted = "pasted_not_submitted",
        NoLiveSurface = "no_live_surface",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DoorbellState {
    pub address: Option<String>,
    pub alias: Option<String>,
    pub terminal: Option<String>,
    /// Absent if the session has no doorbell.
    pub pane: Option<String>,
    /// The name of the agent's process.
    pub program: Option<String>,
    pub pid: Option<u32>,
    pub last_outcome: Option<RingOutcome>,
    /// What keeps it from ringing for mail that is waiting.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ring {
    pub session: String,
    pub id: MessageId,
    pub outcome: RingOutcome,
}
