//! The main operations, against a real fleet.
//!
//! `DAEMON_CONFIG` names the config of a host whose daemon runs, and `BARE_CONFIG` that of a host that has none.
//! `TOKEN` is a token of that fleet.

use std::time::Duration;

use roger_wilco::wire::*;
use roger_wilco::{entities, Attachment, Code, Config, Coordinator, Daemon, Envelope, Error, Part, PROTOCOL};
use serde_json::json;

const WAIT_SECONDS: f64 = 30.0;

fn config(variable: &str) -> Config {
    Config::read(std::env::var_os(variable).expect(variable)).unwrap()
}

fn connect(hello: Hello) -> roger_wilco::Result<Daemon> {
    Daemon::connect(config("DAEMON_CONFIG").socket()?, hello)
}

fn agent(alias: &str) -> Daemon {
    connect(Hello { alias: Some(alias.into()), workspace: Some("app".into()), ..Hello::agent(alias) }).unwrap()
}

fn bare(alias: &str) -> Coordinator {
    let host = config("BARE_CONFIG").coordinator().unwrap();
    host.call(&Registration { alias: Some(alias.into()), ..Registration::new(alias, "app") }).unwrap();
    host.as_session(alias)
}

fn code<T: std::fmt::Debug>(outcome: roger_wilco::Result<T>) -> Code {
    outcome.unwrap_err().code().unwrap().clone()
}

#[test]
fn a_task_is_leased_acknowledged_and_answered() {
    let (asker, mut owner) = (bare("asker"), agent("owner"));
    let send =
        SendMessage::new("owner", Content { data: Some(json!({"z": null, "a": "<"})), ..Content::task("Do it") });
    let id = asker.call(&send).unwrap().id;
    assert!(asker.call(&send).unwrap().repeat);

    let lease = owner.call(&Fetch { wait: Some(WAIT_SECONDS), limit: None }).unwrap().messages.remove(0);
    let envelope: Envelope = lease.envelope.parse().unwrap();
    assert_eq!((&envelope.data, envelope.to_line()), (&send.content.data, lease.envelope));
    let ack = Ack { claim_tokens: vec![lease.claim_token] };
    assert_eq!(owner.call(&ack).unwrap().acked.len(), 1);
    assert_eq!(owner.call(&ack).unwrap().rejected[0].reason, Rejection::AlreadyAcknowledged);
    assert_eq!(owner.call(&Read { id: id.short().into() }).unwrap().fields.body, "Do it");
    assert_eq!(owner.call(&InboxQuery::default()).unwrap().messages[0].fields.id, id);

    owner.call(&Reply::result(&id, "Done")).unwrap();
    let status = asker.call(&Wait::new(&id, WAIT_SECONDS)).unwrap().messages.remove(0);
    assert_eq!((status.task.unwrap().state, status.answer.unwrap().fields.body), (TaskState::Done, "Done".into()));
    assert_eq!(code(asker.call(&Cancel { id, reason: None })), Code::IllegalMove);
}

#[test]
fn an_attachment_is_read_through_the_daemon_and_over_http() {
    let (mut sender, onlooker) = (agent("attacher"), bare("downloader"));
    let file = tempfile::Builder::new().suffix(" é&+.bin").tempfile().unwrap();
    let bytes: Vec<u8> = (0..=255).cycle().take(1_500_000).collect();
    std::fs::write(file.path(), &bytes).unwrap();
    let content = Content { attach: Some(vec![file.path().into()]), ..Content::new("See this") };
    let id = sender.call(&SendMessage::new("downloader", content)).unwrap().id;

    let attachment = onlooker.call(&Read { id: id.short().into() }).unwrap().fields.attachments.unwrap().remove(0);
    let mut downloaded = Vec::new();
    onlooker.download(&id, &attachment, &mut downloaded).unwrap();
    assert!(downloaded == bytes);
    let other = Attachment { sha256: "0".repeat(64), ..attachment.clone() };
    assert!(onlooker.download(&id, &other, std::io::sink()).is_err());
    let copy = sender.call(&AttachmentQuery { id, name: attachment.name, timeout: None }).unwrap().path.unwrap();
    assert!(std::fs::read(copy).unwrap() == bytes);
}

#[test]
fn a_host_and_a_token_upload_what_they_attach() {
    let (host, mut reader) = (bare("uploader"), agent("collector"));
    let token = Config { credential: std::env::var("TOKEN").ok(), ..config("BARE_CONFIG") }.coordinator().unwrap();
    let send = |client: &Coordinator, text: &str| {
        let attachments = Some(vec![client.upload("log", text.as_bytes()).unwrap()]);
        SendMessage::new("collector@app", Content { attachments, ..Content::new("See this") })
    };
    let by_host = host.call(&send(&host, "by host")).unwrap().id;
    let by_token = token.call(&TokenSend(send(&token, "by token"))).unwrap().id;
    for (id, text) in [(by_host, "by host"), (by_token, "by token")] {
        let copy = reader.call(&AttachmentQuery { id, name: "log".into(), timeout: None }).unwrap().path.unwrap();
        assert_eq!(std::fs::read_to_string(copy).unwrap(), text);
    }
}

