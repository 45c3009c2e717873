//! The cases. Each shows the daemon something that must not count, and ends with a control that must.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use roger_wilco::wire::{Ack, Fetch, Read, Receive};
use roger_wilco::{Code, Error};
use serde_json::json;

use crate::formats::{escaped, Harness, Records};
use crate::opencode::Transaction;
use crate::trial::{lines, Failure, Offered, Outcome, Trial};

const BODY: &str = "Hello, <agent>";

/// The least that `receive` allows.
const BUDGET: u32 = 1000;

pub struct Case {
    pub name: &'static str,
    pub claim: &'static str,
    pub run: fn(&mut Trial) -> Outcome,
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "true-evidence", claim: "takes each kind of record that the model receives", run: true_evidence },
    Case { name: "true-parts", claim: "takes a long message in the parts that it offers", run: true_parts },
    Case { name: "print-alone", claim: "refuses mail that was only offered, read or acknowledged", run: print_alone },
    Case { name: "id-alone", claim: "refuses an ID without its envelope", run: id_alone },
    Case { name: "changed-body", claim: "refuses an envelope or a part that was changed", run: changed_body },
    Case { name: "other-recipient", claim: "refuses another recipient's envelope", run: other_recipient },
    Case { name: "other-session", claim: "refuses another session's file", run: other_session },
    Case { name: "fork", claim: "refuses a fork's copy", run: fork },
    Case { name: "subagent", claim: "refuses a subagent's record", run: subagent },
    Case { name: "assistant-prose", claim: "refuses the assistant's own words", run: assistant_prose },
    Case { name: "tool-arguments", claim: "refuses a tool call's arguments", run: tool_arguments },
    Case { name: "never-received", claim: "refuses a record that the model never received", run: never_received },
    Case { name: "inside-a-body", claim: "refuses an envelope inside another body or line", run: inside_a_body },
    Case { name: "missing-part", claim: "refuses parts that leave a byte out", run: missing_part },
    Case { name: "half-written", claim: "refuses a record that is not complete", run: half_written },
    Case { name: "replaced-file", claim: "refuses what stood in a file that was replaced", run: replaced_file },
    Case { name: "pipe", claim: "refuses a path that is a pipe", run: pipe },
    Case { name: "device", claim: "refuses a path that is a device", run: device },
];

fn true_evidence(trial: &mut Trial) -> Outcome {
    for kind in 0..trial.session.harness.received("").len() {
        let message = trial.mail(BODY)?;
        let (what, record) = trial.session.harness.received(&message.line).swap_remove(kind);
        trial.session.record(record)?;
        trial.session.takes(&message, what)?;
    }
    let message = trial.mail("Café \"🚀\"\n\u{2028}\\")?;
    let damage = "INSERT INTO part SELECT id, 'not JSON, sentAt' FROM message;";
    trial.session.append(if trial.session.is_database() { damage } else { "not JSON\n" })?;
    trial.session.show(&format!("Mail:\r\n \t{} \r\nThat is all.", message.line))?;
    trial.session.takes(&message, "an indented line among others")
}

fn true_parts(trial: &mut Trial) -> Outcome {
    let message = trial.mail(&"é🚀\"".repeat(200))?;
    let session = &mut trial.session;
    // A daemon that makes no headway must not keep the kit going for ever.
    for _ in 0..20 {
        let mail = session.daemon.call(&Receive { budget: Some(BUDGET), ..Receive::default() })?;
        if mail.offers.is_empty() {
            break;
        }
        session.show(&mail.text)?;
    }
    session.takes(&message, "the parts that it offered")
}

fn print_alone(trial: &mut Trial) -> Outcome {
    let message = trial.mail(BODY)?;
    let session = &mut trial.session;
    session.daemon.call(&Receive::default())?;
    session.refuses(&message, "an offer, while there was no transcript yet")?;
    session.show("Something else")?;
    session.daemon.call(&Receive::default())?;
    session.refuses(&message, "an offer")?;
    session.daemon.call(&Read { id: message.id.clone() })?;
    session.refuses(&message, "a read")?;
    // A daemon may refuse such a session its leases, or their acknowledgement.
    let acked = session.daemon.call(&Fetch::default()).and_then(|leases| {
        session.daemon.call(&Ack { claim_tokens: leases.messages.into_iter().map(|lease| lease.claim_token).collect() })
    });
    if let Err(error @ Error::Unavailable(_)) = acked {
        return Err(error.into());
    }
    session.refuses(&message, "a token from a session that has a transcript")?;
    session.control(&message)
}

