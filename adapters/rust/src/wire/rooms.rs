//! Rooms, and the guards that stop agents from talking in circles.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Guard, Guest, Messages, RoomLink, Session, TaskState, Timestamp};
use crate::MessageId;

/// List the rooms.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RoomsQuery {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rooms {
    pub rooms: Vec<Room>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Room {
    pub room: String,
    pub topic: Option<String>,
    pub settings: RoomSettings,
    pub member_count: u64,
    pub joined: bool,
    pub last_post_at: Option<Timestamp>,
    /// Set if it is linked to a group on a Nostr relay.
    pub link: Option<RoomLink>,
}

words! {
    AllowBots {
        Mentions = "mentions",
        All = "all",
        Off = "off",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomSettings {
    pub allow_bots: Option<AllowBots>,
    pub echo_suppression: Option<bool>,
    pub commitment_guard: Option<bool>,
    pub task_flows: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomChange {
    /// The room's name, with or without its #.
    pub room: String,
    /// What the room is for.
    pub topic: Option<String>,
    /// Which agents' posts reach other agents: those that address them, all, or none.
    pub allow_bots: Option<AllowBots>,
    /// Refuse an agent's post that only restates recent ones, and turn a bare acknowledgement into a reaction.
    pub echo_suppression: Option<bool>,
    /// Remind an agent that promises work, and neither reports it nor refers to a task.
    pub commitment_guard: Option<bool>,
    /// Show the progress and the end of each task that is referred to here.
    pub task_flows: Option<bool>,
}

/// Make a room, and join it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreateRoom(pub RoomChange);

/// Change a room's topic or settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetRoom(pub RoomChange);

/// Join a room, which is made if it is missing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JoinRoom {
    /// The room's name, with or without its #.
    pub room: String,
}

/// Leave a room.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LeaveRoom {
    /// The room's name, with or without its #.
    pub room: String,
}

/// Show a room's members, topic and settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MembersQuery {
    /// The room's name, with or without its #.
    pub room: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Members {
    #[serde(flatten)]
    pub room: Room,
    pub members: Vec<Session>,
    /// The Nostr keys that are allowed here.
    pub guests: Option<Vec<Guest>>,
}

/// Page through a room's posts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HistoryQuery {
    /// The room's name, with or without its #.
    pub room: String,
    /// Go back from the `earlier` of another page. The default is the latest page.
    pub before: Option<i64>,
    /// Go on from the `next` of another page. New reactions then come as messages too.
    pub after: Option<i64>,
    /// The most posts to return.
    pub limit: Option<u32>,
    /// Seconds to wait if there is nothing to return.
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    #[serde(flatten)]
    pub page: Messages,
    /// Pass this as `before` for older posts.
    pub earlier: Option<i64>,
}

/// A task's move, as a room with `taskFlows` shows it. It holds none of anybody's words.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    /// The task's ID.
    pub task: MessageId,
    /// The state that the move led to. Each report of progress is `accepted`.
    pub state: TaskState,
    /// The owner's alias@workspace at the time. Absent while a job is in its queue.
    pub owner_name: Option<String>,
    /// True if the task is a post of this room, and false if a post only named it.
    #[serde(default)]
    pub opened_here: bool,
}

/// Put an emoji on a post. It wakes nobody.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct React {
    /// The post.
    pub id: MessageId,
    /// The default is a thumbs-up.
    pub emoji: Option<String>,
    /// Take it back.
    pub remove: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reactions {
    pub id: MessageId,
    /// For each emoji, who gave it.
    pub reactions: BTreeMap<String, Vec<String>>,
}

words! {
    GuardKind {
        Pair = "pair",
        Loop = "loop",
        Wakes = "wakes",
    }
}

/// Lift the guards on a session or a room, and let what they hold go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GuardRelease {
    /// A session, or a #room.
    pub who: String,
    /// Only what is held between that session and this one.
    pub other: Option<String>,
    /// With other: what is held between the two in this room, and not their direct mail.
    pub room: Option<String>,
    /// Only this guard.
    pub guard: Option<GuardKind>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lifted {
    pub lifted: Vec<Guard>,
    /// How many held deliveries went on.
    pub released: u64,
}

/// Cap how often agents may wake a session in an hour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WakeCap {
    /// The session.
    pub who: String,
    /// How often other agents may wake it. Without this, the cap is removed.
    pub per_hour: Option<u32>,
}
