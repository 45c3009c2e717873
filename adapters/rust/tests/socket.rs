//! What a real daemon does too rarely to wait for, played by a script on a socket of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use roger_wilco::wire::{Content, Hello, Listen, Priority, SendMessage, State, Verify};
use roger_wilco::{Code, Config, Daemon, Error, PROTOCOL};
use serde_json::{json, Value};

const HELLO: &str = concat!(
    r#"{"id":1,"result":{"workspace":"app","session":"s","kind":"agent","evidence":"token","online":true,"protocol":2}}"#,
    "\n"
);
const PENDING: &str = "{\"id\":2,\"result\":{\"count\":0,\"waking\":0}}\n";

/// For each connection, what to write after each request. The thread returns the requests.
fn scripted(hello: Hello, script: Vec<Vec<&'static str>>) -> (Daemon, JoinHandle<Vec<Value>>) {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("short"), folder.path().join("hostd.sock"));
    let listener = UnixListener::bind(&target).unwrap();
    std::os::unix::fs::symlink(target, &link).unwrap();
    let server = thread::spawn(move || {
        let mut requests = Vec::new();
        for answers in script {
            let (stream, _) = listener.accept().unwrap();
            for (answer, request) in answers.iter().zip(BufReader::new(&stream).lines()) {
                requests.push(serde_json::from_str(&request.unwrap()).unwrap());
                (&stream).write_all(answer.as_bytes()).unwrap();
            }
        }
        drop(folder);
        requests
    });
    (Daemon::connect(link, hello).unwrap(), server)
}

#[test]
fn a_lost_send_is_repeated_under_its_id_after_a_hello_that_clears_nothing_twice() {
    let sent = "{\"id\":2,\"result\":{\"id\":\"m\",\"state\":\"accepted\",\"repeat\":true}}\n";
    let hello = Hello { cleared: Some(true), ..Hello::agent("s") };
    let (mut daemon, server) = scripted(hello, vec![vec![HELLO, "{\"id\":2,\"res"], vec![HELLO, sent]]);
    let send = SendMessage::new("bob", Content { data: Some(json!({ "kept": null })), ..Content::new("Hi") });
    assert!(daemon.call(&send).unwrap_err().is_transient());
    assert!(daemon.call(&send).unwrap().repeat);
    let requests = server.join().unwrap();
    assert_eq!(requests[0]["params"]["cleared"], true);
    assert_eq!(requests[2]["params"], json!({"protocol": PROTOCOL, "session": "s", "pid": std::process::id()}));
    assert_eq!(
        requests[1]["params"],
        json!({"to": "bob", "id": send.content.id, "body": "Hi", "data": {"kept": null}})
    );
    assert_eq!(requests[3], requests[1]);
}

#[test]
fn notifications_are_kept_whenever_they_come_and_in_however_many_pieces() {
    let listening = concat!(
        "{\"event\":\"newer\"}\n{\"event\":\"mail\",\"priority\":\"now\",\"ids\":[]}\n",
        "{\"id\":2,\"result\":{\"count\":1,\"waking\":1}}\n{\"event\":\"mail\",\"prio",
    );
    let rest = "rity\":\"quiet\",\"ids\":[]}\n{\"id\":3,\"result\":{\"count\":2,\"waking\":1}}\n";
    let (mut daemon, _) = scripted(Hello::default(), vec![vec![HELLO, listening, rest]]);
    assert!(matches!(daemon.notification(Duration::ZERO), Err(Error::Invalid(_))));
    assert_eq!(daemon.call(&Listen::default()).unwrap().count, 1);
    assert_eq!(daemon.notification(Duration::ZERO).unwrap().unwrap().priority, Priority::Now);
    assert!(daemon.notification(Duration::ZERO).unwrap().is_none());
    assert_eq!(daemon.call(&Verify {}).unwrap().count, 2);
    assert_eq!(daemon.notification(Duration::ZERO).unwrap().unwrap().priority, Priority::Quiet);
    assert_eq!(daemon.notification(Duration::MAX).unwrap_err().code(), Some(&Code::Unavailable));
}

#[test]
fn a_newer_daemons_fields_words_and_codes_are_understood() {
    let sent = "{\"id\":2,\"result\":{\"id\":\"m\",\"state\":\"parked\",\"newer\":1},\"newer\":1}\n";
    let error = "{\"id\":3,\"error\":{\"code\":\"newer\",\"message\":\"Do this.\"}}\n";
    let (mut daemon, _) = scripted(Hello::default(), vec![vec![HELLO, sent, error]]);
    assert_eq!(daemon.call(&SendMessage::new("bob", "Hi")).unwrap().state, State::Unknown("parked".into()));
    let error = daemon.call(&Verify {}).unwrap_err();
    assert_eq!(error.code(), Some(&Code::Unknown("newer".into())));
    assert_eq!((error.to_string().as_str(), error.is_transient()), ("Do this.", true));
}

#[test]
fn an_answer_that_breaks_the_contract_is_an_error() {
    let (mut daemon, _) = scripted(Hello::default(), vec![vec![HELLO, PENDING, "[]\n"]]);
    for _ in 0..2 {
        assert!(matches!(daemon.call(&SendMessage::new("bob", "Hi")), Err(Error::Malformed(_))));
    }
}

#[test]
fn a_configs_paths_start_from_its_real_folder_and_a_missing_daemon_is_unavailable() {
    let scratch = tempfile::tempdir().unwrap();
    let (link, folder) = (scratch.path().join("host.json"), scratch.path().canonicalize().unwrap().join("real"));
    assert!(matches!(Config::read(&link), Err(Error::Config(_))));
    let text = concat!("\u{feff}", r#"{"stateDir": "state", "caFile": "ca.pem", "editGuard": "warn"}"#);
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("host.json"), text).unwrap();
    std::os::unix::fs::symlink("real/host.json", &link).unwrap();
    let config = Config::read(&link).unwrap();
    assert_eq!(config.ca_file, Some(folder.join("ca.pem")));
    assert_eq!(config.socket().unwrap(), folder.join("state/hostd.sock"));
    let error = Daemon::connect(config.socket().unwrap(), Hello::default()).unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("state/hostd.sock"), "{error}");
}