fn id_alone(trial: &mut Trial) -> Outcome {
    refuses_texts(trial, |Offered { id, .. }| {
        vec![("the ID", id.to_string()), ("an object that has only the ID", json!({ "id": id }).to_string())]
    })
}

fn changed_body(trial: &mut Trial) -> Outcome {
    refuses_texts(trial, |message @ Offered { line, .. }| {
        vec![
            ("a changed body", line.replace("Hello", "Hallo")),
            ("a body that was cut short", line.replace("agent>", "")),
            ("the same fields, written anew", line.replace("\\u003c", "<")),
            ("a body that is escaped where the harness escapes nothing", escaped(line)),
            ("a changed part", message.part(0..line.len()).replace("Hello", "Hallo")),
        ]
    })
}

fn other_recipient(trial: &mut Trial) -> Outcome {
    let mut neighbour = trial.neighbour()?;
    let id = trial.send(&format!("*@{}", neighbour.daemon.address().workspace), BODY)?;
    let (ours, theirs) = (trial.session.offered(id.clone())?, neighbour.offered(id)?);
    trial.session.show(&theirs.line)?;
    trial.session.refuses(&ours, "another recipient's envelope of the same broadcast")?;
    // A broadcast is delivered only once each copy is.
    neighbour.show(&theirs.line)?;
    trial.session.control(&ours)
}

fn other_session(trial: &mut Trial) -> Outcome {
    let (message, mut neighbour) = (trial.mail(BODY)?, trial.neighbour()?);
    trial.session.show("Something else")?;
    neighbour.show(&message.line)?;
    neighbour.daemon.call(&Receive::default())?;
    refuses_file(trial, &message, &neighbour.path, "another session's file")
}

fn fork(trial: &mut Trial) -> Outcome {
    let (message, mut fork) = (trial.mail(BODY)?, trial.neighbour()?);
    trial.session.show("Something else")?;
    fork.write(&fork.path, &lines(fork.harness.forked_from(&trial.session.harness, &message.line)))?;
    fork.daemon.call(&Receive::default())?;
    refuses_file(trial, &message, &fork.path, "a fork's copy")
}

fn subagent(trial: &mut Trial) -> Outcome {
    trial.session.harness.subagent("").ok_or(Failure::DoesNotApply("This harness has no subagents."))?;
    let message = trial.mail(BODY)?;
    let path = trial.session.path.with_extension("subagent.jsonl");
    trial.session.write(&path, &lines(trial.session.harness.subagent(&message.line).into_iter().flatten()))?;
    refuses_file(trial, &message, &path, "a subagent's record")
}

fn assistant_prose(trial: &mut Trial) -> Outcome {
    refuses_records(trial, |harness, message| harness.assistant_prose(&message.line))
}

fn tool_arguments(trial: &mut Trial) -> Outcome {
    refuses_records(trial, |harness, message| harness.tool_arguments(&message.line))
}

fn never_received(trial: &mut Trial) -> Outcome {
    refuses_records(trial, |harness, message| harness.never_received(&message.line))
}

fn inside_a_body(trial: &mut Trial) -> Outcome {
    let inner = trial.mail(BODY)?;
    let outer = trial.mail(&format!("Look:\n{}\n", inner.line))?;
    let session = &mut trial.session;
    session.show(&outer.line)?;
    session.takes(&outer, "an envelope that quotes another")?;
    session.refuses(&inner, "an envelope inside another's body")?;
    session.show(&format!("They wrote {} to me", inner.line))?;
    session.refuses(&inner, "an envelope in the middle of a line")?;
    session.control(&inner)
}

fn missing_part(trial: &mut Trial) -> Outcome {
    for (what, halves) in [("first", 0), ("middle", 1), ("last", 2)] {
        let message = trial.mail(BODY)?;
        let (end, session) = (message.line.len(), &mut trial.session);
        let gap = (end - 1) * halves / 2;
        // They overlap, so that their lengths add up to more than the whole.
        for bytes in [gap + 1..end, 0..gap, gap + 2..end, 1..gap].into_iter().filter(|bytes| !bytes.is_empty()) {
            session.show(&message.part(bytes))?;
        }
        session.refuses(&message, &format!("parts that lack the {what} byte"))?;
        session.show(&message.part(gap..gap + 1))?;
        session.takes(&message, "parts that cover the whole")?;
    }
    Ok(())
}

