//! The server-sent events that bring a host its mail.

use std::io::{BufRead, BufReader, Read};

use serde::de::DeserializeOwned;
use serde::Deserialize;

use crate::wire::Event;
use crate::{Error, Result};

type Body = BufReader<Box<dyn Read + Send + Sync>>;

/// A host's stream, from [`Coordinator::stream`](crate::Coordinator::stream).
pub struct Stream {
    pub namespace: String,
    /// Whose mail this is. Stop if it is not the host that you take yourself for.
    pub host: String,
    /// It starts at the oldest unsettled delivery. If so, ask for a replay too until you have caught up.
    pub replay: bool,
    body: Body,
}

impl Stream {
    pub(crate) fn open(body: Box<dyn Read + Send + Sync>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Greeting {
            namespace: String,
            host: String,
            #[serde(default)]
            replay: bool,
        }

        let mut body = BufReader::new(body);
        let Greeting { namespace, host, replay } = next(&mut body)?;
        Ok(Self { namespace, host, replay, body })
    }

    /// Blocks until the next event. A stream that ends, or misses three pings, is [`Error::Unavailable`]: open another.
    pub fn event(&mut self) -> Result<Event> {
        next(&mut self.body)
    }
}

fn next<T: DeserializeOwned>(body: &mut Body) -> Result<T> {
    let mut line = Vec::new();
    loop {
        line.clear();
        body.read_until(b'\n', &mut line).map_err(|cause| Error::unreachable("the coordinator", cause))?;
        if !line.ends_with(b"\n") {
            return Err(Error::unreachable("the coordinator", "its stream has ended"));
        }
        // An event is one `data:` line. The rest are pings, and the blank lines between events.
        if let Some(data) = line.strip_prefix(b"data:") {
            return Ok(serde_json::from_slice(data)?);
        }
    }
}
