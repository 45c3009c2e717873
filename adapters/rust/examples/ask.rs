//! A host with no daemon, over HTTP alone: claims a key, asks a question under it, and prints the answer.
//!
//! ```sh
//! ROGER_WILCO_CONFIG=its-own-host.json cargo run --example ask -- WORKSPACE KEY TO QUESTION
//! ```

use std::error::Error;

use roger_wilco::wire::{BoardQuery, ClaimRequest, Evidence, Registration, Release, Report, SendMessage};
use roger_wilco::{Config, Envelope, MessageId};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [workspace, key, to, question] =
        <[String; 4]>::try_from(arguments).map_err(|_| "Usage: ask WORKSPACE KEY TO QUESTION")?;
    let host = Config::find()?.coordinator()?;
    let id = format!("ask-{}", MessageId::mint().short());
    host.call(&Registration::new(&id, workspace))?;
    let session = host.as_session(&id);

    session.call(&ClaimRequest { ttl: Some(600.0), ..ClaimRequest::new(&key) })?;
    for claim in session.call(&BoardQuery::default())?.claims {
        eprintln!("{} holds {}", claim.owner, claim.key);
    }
    let sent = session.call(&SendMessage::new(to, question))?;

    let mut stream = host.stream(true)?;
    loop {
        for delivery in stream.event()?.deliveries.iter().filter(|delivery| delivery.session == id) {
            println!("{}", delivery.envelope);
            // It has no transcript, so its word is all the evidence that there is, and `status` says so.
            let outcomes = vec![delivery.delivered(Evidence::Token)];
            host.call(&Report { receipts: vec![delivery.receipt()], outcomes, ..Report::default() })?;
            if delivery.envelope.parse::<Envelope>()?.re.as_ref() == Some(&sent.id) {
                session.call(&Release::new(key))?;
                return Ok(());
            }
        }
    }
}
