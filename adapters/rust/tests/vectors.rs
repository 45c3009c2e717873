//! The contract's test vectors. Those of evidence are a daemon's, and the kit covers their ground.

use roger_wilco::{entities, Audience, ClaimKey, Envelope, MessageId, Part, Recipient};
use serde_json::{json, Value};

fn vectors(file: &str, list: &str) -> Vec<Value> {
    let path = format!("{}/../../contract/vectors/{file}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let vectors = file[list].as_array().unwrap().clone();
    assert!(!vectors.is_empty());
    vectors
}

fn text<'a>(vector: &'a Value, key: &str) -> &'a str {
    vector[key].as_str().unwrap()
}

#[test]
fn recipients() {
    for vector in vectors("addresses", "recipients") {
        let mut read = match text(&vector, "text").parse() {
            Ok(Recipient::Address { namespace, session }) => {
                json!({"kind": "address", "namespace": namespace, "session": session})
            }
            Ok(Recipient::Alias { name, workspace }) => json!({"kind": "alias", "name": name, "workspace": workspace}),
            Ok(Recipient::Broadcast(Audience::OwnWorkspace)) => json!({"kind": "broadcast", "workspace": null}),
            Ok(Recipient::Broadcast(Audience::Workspace(name))) => json!({"kind": "broadcast", "workspace": name}),
            Ok(Recipient::Broadcast(Audience::Namespace)) => json!({"kind": "broadcast", "workspace": "*"}),
            Ok(Recipient::Room(name)) => json!({"kind": "room", "name": name}),
            Ok(Recipient::Queue { name, workspace }) => json!({"kind": "queue", "name": name, "workspace": workspace}),
            Err(error) => json!({ "error": error.code() }),
        };
        read["text"] = vector["text"].clone();
        assert_eq!(read, vector);
    }
}

#[test]
fn envelopes() {
    for vector in vectors("envelopes", "envelopes") {
        let envelope: Envelope = serde_json::from_value(vector["fields"].clone()).unwrap();
        assert_eq!(envelope.to_line(), vector["line"]);
        assert_eq!(text(&vector, "line").parse::<Envelope>().unwrap(), envelope);
    }
}

#[test]
fn parts() {
    for vector in vectors("envelopes", "parts") {
        let lines: Vec<String> = serde_json::from_value(vector["lines"].clone()).unwrap();
        let parts: Vec<Part> = lines.iter().map(|line| line.parse().unwrap()).collect();
        assert_eq!(parts.iter().map(Part::to_line).collect::<Vec<_>>(), lines);
        let shuffled: Vec<_> = parts.iter().rev().chain(&parts).cloned().collect();
        assert_eq!(Part::join(&shuffled).unwrap(), vector["envelope"]);
        for missing in 0..parts.len() {
            assert_eq!(Part::join(&[&parts[..missing], &parts[missing + 1..]].concat()), None);
        }
    }
}

#[test]
fn alternatives_of_keys() {
    for vector in vectors("globs", "alternatives") {
        let read = match ClaimKey::alternatives(text(&vector, "key")) {
            Ok(keys) => json!({"key": vector["key"], "keys": keys}),
            Err(error) => json!({"key": vector["key"], "error": error.code()}),
        };
        assert_eq!(read, vector);
    }
}

#[test]
fn normal_forms_of_keys() {
    for vector in vectors("globs", "normalForms") {
        let read = match text(&vector, "key").parse::<ClaimKey>() {
            Ok(key) => json!({"key": vector["key"], "normal": key.to_string()}),
            Err(error) => json!({"key": vector["key"], "error": error.code()}),
        };
        assert_eq!(read, vector);
    }
}

#[test]
fn overlaps_of_keys() {
    for vector in vectors("globs", "overlaps") {
        let [one, other] = ["one", "other"].map(|side| {
            let is_file = vector["files"].as_array().map_or(false, |files| files.contains(&vector[side]));
            let folding = serde_json::from_value(vector["folding"].clone()).unwrap();
            text(&vector, side).parse::<ClaimKey>().unwrap().on_disk(is_file, folding)
        });
        assert_eq!(one.conflicts_with(&other), vector["conflict"], "{vector}");
        assert_eq!(other.conflicts_with(&one), vector["conflict"], "{vector}");
    }
}

#[test]
fn references_to_entities() {
    for vector in vectors("entities", "references") {
        let found = entities::references(text(&vector, "text"));
        let found: Value = found.map(|found| json!({"label": found.label, "type": found.number})).collect();
        assert_eq!(found, vector["found"], "{vector}");
    }
}

#[test]
fn ids_of_entities() {
    for vector in vectors("entities", "ids") {
        assert_eq!(entities::canonical(text(&vector, "label")), vector["canonical"]);
        assert_eq!(entities::id(text(&vector, "namespace"), text(&vector, "label")), vector["id"]);
    }
}

#[test]
fn a_minted_id_is_a_uuid_of_version_7() {
    let (id, other) = (MessageId::mint(), MessageId::mint());
    let groups: Vec<_> = id.as_str().split('-').collect();
    assert_eq!(groups.iter().map(|group| group.len()).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
    assert!(groups[2].starts_with('7') && groups[3].starts_with(['8', '9', 'a', 'b']), "{id}");
    let minted = u128::from_str_radix(&groups[..2].concat(), 16).unwrap();
    assert!(std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() - minted < 3_600_000);
    assert_ne!(id.short(), other.short());
}
