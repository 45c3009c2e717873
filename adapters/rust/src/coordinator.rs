//! The coordinator's HTTP API.

use std::io::{Read, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use native_tls::{Certificate, TlsConnector};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::operations::TIMEOUT;
use crate::wire::{NewAttachment, Uploaded};
use crate::{wire, Attachment, Error, MessageId, OverHttp, Problem, Result, Stream, PROTOCOL};

/// Three of the stream's pings.
const SILENCE: Duration = Duration::from_secs(45);

/// A host's client of its coordinator. Clones share their connections.
///
/// With no daemon in between, nothing is queued or registered for you: see "Being a host" in the contract.
///
/// ```no_run
/// use roger_wilco::wire::{Registration, SendMessage};
///
/// let host = roger_wilco::Config::find()?.coordinator()?;
/// host.call(&Registration::new("nightly-1", "web-app"))?;
/// host.as_session("nightly-1").call(&SendMessage::new("reviewer", "The build is green"))?;
/// # Ok::<(), roger_wilco::Error>(())
/// ```
#[derive(Clone)]
pub struct Coordinator {
    agent: ureq::Agent,
    url: String,
    authorization: String,
    session: Option<String>,
}

impl Coordinator {
    /// With `authority`, trusts the certificates in that PEM in place of the system's.
    pub fn new(url: &str, credential: &str, authority: Option<&[u8]>) -> Result<Self> {
        let tls = connector(authority).map_err(|cause| Error::Config(format!("Cannot use the CA: {cause}")))?;
        let agent = ureq::builder().tls_connector(Arc::new(tls)).redirects(0);
        let agent = agent.timeout_connect(TIMEOUT).timeout_read(SILENCE).timeout_write(TIMEOUT).build();
        let parsed = agent.get(url).request_url().map_err(|cause| Error::Config(format!("{url}: {cause}")))?;
        if !(parsed.scheme() == "https" || (parsed.scheme() == "http" && is_loopback(parsed.host()))) {
            return Err(Error::Config(format!("{url} would show the credential to the network. Use https.")));
        }
        // Refused here, because ureq's own complaint would quote it.
        if !is_plain(credential) {
            return Err(Error::Config("The credential has a space or a strange character in it.".into()));
        }
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self { agent, url, authorization: format!("Bearer {credential}"), session: None })
    }

    /// A client that acts for a session, by its ID, which this host has registered.
    pub fn as_session(&self, session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), ..self.clone() }
    }

    /// Makes the request, and waits for its answer.
    pub fn call<O: OverHttp>(&self, request: &O) -> Result<O::Answer> {
        let body = wire::encode(request).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let post = self.request("POST", O::NAME).set("Content-Type", "application/json");
        let response = self.accepted(post.timeout(TIMEOUT + request.blocks_for()).send_string(&body.to_string()))?;
        let answer = self.json(response)?.ok_or_else(|| self.unreachable("its answer is not JSON"))?;
        Ok(serde_json::from_value(answer)?)
    }

    /// Opens the host's stream: after each inbox's cursor, or with `replay`, at the oldest unsettled delivery.
    ///
    /// It takes no ticket, so it disturbs no daemon.
    pub fn stream(&self, replay: bool) -> Result<Stream> {
        let request = self.request("GET", if replay { "stream?replay=true" } else { "stream" });
        Stream::open(self.accepted(request.call())?.into_reader())
    }

    /// Streams a file to the coordinator. A send within a day may then name it in `attachments`.
    pub fn upload(&self, name: impl Into<String>, source: impl Read) -> Result<NewAttachment> {
        let route = if self.authorization.starts_with("Bearer rwt_") { "token/attachments" } else { "attachments" };
        let response = self.accepted(self.request("PUT", route).send(source))?;
        let answer = self.json(response)?.ok_or_else(|| self.unreachable("its answer is not JSON"))?;
        let Uploaded { size, sha256 } = serde_json::from_value(answer)?;
        Ok(NewAttachment { name: name.into(), size, sha256 })
    }

    /// Streams a message's file into `target`, and checks its size and hash. After an error, discard what was written.
    pub fn download(&self, message: &MessageId, file: &Attachment, mut target: impl Write) -> Result<()> {
        let request = self.request("GET", "attachments").query("id", &message.to_string()).query("name", &file.name);
        let mut source = self.accepted(request.call())?.into_reader().take(file.size.saturating_add(1));
        let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        loop {
            let count = source.read(&mut buffer).map_err(|cause| self.unreachable(cause))?;
            if count == 0 {
                break;
            }
            hash.update(&buffer[..count]);
            target.write_all(&buffer[..count]).map_err(Error::Write)?;
        }
        if format!("{:x}", hash.finalize()) != file.sha256 {
            return Err(self.unreachable("the file arrived with other bytes than were sent"));
        }
        Ok(())
    }

    fn request(&self, method: &str, route: &str) -> ureq::Request {
        let request = self.agent.request(method, &format!("{}/v1/{route}", self.url));
        let request = request.set("Authorization", &self.authorization).set("Roger-Protocol", &PROTOCOL.to_string());
        match &self.session {
            Some(session) => request.set("Roger-Session", session),
            None => request,
        }
    }

    fn accepted(&self, outcome: Result<ureq::Response, ureq::Error>) -> Result<ureq::Response> {
        #[derive(Deserialize)]
        struct Failure {
            error: Problem,
        }

        match outcome {
            Ok(response) if response.status() == 200 => Ok(response),
            Ok(response) | Err(ureq::Error::Status(_, response)) => {
                let status = response.status();
                Err(match self.json(response)?.map(Failure::deserialize) {
                    Some(Ok(failure)) => Error::Problem(failure.error),
                    _ => self.unreachable(format_args!("something else answered, with the status {status}")),
                })
            }
            Err(cause) if cause.kind() == ureq::ErrorKind::BadHeader && !self.session.iter().all(|id| is_plain(id)) => {
                Err(Error::Invalid(format!("That is no session's ID: {cause}")))
            }
            Err(cause) => Err(self.unreachable(cause)),
        }
    }

    fn json(&self, response: ureq::Response) -> Result<Option<serde_json::Value>> {
        let mut body = Vec::new();
        response.into_reader().read_to_end(&mut body).map_err(|cause| self.unreachable(cause))?;
        Ok(serde_json::from_slice(&body).ok())
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreachable(format_args!("the coordinator at {}", self.url), cause)
    }
}

fn connector(authority: Option<&[u8]>) -> Result<TlsConnector, Box<dyn std::error::Error>> {
    let mut builder = TlsConnector::builder();
    if let Some(pem) = authority {
        builder.disable_built_in_roots(true);
        let pem = std::str::from_utf8(pem)?;
        let starts: Vec<_> = pem.match_indices("-----BEGIN CERTIFICATE-----").collect();
        if starts.is_empty() {
            return Err("its file holds no certificate".into());
        }
        for (start, _) in starts {
            builder.add_root_certificate(Certificate::from_pem(&pem.as_bytes()[start..])?);
        }
    }
    Ok(builder.build()?)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || matches!(host.trim_matches(['[', ']'].as_slice()).parse::<IpAddr>(), Ok(ip) if ip.is_loopback())
}

fn is_plain(header: &str) -> bool {
    header.bytes().all(|byte| byte.is_ascii_graphic())
}
