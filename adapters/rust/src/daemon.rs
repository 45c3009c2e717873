//! The host's socket.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{json, Value};

use crate::operations::TIMEOUT;
use crate::wire::{self, Address, Hello, Listen, Notification};
use crate::{Error, Operation, OverSocket, Result, PROTOCOL};

/// Notifications are hints, so a runtime that never asks for them loses nothing with the oldest.
const KEPT_NOTIFICATIONS: usize = 1024;

/// One session's connection to its host's daemon.
///
/// If the connection is lost, that call fails with a [transient](Error::is_transient) error, and the next one connects
/// again. A runtime must then [`Listen`] again.
#[derive(Debug)]
pub struct Daemon {
    socket: PathBuf,
    hello: Hello,
    address: Address,
    connection: Option<Connection>,
}

impl Daemon {
    /// Connects and says `hello`, which registers a new session.
    pub fn connect(socket: impl Into<PathBuf>, hello: Hello) -> Result<Self> {
        let (socket, hello) = (socket.into(), Hello { protocol: hello.protocol.or(Some(PROTOCOL)), ..hello });
        let mut connection = Connection::open(&socket)?;
        let address = connection.call(&hello)?;
        Ok(Self { socket, hello: hello.again(), address, connection: Some(connection) })
    }

    /// What the daemon answered to the last `hello`.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Makes the request, and waits for its answer.
    pub fn call<O: OverSocket>(&mut self, request: &O) -> Result<O::Answer> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let mut connection = Connection::open(&self.socket)?;
                self.address = connection.call(&self.hello)?;
                connection
            }
        };
        let answer = connection.call(request);
        // Closing it also cancels a request that still blocks.
        if !matches!(answer, Err(Error::Unavailable(_))) {
            self.connection = Some(connection);
        }
        answer
    }

    /// The next hint of new mail, or `None` after `timeout`. It needs a [`Listen`] on this connection.
    pub fn notification(&mut self, timeout: Duration) -> Result<Option<Notification>> {
        let connection = self.connection.as_mut().filter(|connection| connection.is_listening);
        let connection = connection.ok_or_else(|| Error::Invalid("Call `listen` on this connection first.".into()))?;
        let notification = connection.notification(timeout);
        if matches!(notification, Err(Error::Unavailable(_))) {
            self.connection = None;
        }
        notification
    }
}

#[derive(Debug)]
struct Connection {
    reader: BufReader<UnixStream>,
    /// The start of a line that a timeout interrupted.
    unfinished: Vec<u8>,
    last_id: u64,
    is_listening: bool,
    notifications: VecDeque<Notification>,
}

impl Connection {
    fn open(socket: &Path) -> Result<Self> {
        let stream = follow(socket).and_then(UnixStream::connect).map_err(|cause| {
            Error::unreachable(format_args!("the daemon at {}", socket.display()), format_args!("{cause}. Is it up?"))
        })?;
        stream.set_write_timeout(Some(TIMEOUT)).map_err(lost)?;
        let reader = BufReader::new(stream);
        Ok(Self { reader, unfinished: Vec::new(), last_id: 0, is_listening: false, notifications: VecDeque::new() })
    }

    fn call<O: Operation>(&mut self, request: &O) -> Result<O::Answer> {
        self.last_id += 1;
        let params = wire::encode(request).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let line = format!("{}\n", json!({"id": self.last_id, "method": O::NAME, "params": params}));
        self.reader.get_mut().write_all(line.as_bytes()).map_err(lost)?;
        let deadline = Instant::now() + TIMEOUT + request.blocks_for();
        loop {
            let mut line = self.read(Some(deadline))?.ok_or_else(|| lost("it did not answer in time"))?;
            // Only one request is under way, so an error that has no ID is about that one.
            if line.get("event").is_some() || !(line["id"] == self.last_id || line["id"].is_null()) {
                continue;
            }
            if !line["error"].is_null() {
                return Err(Error::Problem(serde_json::from_value(line["error"].take())?));
            }
            self.is_listening |= O::NAME == Listen::NAME;
            return Ok(serde_json::from_value(line["result"].take())?);
        }
    }

    fn notification(&mut self, timeout: Duration) -> Result<Option<Notification>> {
        let deadline = Instant::now().checked_add(timeout);
        while self.notifications.is_empty() && self.read(deadline)?.is_some() {}
        Ok(self.notifications.pop_front())
    }

    /// The next line, or `None` at the deadline. A notification is also kept, for whoever asks.
    fn read(&mut self, deadline: Option<Instant>) -> Result<Option<Value>> {
        // The system takes a timeout of zero for none at all.
        let left = deadline.map(|end| end.saturating_duration_since(Instant::now()).max(Duration::from_micros(1)));
        self.reader.get_ref().set_read_timeout(left).map_err(lost)?;
        match self.reader.read_until(b'\n', &mut self.unfinished) {
            Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Ok(None),
            Err(cause) => return Err(lost(cause)),
            Ok(_) if !self.unfinished.ends_with(b"\n") => return Err(lost("it closed the connection")),
            Ok(_) => {}
        }
        let line = Value::Object(serde_json::from_slice(&std::mem::take(&mut self.unfinished))?);
        if line["event"] == "mail" {
            if self.notifications.len() == KEPT_NOTIFICATIONS {
                self.notifications.pop_front();
            }
            self.notifications.push_back(serde_json::from_value(line.clone())?);
        }
        Ok(Some(line))
    }
}

/// A socket's path is limited to about 100 bytes, so a long one is a link into a folder that others may write to.
fn follow(socket: &Path) -> io::Result<PathBuf> {
    let link = fs::symlink_metadata(socket)?;
    if !link.file_type().is_symlink() {
        return Ok(socket.to_owned());
    }
    let target = fs::canonicalize(socket)?;
    if fs::metadata(&target)?.uid() != link.uid() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it leads to another user's socket"));
    }
    Ok(target)
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::unreachable("the daemon", cause)
}
