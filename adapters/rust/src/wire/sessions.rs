//! Sessions, their names, and the board.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Claim, Entity, ListedTask, Pane, Queue, Timestamp};
use crate::Problem;

words! {
    Kind {
        Agent = "agent",
        Script = "script",
        Person = "person",
        /// A Nostr key that is allowed in a room. No session can register as one.
        Guest = "guest",
    }
}

words! {
    /// What makes a session's deliveries `delivered`.
    Evidence {
        Transcript = "transcript",
        Token = "token",
    }
}

words! {
    Presence {
        Working = "working",
        Idle = "idle",
        Waiting = "waiting",
        Live = "live",
        Gone = "gone",
        Unreachable = "unreachable",
    }
}

words! {
    Standing {
        Active = "active",
        Archived = "archived",
        Ended = "ended",
        /// The coordinator has lost it, and keeps its mail until it registers again.
        Awaited = "awaited",
    }
}

words! {
    Visibility {
        Public = "public",
        Private = "private",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Idle,
    /// For a person, as at a permission prompt.
    Waiting,
}

/// Names the session that a connection to the daemon acts for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    /// The default is [`PROTOCOL`](crate::PROTOCOL).
    pub protocol: Option<u32>,
    /// The oldest that the caller can work with. The default is any.
    pub oldest_protocol: Option<u32>,
    pub session: Option<String>,
    /// Act as the host's user.
    pub person: Option<bool>,
    pub script: Option<String>,
    pub harness: Option<String>,
    /// Where evidence is found. A session that never names one acknowledges by token.
    pub transcript: Option<Transcript>,
    /// The harness keeps none, so the session acknowledges by token, even if it had one before. It needs `pid`.
    pub no_transcript: Option<bool>,
    /// The session is live while this process exists.
    pub pid: Option<u32>,
    /// Refuse while a runtime is listening for another process than `pid`.
    pub exclusive: Option<bool>,
    /// Be whichever session last named one of these as its `pid`.
    pub follow: Option<Vec<u32>>,
    /// The caller's pane. With no identity but `person`, be the session whose doorbell is there, if there is one. With
    /// `pid` as well, be the session of that agent, which is given one if it has none.
    pub pane: Option<Pane>,
    pub cwd: Option<PathBuf>,
    pub workspace: Option<String>,
    pub alias: Option<String>,
    /// This run is for one prompt, as far as is known, so it succeeds nobody. Nor does one that is `ephemeral`.
    pub one_shot: Option<bool>,
    /// The client is itself the agent's process, so the daemon takes its ID for `pid`.
    pub resident: Option<bool>,
    pub display_name: Option<String>,
    /// End the session when its process exits.
    pub ephemeral: Option<bool>,
    /// More processes, any of which keeps the session going after `pid` has exited.
    pub partners: Option<Vec<u32>>,
    /// The client is a command that soon exits, so its claims are those of the script that ran it.
    pub command: Option<bool>,
    /// Only look. The session is not registered, moved here or made live, and can ask for nothing that acts.
    pub onlooker: Option<bool>,
    /// The session that was cleared to make this one.
    pub succeeds: Option<String>,
    /// Succeed whichever session had this `pid` before.
    pub cleared: Option<bool>,
    /// Other sessions of this `pid` that it closed while the daemon was away, and so could not `leave`.
    pub left: Option<Vec<String>>,
    /// The conversation has lost its context: leave it a note of what it holds.
    pub remind: Option<bool>,
    /// The same, found out too late for the turn. If it is idle and owes a task, the briefing wakes it.
    pub rewound: Option<bool>,
    /// Esc or a rewind has removed what it was shown since this Unix time, or 0 if unknown. A note names that mail.
    pub taken_back_since: Option<f64>,
    pub activity: Option<Activity>,
}

