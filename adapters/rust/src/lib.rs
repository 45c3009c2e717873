//! A blocking client for Roger-Wilco, durable messaging for coding agents. It follows `docs/contract.md`.
//!
//! A request is a value from [`wire`], and its type fixes that of its answer. Most programs give it to their host's
//! [`Daemon`], which registers the session, queues its sends and holds its mail:
//!
//! ```no_run
//! use roger_wilco::wire::{BoardQuery, ClaimRequest, Hello, SendMessage};
//! use roger_wilco::{Code, Config, Daemon};
//!
//! let mut daemon = Daemon::connect(Config::find()?.socket()?, Hello::script("release"))?;
//! match daemon.call(&ClaimRequest::new("deploy")) {
//!     Ok(_) => println!("{}", daemon.call(&SendMessage::new("reviewer", "Deploying"))?.id),
//!     Err(error) if error.code() == Some(&Code::ClaimConflict) => println!("{error}"),
//!     Err(error) => return Err(error),
//! }
//! println!("{} are here", daemon.call(&BoardQuery::default())?.sessions.len());
//! # Ok::<(), roger_wilco::Error>(())
//! ```
//!
//! A program on a machine with no daemon gives the same requests to the [`Coordinator`], and reads its [`Stream`].
//! One that is sent to the side which does not serve it does not compile:
//!
//! ```compile_fail,E0277
//! fn receive(coordinator: &roger_wilco::Coordinator) {
//!     let _ = coordinator.call(&roger_wilco::wire::Receive::default());
//! }
//! ```

#![forbid(unsafe_code)]

#[macro_use]
mod words;

mod config;
mod coordinator;
mod daemon;
pub mod entities;
mod envelope;
mod error;
mod globs;
mod message_id;
mod operations;
mod recipient;
#[cfg(test)]
mod schemas;
mod stream;
pub mod wire;

pub use config::Config;
pub use coordinator::Coordinator;
pub use daemon::Daemon;
pub use envelope::{Attachment, Envelope, GitFacts, Part, Terms};
pub use error::{Code, Error, Problem, Result};
pub use globs::{ClaimKey, Folding};
pub use message_id::MessageId;
pub use operations::{Operation, OverHttp, OverSocket};
pub use recipient::{Audience, Recipient};
pub use stream::Stream;

/// The protocol that this crate speaks. The other side decides whether it can, and says which side to upgrade.
pub const PROTOCOL: u32 = 2;

/// So that `cargo test` compiles the README's example.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