#[test]
fn a_queue_gives_out_a_job_with_the_result_that_it_waited_for() {
    let (lead, mut member) = (bare("lead"), agent("member"));
    let job = |body: &str, after| lead.call(&SendMessage { after, ..SendMessage::new("+build", body) }).unwrap().id;
    assert_eq!(member.call(&JoinQueue { queue: "build".into() }).unwrap().members, ["member@app"]);
    let first = job("Compile", None);
    let second = job("Link", Some(vec![first.clone()]));
    let tasks = lead.call(&TaskQuery::default()).unwrap().tasks;
    assert_eq!(tasks.iter().find(|task| task.id == second).unwrap().state, TaskState::Waiting);

    let mut next = |result| {
        let lease = member.call(&Fetch { wait: Some(WAIT_SECONDS), limit: None }).unwrap().messages.remove(0);
        let envelope: Envelope = lease.envelope.parse().unwrap();
        assert_eq!(envelope.to_line(), lease.envelope);
        member.call(&Reply { r#move: Some(result), ..Reply::new(&envelope.id, "Compiled") }).unwrap();
        envelope
    };
    assert_eq!(next(Move::Result).task.unwrap().queue.unwrap(), "+build@app");
    assert_eq!(next(Move::Ack).handover.unwrap().after.unwrap()[0].result, "Compiled");

    member.call(&LeaveQueue { queue: "build".into() }).unwrap();
    assert_eq!(lead.call(&QueuesQuery {}).unwrap().queues[0].waiting, 1);
    let status = lead.call(&Reassign { id: second, to: "member".into(), reason: None }).unwrap();
    assert_eq!(status.id, lead.call(&Check {}).unwrap().waiting_for[0].id);
}

#[test]
fn a_post_is_in_its_rooms_history_and_is_found_by_its_words() {
    let (mut poster, reader) = (agent("poster"), bare("lurker"));
    poster.call(&CreateRoom(RoomChange { room: "deck".into(), ..RoomChange::default() })).unwrap();
    reader.call(&JoinRoom { room: "deck".into() }).unwrap();
    assert_eq!(reader.call(&MembersQuery { room: "deck".into() }).unwrap().room.member_count, 2);
    let id = poster.call(&SendMessage::new("#deck", "The marmalade is ready")).unwrap().id;
    let reacted = reader.call(&React { id: id.clone(), emoji: Some("🎉".into()), remove: None }).unwrap();

    let history = reader.call(&HistoryQuery { room: "deck".into(), ..HistoryQuery::default() }).unwrap();
    assert_eq!(history.page.messages[0].reactions, Some(reacted.reactions));
    assert_eq!(reader.call(&Search { words: "marmalade".into(), ..Search::default() }).unwrap().messages[0].id, id);
}

#[test]
fn a_long_message_comes_in_parts_until_the_transcript_has_them() {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    let transcript = Some(Transcript { format: "plain".into(), path: file.path().into() });
    let mut reader = connect(Hello { transcript, ..Hello::agent("reader") }).unwrap();
    reader.call(&Listen::default()).unwrap();
    let body = "é<".repeat(500);
    let id = agent("writer").call(&SendMessage::new(reader.address().address.as_ref().unwrap(), &body)).unwrap().id;
    assert_eq!(reader.notification(Duration::from_secs_f64(WAIT_SECONDS)).unwrap().unwrap().ids, [id]);

    let mut parts = Vec::new();
    while reader.call(&Verify {}).unwrap().count > 0 {
        let offer = reader.call(&Receive { budget: Some(1000), ..Receive::default() }).unwrap().offers.remove(0);
        let record = json!({"session": "reader", "role": "tool", "text": offer.line});
        std::io::Write::write_all(&mut file.as_file(), format!("{record}\n").as_bytes()).unwrap();
        parts.push(offer.line.parse().unwrap());
    }
    assert_eq!(Part::join(&parts).unwrap().parse::<Envelope>().unwrap().body, body);
}

#[test]
fn the_stream_brings_deliveries_and_directives_until_they_are_reported() {
    let (host, mut sender) = (bare("streamed"), agent("sender"));
    let mut stream = host.stream(false).unwrap();
    assert_eq!(stream.host, host.call(&AboutQuery {}).unwrap().host);
    let mut next = |wanted: fn(&Event) -> bool| loop {
        let mut event = stream.event().unwrap();
        event.deliveries.retain(|delivery| delivery.session == "streamed");
        if wanted(&event) {
            return event;
        }
    };
    let id = sender.call(&SendMessage::new("streamed", "Never mind")).unwrap().id;
    let delivery = next(|event| !event.deliveries.is_empty()).deliveries.remove(0);
    host.call(&Report { receipts: vec![delivery.receipt()], ..Report::default() }).unwrap();
    assert_eq!(sender.call(&StatusQuery { id: id.clone() }).unwrap().state, State::Received);

    assert_eq!(sender.call(&Cancel { id: id.clone(), reason: None }).unwrap().state, State::Cancelled);
    let directive = next(|event| !event.directives.is_empty()).directives.remove(0);
    assert_eq!((directive.kind, directive.id), (DirectiveKind::Recall, Some(id)));
    host.call(&Report { directives: vec![directive.number], ..Report::default() }).unwrap();

    let live = ["streamed", "stranger"].map(|session| Beat { session: session.into(), activity: None }).into();
    assert_eq!(host.call(&Heartbeat { live, ..Heartbeat::default() }).unwrap().unknown, ["stranger"]);
}

#[test]
fn a_claim_has_one_holder_and_its_entities_have_the_ids_that_the_crate_works_out() {
    let (mut holder, rival) = (agent("holder"), bare("rival"));
    let first = holder.call(&ClaimRequest::new("path:src/**")).unwrap().claims.remove(0);
    match rival.call(&ClaimRequest::new("path:src/lib.rs")) {
        Err(Error::Problem(problem)) => assert_eq!(problem.detail("holder"), Some(&json!(first.owner))),
        other => panic!("{other:?}"),
    }
    let paths = vec!["src/lib.rs".into(), "README.md".into()];
    assert_eq!(rival.call(&PathCheck { paths }).unwrap().conflicts.len(), 1);
    assert_eq!(holder.call(&Release::new(&first.key)).unwrap().released, [first.key]);
    assert!(rival.call(&ClaimRequest::new("path:src/lib.rs")).unwrap().claims[0].fence > first.fence);

    let entity = rival.call(&ClaimRequest::new("[[Café Straße]]")).unwrap().entities.remove(0);
    assert_eq!(entity.id, entities::id(&rival.call(&AboutQuery {}).unwrap().namespace, "CAFÉ STRASSE"));
}

#[test]
fn a_session_names_itself_shows_on_the_board_and_leaves() {
    let (mut daemon, onlooker) = (agent("unnamed"), bare("onlooker"));
    daemon.call(&IdentityChange { alias: Some("Named".into()), ..IdentityChange::default() }).unwrap();
    assert_eq!(daemon.call(&WhoAmI {}).unwrap().former_aliases, ["unnamed"]);
    assert_eq!(daemon.call(&AddressQuery {}).unwrap().alias.unwrap(), "named");
    let found = onlooker.call(&Find { who: "named".into(), wait: None }).unwrap();
    assert!(daemon.call(&BoardQuery::default()).unwrap().sessions.iter().any(|seen| seen.address == found.address));
    daemon.call(&ActivityChange { activity: Activity::Working }).unwrap();
    daemon.call(&Leave {}).unwrap();
    assert!(daemon.call(&HealthQuery {}).unwrap().online);
}

#[test]
fn refusals_have_their_codes_and_the_connection_goes_on() {
    let mut daemon = agent("clumsy");
    assert_eq!(code(daemon.call(&SendMessage::new("clumsy", "x".repeat(2 << 20)))), Code::OversizedContent);
    assert_eq!(code(daemon.call(&SendMessage::new("nobody", "Hi"))), Code::UnknownRecipient);
    assert_eq!(code(daemon.call(&Receive { wait: Some(-1.0), ..Receive::default() })), Code::ValidationFailed);
    assert_eq!(code(bare("known").as_session("unknown").call(&WhoAmI {})), Code::UnknownSession);
    assert_eq!(code(bare("known").as_session("a\nb").call(&WhoAmI {})), Code::ValidationFailed);
    let revoked = Config { credential: Some("rw_wrong".into()), ..config("BARE_CONFIG") }.coordinator().unwrap();
    assert_eq!(code(revoked.stream(false).map(drop)), Code::Unauthorized);
}

#[test]
fn a_client_that_needs_a_newer_daemon_is_told_so() {
    let newer = Some(PROTOCOL + 1);
    match connect(Hello { protocol: newer, oldest_protocol: newer, ..Hello::default() }) {
        Err(Error::Problem(problem)) => {
            assert_eq!((&problem.code, problem.detail("upgrade")), (&Code::VersionMismatch, Some(&json!("daemon"))));
        }
        other => panic!("{other:?}"),
    }
}
