//! OpenCode's transcript is a SQLite database. So each of its records is a string of SQL, which `sqlite3` runs.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{json, Value};

use crate::formats::Records;

pub const SCHEMA: &str = "PRAGMA journal_mode = WAL;
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
    CREATE TABLE part (message_id TEXT, data TEXT);";

/// Writes one session's rows.
pub struct Rows<'a>(pub &'a str);

impl Rows<'_> {
    pub fn received(&self, text: &str) -> Records {
        vec![
            ("a prompt", self.answered(self.prompt(text))),
            ("a tool's output", self.answered(self.tool(json!({"status": "completed", "output": text})))),
            ("a tool's error", self.answered(self.tool(json!({"status": "error", "error": text})))),
        ]
    }

    pub fn assistant_prose(&self, text: &str) -> Value {
        self.answered(self.message(json!({"role": "assistant"}), json!({"type": "text", "text": text})))
    }

    pub fn tool_arguments(&self, text: &str) -> Value {
        self.answered(self.tool(json!({"status": "completed", "input": {"command": text}, "output": "Done"})))
    }

    /// Those that a later answer would turn into evidence come last.
    pub fn never_received(&self, text: &str) -> Records {
        let (user, assistant) = (json!({"role": "user"}), json!({"role": "assistant"}));
        let ignored = self.message(user, json!({"type": "text", "text": text, "ignored": true}));
        let cut = self.tool(json!({"status": "completed", "output": "Cut", "metadata": {"output": text}}));
        let output = json!({"type": "tool", "state": {"status": "completed", "output": text}});
        let failed = self.message(json!({"role": "assistant", "error": {"name": "APIError"}}), output);
        let summary = self.answer(json!({"role": "assistant", "summary": true}));
        vec![
            ("a part that is kept from the model", self.answered(ignored)),
            ("output before it was cut", self.answered(cut)),
            ("output in a step that failed", self.answered(failed)),
            ("a prompt that only a summary followed", json!(self.prompt(text) + &summary)),
            ("a prompt that was only stored", json!(self.prompt(text))),
            ("a prompt whose answer never began", json!(self.message(assistant, json!({"type": "patch"})))),
        ]
    }

    fn prompt(&self, text: &str) -> String {
        self.message(json!({"role": "user"}), json!({"type": "text", "text": text}))
    }

    fn tool(&self, state: Value) -> String {
        self.message(json!({"role": "assistant"}), json!({"type": "tool", "state": state}))
    }

    fn answered(&self, rows: String) -> Value {
        json!(rows + &self.answer(json!({"role": "assistant"})))
    }

    fn answer(&self, message: Value) -> String {
        self.message(message, json!({"type": "step-start"}))
            + "UPDATE message SET data = json_set(data, '$.parentID', (
                   SELECT id FROM message WHERE json_extract(data, '$.role') = 'user' ORDER BY rowid DESC))
               WHERE rowid = (SELECT max(rowid) FROM message);"
    }

    fn message(&self, message: Value, part: Value) -> String {
        let [session, message, part] =
            [self.0.to_owned(), message.to_string(), part.to_string()].map(|text| text.replace('\'', "''"));
        format!(
            "INSERT INTO message SELECT hex(randomblob(8)), '{session}', count(*) + 1, '{message}' FROM message;
             INSERT INTO part SELECT id, '{part}' FROM message ORDER BY rowid DESC LIMIT 1;"
        )
    }
}

/// A transaction that has been written, and is not committed yet.
pub struct Transaction(Child);

impl Transaction {
    pub fn begin(path: &Path, sql: &str) -> io::Result<Self> {
        let mut child = sqlite3(path, &format!("BEGIN; {sql} SELECT 'written';\n"))?;
        BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut String::new())?;
        Ok(Self(child))
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.0.stdin.as_mut().expect("it is piped").write_all(b"COMMIT;\n")?;
        finish(self.0)
    }
}

pub fn run(path: &Path, sql: &str) -> io::Result<()> {
    finish(sqlite3(path, sql)?)
}

fn sqlite3(path: &Path, sql: &str) -> io::Result<Child> {
    let mut child = Command::new("sqlite3")
        .args(["-bail", "-init", "/dev/null", "-cmd", ".timeout 5000"])
        .arg(path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| io::Error::new(error.kind(), format!("this format needs the sqlite3 command: {error}")))?;
    child.stdin.as_mut().expect("it is piped").write_all(sql.as_bytes())?;
    Ok(child)
}

fn finish(child: Child) -> io::Result<()> {
    let is_done = child.wait_with_output()?.status.success();
    is_done.then_some(()).ok_or_else(|| io::Error::new(io::ErrorKind::Other, "sqlite3 failed"))
}
