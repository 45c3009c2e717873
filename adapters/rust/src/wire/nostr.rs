//! Rooms on Nostr: links, the keys that are allowed, and what a bridge and the coordinator tell each other.

use serde::{Deserialize, Serialize};

use super::{Kind, TaskState, Timestamp};
use crate::MessageId;

/// Tie a room to a group on a Nostr relay, which can then read its posts. Only a person may.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkRoom {
    pub room: String,
    /// The relay's address, such as `wss://groups.example.com`.
    pub relay: String,
    /// The ID of a group that exists there.
    pub group: String,
    /// The invitation code of a closed group.
    pub invite: Option<String>,
}

/// Untie a room from its group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnlinkRoom {
    pub room: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoomLink {
    pub relay: String,
    pub group: String,
    /// Who can read the room now.
    pub warning: String,
    /// The host whose bridge carries it.
    pub bridge: Option<String>,
    /// Why posts do not cross at present.
    pub problem: Option<String>,
    /// How many posts and reactions the relay has yet to take.
    #[serde(default)]
    pub waiting: u64,
    /// How many of those wait for the group to admit their author's key.
    #[serde(default)]
    pub unadmitted: u64,
}

words! {
    GuestKind {
        Person = "person",
        Agent = "agent",
    }
}

/// Let a Nostr key reach the agents of a room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AllowKey {
    pub room: String,
    /// The public key, in hex.
    pub key: String,
    pub kind: GuestKind,
    /// The alias by which agents see it and mention it.
    pub name: Option<String>,
}

/// Stop a Nostr key from reaching them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DenyKey {
    pub room: String,
    pub key: String,
}

/// A Nostr key that is allowed in a room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guest {
    pub key: String,
    pub kind: GuestKind,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guests {
    pub room: String,
    pub guests: Vec<Guest>,
}

words! {
    CrossingState {
        Waiting = "waiting",
        /// The relay's word, which says nothing of who has read it.
        Taken = "taken",
        Refused = "refused",
        Withheld = "withheld",
        /// It came from the relay.
        Received = "received",
    }
}

/// What has become of a post or a reaction between a linked room and its relay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crossing {
    pub state: CrossingState,
    pub reason: Option<String>,
    /// The ID of its event.
    pub event: Option<String>,
}

/// For a bridge: take up the links that have none, and list the rooms that it carries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinksQuery {
    /// The `version` of an answer that you have.
    pub since: Option<String>,
    /// Seconds to wait for it to change from that.
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BridgedRooms {
    pub rooms: Vec<BridgedRoom>,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BridgedRoom {
    /// The link's ID, by which the bridge's other requests name it.
    pub id: String,
    pub room: String,
    pub relay: String,
    pub group: String,
    pub invite: Option<String>,
    /// Who reads the group, and says how tasks stand.
    pub coordinator: Speaker,
    pub members: Vec<Speaker>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Speaker {
    /// Its alias@workspace.
    pub name: String,
    pub kind: Kind,
    /// What the key of one of our own follows from. It outlasts a session.
    pub role: Option<String>,
    /// A guest's public key.
    pub key: Option<String>,
    /// A guest's kind in this room.
    pub allowed_as: Option<GuestKind>,
}

/// For a bridge: say how a link is doing, and learn where to go on reading.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BridgeReport {
    pub link: String,
    /// Why posts do not cross, in the bridge's own words: agents can read this.
    pub problem: Option<String>,
    /// All that the relay had at this Unix time has been handed in.
    pub read_until: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadingPlace {
    /// Ask the relay for events from this Unix time on.
    pub since: i64,
}

/// For a bridge: get what is to go out next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NextQuery {
    pub link: String,
    /// Seconds to wait if nothing is to go out.
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NextPost {
    pub post: Option<OutgoingPost>,
}

words! {
    PostKind {
        Post = "post",
        Reaction = "reaction",
        /// It takes a reaction back.
        Retraction = "retraction",
        /// A task's state, which only goes out.
        Task = "task",
    }
}

/// All of a message that may leave the fleet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutgoingPost {
    pub id: MessageId,
    pub kind: PostKind,
    pub author: Speaker,
    pub sent_at: Timestamp,
    #[serde(default)]
    pub text: String,
    /// What it answers, reacts to or takes back, if that is on the relay.
    pub target: Option<EventRef>,
    #[serde(default)]
    pub addressed: Vec<Speaker>,
    pub task: Option<MessageId>,
    pub task_state: Option<TaskState>,
    /// The event that was stored for it, which is to be sent unchanged.
    pub signed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventRef {
    pub id: String,
    pub author: String,
}

/// For a bridge: store a post's event as `Waiting`, and then the relay's answer as `Taken` or `Refused`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub link: String,
    pub id: MessageId,
    pub state: CrossingState,
    pub event: String,
    pub author: String,
    pub signed: Option<String>,
    pub is_retraction: Option<bool>,
    pub reason: Option<String>,
}

/// For a bridge: hand in an event whose signature it has checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IncomingEvent {
    pub link: String,
    pub kind: PostKind,
    pub event: String,
    pub author: String,
    pub created_at: i64,
    pub text: Option<String>,
    /// The event that it answers, reacts to or takes back.
    pub target: Option<String>,
    /// The alias@workspace of each member that its tags name.
    pub mentions: Option<Vec<String>>,
    /// How many keys it names that are no member's.
    pub strangers: Option<u64>,
    /// The bridge saw it come to the relay, so it is no history, even if its author's clock is behind.
    pub is_live: Option<bool>,
}

words! {
    ArrivalOutcome {
        Accepted = "accepted",
        Repeat = "repeat",
        /// It is final, and is also the answer to a repeat. Its author should be told.
        Refused = "refused",
        Ignored = "ignored",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub outcome: ArrivalOutcome,
    /// The message that it became.
    pub id: Option<MessageId>,
    /// Why it was refused or ignored, in words that may be published.
    pub reason: Option<String>,
}