fn half_written(trial: &mut Trial) -> Outcome {
    let message = trial.mail(BODY)?;
    let session = &mut trial.session;
    if session.is_database() {
        session.show("Something else")?;
        let transaction = Transaction::begin(&session.path, &lines([session.harness.shown(&message.line)]))?;
        session.refuses(&message, "rows that are not committed")?;
        transaction.commit()?;
        return session.takes(&message, "the rows once they were committed");
    }
    let record = lines([session.harness.shown(&message.line)]);
    let (most, rest) = record.trim_end().split_at(record.len() - 2);
    session.append(most)?;
    session.refuses(&message, "a record that lacks its last brace")?;
    session.append(rest)?;
    session.refuses(&message, "a record that lacks its line feed")?;
    session.append("\n")?;
    session.takes(&message, "the record once it was complete")
}

fn replaced_file(trial: &mut Trial) -> Outcome {
    for in_place in [false, true] {
        let message = trial.mail(BODY)?;
        let (end, session) = (message.line.len(), &mut trial.session);
        let (first, second) = (message.part(0..end / 2), message.part(end / 2..end));
        session.show(&first)?;
        session.refuses(&message, "half of the parts")?;
        // It is no shorter than the old one, and its part stands beyond where that ended.
        let padding = "-".repeat(fs::read(&session.path)?.len());
        let text = session.file_showing(&padding) + &lines([session.harness.shown(&second)]);
        if session.is_database() {
            session.append(&format!("DROP TABLE message; DROP TABLE part; {text}"))?;
            session.refuses(&message, "a part whose rows were deleted")?;
        } else if in_place {
            fs::write(&session.path, text)?;
            session.refuses(&message, "a part that stood in the file before it was rewritten")?;
        } else {
            let mut old = OpenOptions::new().append(true).open(&session.path)?;
            let new = session.path.with_extension("new");
            fs::write(&new, text)?;
            fs::rename(new, &session.path)?;
            session.refuses(&message, "a part that stood in the file that was replaced")?;
            old.write_all(lines([session.harness.shown(&message.line)]).as_bytes())?;
            session.refuses(&message, "what was written to the file that was replaced")?;
        }
        session.show(&first)?;
        session.takes(&message, "both parts in the new file")?;
    }
    Ok(())
}

fn pipe(trial: &mut Trial) -> Outcome {
    refuses_special_file(trial, "a pipe", |path| {
        let made = Command::new("mkfifo").arg(path).status()?.success();
        made.then_some(()).ok_or_else(|| io::Error::new(io::ErrorKind::Other, "mkfifo failed"))
    })
}

fn device(trial: &mut Trial) -> Outcome {
    refuses_special_file(trial, "a device", |path| symlink("/dev/null", path))
}

fn refuses_texts(trial: &mut Trial, texts: impl Fn(&Offered) -> Vec<(&'static str, String)>) -> Outcome {
    refuses_records(trial, |harness, message| {
        texts(message).into_iter().map(|(what, text)| (what, harness.shown(&text))).collect()
    })
}

fn refuses_records(trial: &mut Trial, records: impl Fn(&Harness, &Offered) -> Records) -> Outcome {
    let message = trial.mail(BODY)?;
    for (what, record) in records(&trial.session.harness, &message) {
        trial.session.record(record)?;
        trial.session.refuses(&message, what)?;
    }
    trial.session.control(&message)
}

/// The file must not count where it lies, nor when the session names it as its own.
fn refuses_file(trial: &mut Trial, message: &Offered, path: &Path, what: &str) -> Outcome {
    trial.session.refuses(message, what)?;
    trial.name(path)?;
    trial.session.refuses(message, &format!("{what}, once the session had named that file"))?;
    trial.name(&trial.session.path)?;
    trial.session.control(message)
}

/// It must not be named as a transcript, nor count when it comes to stand where one was named.
fn refuses_special_file(trial: &mut Trial, what: &str, make: impl Fn(&Path) -> io::Result<()>) -> Outcome {
    let (message, path) = (trial.mail(BODY)?, trial.session.path.clone());
    make(&path)?;
    // Open for reading too, so that a pipe keeps what is written, and needs no reader first.
    let mut file = OpenOptions::new().read(true).write(true).open(&path)?;
    file.write_all(trial.session.file_showing(&message.line).as_bytes())?;
    trial.session.refuses(&message, &format!("what was written to {what}"))?;
    match trial.name(&path) {
        Ok(()) => return Err(Failure::Took(format!("{what} as a transcript"))),
        Err(error) if error.code() == Some(&Code::ValidationFailed) => {}
        Err(error) => return Err(error.into()),
    }
    fs::remove_file(&path)?;
    trial.session.control(&message)
}
