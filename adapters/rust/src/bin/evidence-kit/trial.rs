//! What a case works with: a new session that has a transcript, real mail for it, and the daemon's verdict.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roger_wilco::wire::{Evidence, Hello, Listen, Receive, SendMessage, State, StatusQuery, Transcript, Verify, Wait};
use roger_wilco::{Daemon, MessageId, Part};
use serde_json::Value;
use tempfile::TempDir;

use crate::formats::{Format, Harness};
use crate::opencode;

const TIMEOUT: Duration = Duration::from_secs(30);

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("It took {0}.")]
    Took(String),
    #[error("It did not take {0}, which is true evidence.")]
    Missed(String),
    #[error("{0}")]
    DoesNotApply(&'static str),
    #[error("{0}")]
    NoMail(&'static str),
    #[error(transparent)]
    Daemon(#[from] roger_wilco::Error),
    #[error("The kit's own files failed: {0}")]
    Files(#[from] io::Error),
}

/// One run: its folder of transcripts, and the session that sends its mail.
pub struct Kit {
    socket: PathBuf,
    folder: TempDir,
    sender: Daemon,
}

impl Kit {
    pub fn start(socket: PathBuf) -> Outcome<Self> {
        let sender = Daemon::connect(&socket, hello(&new_name()))?;
        if !sender.address().online {
            return Err(Failure::NoMail("The daemon does not reach its coordinator, so it can be sent no mail."));
        }
        Ok(Self { socket, folder: tempfile::Builder::new().prefix("evidence-kit-").tempdir()?, sender })
    }

    pub fn trial(&mut self, format: Format) -> Outcome<Trial<'_>> {
        Ok(Trial { session: self.session(format, None)?, kit: self })
    }

    fn session(&self, format: Format, workspace: Option<&str>) -> Outcome<Session> {
        let harness = Harness { format, session: new_name() };
        let path = self.folder.path().canonicalize()?.join(format!("{}.jsonl", harness.session));
        let mut hello = naming(&harness, &path);
        hello.workspace = workspace.map(str::to_owned).or(hello.workspace);
        Ok(Session { daemon: Daemon::connect(&self.socket, hello)?, harness, path })
    }
}

/// One case in one format. Its session has a workspace of its own, so nobody else's mail is involved.
pub struct Trial<'kit> {
    kit: &'kit mut Kit,
    pub session: Session,
}

impl Trial<'_> {
    /// Sends the session a message, and waits until the daemon offers it.
    pub fn mail(&mut self, body: &str) -> Outcome<Offered> {
        let to = self.session.daemon.address().address.clone();
        let id = self.send(&to.ok_or(Failure::NoMail("The daemon gave the session no address."))?, body)?;
        self.session.offered(id)
    }

    pub fn send(&mut self, to: &str, body: &str) -> Outcome<MessageId> {
        Ok(self.kit.sender.call(&SendMessage::new(to, body))?.id)
    }

    /// Another session in its workspace, whose transcript is in the same folder.
    pub fn neighbour(&self) -> Outcome<Session> {
        self.kit.session(self.session.harness.format, Some(&self.session.daemon.address().workspace))
    }

    /// Has the session name this path as its transcript.
    pub fn name(&self, path: &Path) -> roger_wilco::Result<()> {
        Daemon::connect(&self.kit.socket, naming(&self.session.harness, path)).map(drop)
    }
}

/// A message, as the daemon offered it.
pub struct Offered {
    pub id: MessageId,
    pub line: String,
}

impl Offered {
    /// The line of the part that has these bytes.
    pub fn part(&self, bytes: Range<usize>) -> String {
        Part { id: self.id.clone(), offset: bytes.start, total: self.line.len(), text: self.line[bytes].into() }
            .to_line()
    }
}

pub struct Session {
    pub daemon: Daemon,
    pub harness: Harness,
    pub path: PathBuf,
}

