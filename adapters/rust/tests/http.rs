//! The failures of HTTP, played by a server of the test's own on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use roger_wilco::wire::BoardQuery;
use roger_wilco::{Code, Coordinator, Error};

/// Answers one request with this, and closes. The thread returns the request's head.
fn answering(status: u16, body: &'static str) -> (Coordinator, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/under/", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let mut head = String::new();
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap_or("0");
        stream.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
        let answer = format!("HTTP/1.1 {status} X\r\nConnection: close\r\nLocation: /elsewhere\r\n\r\n{body}");
        stream.get_mut().write_all(answer.as_bytes()).unwrap();
        head
    });
    (Coordinator::new(&url, "rw_secret", None).unwrap(), server)
}

#[test]
fn a_refusal_has_its_code_and_details() {
    let (host, server) =
        answering(429, r#"{"error":{"code":"rate_limited","message":"Slow down.","details":{"retryAfter":1.5}}}"#);
    let error = host.as_session("s").call(&BoardQuery::default()).unwrap_err();
    assert_eq!((error.code(), error.is_transient()), (Some(&Code::RateLimited), false));
    assert!(matches!(error, Error::Problem(problem) if problem.retry_after() == Some(Duration::from_millis(1500))));
    let head = server.join().unwrap();
    for line in ["POST /under/v1/board ", "Authorization: Bearer rw_secret", "Roger-Session: s", "Roger-Protocol: 2"] {
        assert!(head.contains(line), "{head}");
    }
}

#[test]
fn a_proxys_answer_is_unavailable_and_no_redirect_is_followed() {
    for (status, words) in [(502, "status 502"), (404, "status 404"), (302, "status 302"), (200, "not JSON")] {
        let error = answering(status, "<html>").0.call(&BoardQuery::default()).unwrap_err();
        assert!(error.is_transient() && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn the_stream_passes_over_pings_and_never_gives_half_an_event() {
    let (host, server) = answering(
        200,
        "data: {\"namespace\":\"fleet\",\"host\":\"a\",\"replay\":true}\r\n\r\n: ping\n\ndata:{\"caughtUp\":true,\"newer\":1}\n\ndata: {}",
    );
    let mut stream = host.stream(true).unwrap();
    assert_eq!((stream.namespace.as_str(), stream.host.as_str(), stream.replay), ("fleet", "a", true));
    assert!(stream.event().unwrap().caught_up);
    assert!(matches!(stream.event(), Err(Error::Unavailable(_))));
    assert!(server.join().unwrap().starts_with("GET /under/v1/stream?replay=true "));
}

/// Making a client sends nothing.
#[test]
fn a_client_that_would_leak_its_credential_is_never_made() {
    for url in ["http://fleet.invalid", "http://localhost.invalid", "ftp://localhost", "localhost"] {
        assert!(matches!(Coordinator::new(url, "rw_secret", None), Err(Error::Config(_))), "{url}");
    }
    for url in ["https://fleet.invalid", "http://localhost:1", "http://[::1]:1"] {
        assert!(Coordinator::new(url, "rw_secret", None).is_ok(), "{url}");
    }
    assert!(matches!(Coordinator::new("https://fleet.invalid", "rw_secret\n", None), Err(Error::Config(_))));
    assert!(matches!(Coordinator::new("https://fleet.invalid", "rw_secret", Some(b"")), Err(Error::Config(_))));
}
