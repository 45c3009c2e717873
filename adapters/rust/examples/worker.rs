//! An agent on the host's socket. Each task's body is a key: it claims that, and answers with what came of it.
//!
//! ```sh
//! cargo run --example worker -- ALIAS /absolute/transcript.jsonl
//! roger send ALIAS --task --wait deploy
//! ```

use std::convert::Infallible;
use std::error::Error;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::time::Duration;

use roger_wilco::wire::{ClaimRequest, Content, Hello, Listen, Move, Receive, Reply, Transcript};
use roger_wilco::{Config, Daemon, Envelope};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [alias, path] = <[String; 2]>::try_from(arguments).map_err(|_| "Usage: worker ALIAS TRANSCRIPT")?;
    let mut transcript = OpenOptions::new().create(true).append(true).open(&path)?;
    let hello = Hello {
        transcript: Some(Transcript { format: "plain".into(), path: path.into() }),
        cwd: Some(std::env::current_dir()?),
        alias: Some(alias.clone()),
        ..Hello::agent(format!("worker-{alias}"))
    };
    let mut daemon = Daemon::connect(Config::find()?.socket()?, hello)?;
    loop {
        let error = serve(&mut daemon, &mut transcript).unwrap_err();
        if !matches!(error.downcast_ref::<roger_wilco::Error>(), Some(error) if error.is_transient()) {
            return Err(error);
        }
        eprintln!("{error}");
        std::thread::sleep(Duration::from_secs(1));
    }
}

fn serve(daemon: &mut Daemon, transcript: &mut File) -> Result<Infallible, Box<dyn Error>> {
    daemon.call(&Listen::default())?;
    loop {
        let mail = daemon.call(&Receive::default())?;
        for offer in &mail.offers {
            let envelope: Envelope = offer.line.parse()?;
            if envelope.task.is_some() {
                answer(daemon, &envelope)?;
            }
            // The daemon finds it there, and only then is it delivered. Until then, a crash brings it again.
            let record = json!({"session": daemon.address().session, "role": "user", "text": offer.line});
            transcript.write_all(format!("{record}\n").as_bytes())?;
        }
        if mail.offers.is_empty() {
            daemon.notification(Duration::MAX)?;
        }
    }
}

fn answer(daemon: &mut Daemon, task: &Envelope) -> roger_wilco::Result<()> {
    let (r#move, body) = match daemon.call(&ClaimRequest::new(&task.body)) {
        Ok(claimed) => (Move::Result, format!("Claimed, with the fence {}", claimed.claims[0].fence)),
        Err(error) if error.is_transient() => return Err(error),
        Err(refusal) => (Move::Nack, refusal.to_string()),
    };
    // With a key, a task that comes again is not answered twice.
    let content = Content { key: Some(task.id.to_string()), ..Content::new(body) };
    match daemon.call(&Reply { r#move: Some(r#move), ..Reply::new(&task.id, content) }) {
        Err(error) if error.is_transient() => return Err(error),
        Err(refusal) => eprintln!("{refusal}"), // such as for a task that was cancelled meanwhile
        Ok(_) => {}
    }
    Ok(())
}