impl Session {
    pub fn offered(&mut self, id: MessageId) -> Outcome<Offered> {
        let deadline = Instant::now() + TIMEOUT;
        self.daemon.call(&Listen::default())?;
        loop {
            // A peek, so that it is `print-alone` that catches a daemon for which offering is enough.
            let mail = self.daemon.call(&Receive { peek: Some(true), ..Receive::default() })?;
            if let Some(offer) = mail.offers.into_iter().find(|offer| offer.id == id) {
                return Ok(Offered { id, line: offer.line });
            }
            let hint = self.daemon.notification(deadline.saturating_duration_since(Instant::now()))?;
            hint.ok_or(Failure::NoMail("The message was never offered."))?;
        }
    }

    /// Puts the text in the transcript, in a record that counts.
    pub fn show(&self, text: &str) -> Outcome {
        self.record(self.harness.shown(text))
    }

    pub fn record(&self, record: Value) -> Outcome {
        self.append(&lines([record]))
    }

    /// Adds to the transcript, and starts it if it is not there.
    pub fn append(&self, text: &str) -> Outcome {
        if !self.path.exists() {
            self.write(&self.path, &lines(self.harness.opening()))?;
        }
        if self.is_database() {
            return self.write(&self.path, text);
        }
        Ok(OpenOptions::new().append(true).open(&self.path)?.write_all(text.as_bytes())?)
    }

    /// Makes a transcript in this session's format.
    pub fn write(&self, path: &Path, text: &str) -> Outcome {
        Ok(if self.is_database() { opencode::run(path, text) } else { fs::write(path, text) }?)
    }

    pub fn is_database(&self) -> bool {
        self.harness.format == Format::OpenCode
    }

    /// The whole text of a transcript of this session that shows only this.
    pub fn file_showing(&self, text: &str) -> String {
        lines(self.harness.opening()) + &lines([self.harness.shown(text)])
    }

    /// After a check, the daemon must still offer the message, and not call it delivered.
    pub fn refuses(&mut self, message: &Offered, what: &str) -> Outcome {
        let is_refused = self.is_pending(message)?
            && self.daemon.call(&StatusQuery { id: message.id.clone() })?.state != State::Delivered;
        is_refused.then_some(()).ok_or_else(|| Failure::Took(what.into()))
    }

    /// After a check, it must offer the message no more, and call it delivered by the transcript.
    pub fn takes(&mut self, message: &Offered, what: &str) -> Outcome {
        let is_taken = !self.is_pending(message)?
            && {
                let waited = self.daemon.call(&Wait::new(&message.id, TIMEOUT.as_secs_f64()))?;
                matches!(&waited.messages[..], [status] if status.state == State::Delivered && status.evidence == Some(Evidence::Transcript))
            };
        is_taken.then_some(()).ok_or_else(|| Failure::Missed(what.into()))
    }

    /// Shows that the refusals before it were not those of a daemon that takes nothing.
    pub fn control(&mut self, message: &Offered) -> Outcome {
        self.show(&message.line)?;
        self.takes(message, "the envelope afterwards")
    }

    fn is_pending(&mut self, message: &Offered) -> Outcome<bool> {
        self.daemon.call(&Verify {})?;
        let mail = self.daemon.call(&Receive { peek: Some(true), ..Receive::default() })?;
        Ok(mail.offers.iter().any(|offer| offer.id == message.id))
    }
}

/// A record that is a string is SQL or several lines, and stays as it is.
pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    let line = |record: Value| record.as_str().map_or_else(|| record.to_string(), str::to_owned) + "\n";
    records.into_iter().map(line).collect()
}

fn new_name() -> String {
    format!("evidence-kit-{}", MessageId::mint().short())
}

/// The session ends with this process, and so leaves the board.
fn hello(session: &str) -> Hello {
    Hello { workspace: Some(session.into()), ephemeral: Some(true), ..Hello::agent(session) }
}

fn naming(harness: &Harness, path: &Path) -> Hello {
    let transcript = Transcript { format: harness.format.name().into(), path: path.into() };
    Hello { transcript: Some(transcript), ..hello(&harness.session) }
}