impl Hello {
    /// An agent that is live for as long as this process is.
    pub fn agent(session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), pid: Some(std::process::id()), ..Self::default() }
    }

    /// One of the host's scripts. Its mail is still there on the next run.
    pub fn script(name: impl Into<String>) -> Self {
        Self { script: Some(name.into()), ..Self::default() }
    }

    /// What a later connection says: all but what must happen once.
    pub(crate) fn again(self) -> Self {
        Self {
            cleared: None,
            succeeds: None,
            remind: None,
            rewound: None,
            taken_back_since: None,
            activity: None,
            ..self
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcript {
    /// `plain`, or the name of a harness whose transcripts the daemon reads, such as `claude`.
    pub format: String,
    /// Absolute. The file need not exist yet.
    pub path: PathBuf,
}

/// Asks the daemon for the answer to [`Hello`] again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AddressQuery {}

/// Whom a connection acts for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    /// Absent only while this host has never reached its coordinator.
    pub address: Option<String>,
    pub alias: Option<String>,
    pub workspace: String,
    pub session: String,
    pub kind: Kind,
    pub evidence: Evidence,
    pub online: bool,
    /// The daemon's.
    pub protocol: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HealthQuery {}

/// How the daemon is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub version: String,
    pub protocol: u32,
    pub oldest_protocol: u32,
    pub pid: u32,
    pub online: bool,
    pub problem: Option<Problem>,
    /// Set while another daemon uses this host's credential.
    pub clone: Option<String>,
    pub sessions: u64,
    pub runtimes: u64,
    /// Sends that wait in its outbox.
    pub queued: u64,
    pub oldest_queued: Option<f64>,
    pub backlogs: Vec<Backlog>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActivityChange {
    pub activity: Activity,
}

/// Says that the session has closed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leave {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WhoAmI {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IdentityChange {
    pub alias: Option<String>,
    /// Take the alias from a session that is no longer live.
    pub take: Option<bool>,
    pub display_name: Option<String>,
    pub workspace: Option<String>,
    pub visibility: Option<Visibility>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    #[serde(flatten)]
    pub session: Session,
    pub former_aliases: Vec<String>,
    pub entities: Vec<Entity>,
    pub took: Option<Takeover>,
}

/// Looks one session up, by its alias or address.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Find {
    pub who: String,
    /// How long to wait for it to appear.
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub address: String,
    /// Absent once it has ended.
    pub alias: Option<String>,
    pub workspace: String,
    pub display_name: Option<String>,
    pub kind: Kind,
    pub harness: Option<String>,
    pub evidence: Evidence,
    pub host: String,
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub rank: Option<i64>,
    pub visibility: Visibility,
    pub standing: Standing,
    pub live: bool,
    pub presence: Presence,
    pub last_seen_at: Timestamp,
    pub undelivered: u64,
    /// In the last hour. Mail that waits together counts once.
    pub wakes: u64,
    pub wake_cap: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoardQuery {
    /// Add the stale and archived sessions.
    pub all: Option<bool>,
    /// Only this workspace's sessions, with their claims and guards.
    pub workspace: Option<String>,
    /// The `version` of a board that you have.
    pub since: Option<String>,
    /// How long to wait for it to change from that.
    pub wait: Option<f64>,
    /// Give a page, of at most so many sessions and so many claims. Without this, the board is whole.
    pub limit: Option<u32>,
    /// The `next` of the page before. Only the first page has guards, tasks and queues.
    pub after: Option<BoardCursor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Board {
    pub sessions: Vec<Session>,
    pub claims: Vec<Claim>,
    pub guards: Vec<Guard>,
    /// The first of those that have not ended.
    pub tasks: Option<Vec<ListedTask>>,
    pub more_tasks: Option<bool>,
    pub queues: Option<Vec<Queue>>,
    #[serde(default)]
    pub version: String,
    /// Set if another page may follow.
    pub next: Option<BoardCursor>,
    /// True if the coordinator is away, and this is the host's own copy.
    pub offline: Option<bool>,
    /// With `offline`: the age of that copy, in seconds.
    pub stale_for: Option<f64>,
    /// With `offline`: true if the host never had a whole copy.
    pub partial: Option<bool>,
}

/// A guard that is keeping mail back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub guard: String,
    pub sessions: Vec<String>,
    pub room: Option<String>,
    pub held: u64,
    pub refused: Option<u64>,
    pub until: Option<Timestamp>,
}

/// Set a session's rank on the board.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rank {
    /// From 1, which is shown as fleet, to 5. It grants no authority.
    pub rank: i64,
    /// Whose rank to set. The default is your own.
    pub who: Option<String>,
}

/// Take a session off lists and broadcasts. Direct mail still waits for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Archive {
    /// The session. The default is your own.
    pub who: Option<String>,
    /// Bring it back.
    pub undo: Option<bool>,
}

/// List whom you can send to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PeerQuery {
    /// Everyone in the namespace.
    pub all: Option<bool>,
    /// Another workspace than your own.
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peers {
    pub sessions: Vec<Session>,
}

/// Make a single-use link that signs a browser in to the web board, as this person.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoardLinkQuery {}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BoardLink {
    /// It works once. The coordinator gives it from the path on, and a daemon puts its coordinatorUrl in front.
    pub url: String,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Takeover {
    /// The session that had the alias.
    pub address: String,
    /// How many messages were waiting for it.
    pub waiting: u64,
    /// Its mail, tasks, claims and rooms came with the alias, as they do between agents. If not, they stay with it.
    #[serde(default)]
    pub succeeded: bool,
    /// In answer to `register`: the IDs of the role's earlier holders, the latest first.
    pub formers: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    pub session: String,
    pub alias: Option<String>,
    pub pending: u64,
    /// The age of the oldest that is not quiet.
    pub oldest: Option<f64>,
    /// Its harness runs, and says that it is idle.
    pub should_wake: bool,
    /// What keeps its doorbell from ringing.
    pub doorbell_obstacle: Option<String>,
}

/// The last session and the last claim of a board's pages so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoardCursor {
    pub session: Option<String>,
    pub workspace: Option<String>,
    pub key: Option<String>,
}
