//! Holds the types of `wire` to `contract/schemas/wire.json`, by reading samples that are made from it.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::Serialize;
use serde_json::{json, Value};

use crate::wire::{Event, Hello, Notification, Uploaded};
use crate::{Code, Operation};

const WIRE: &str = include_str!("../../../contract/schemas/wire.json");
const CONTRACT: &str = include_str!("../../../docs/contract.md");

/// The most words that any enum has.
const WORDS: usize = 12;

pub fn check<O: Operation + Debug + DeserializeOwned>(sides: &[&str])
where
    O::Answer: Debug + Serialize,
{
    let wire: Value = serde_json::from_str(WIRE).unwrap();
    let operation = &wire["x-operations"][O::NAME];
    let served = match operation["scope"].as_str().expect(O::NAME) {
        "shared" => vec!["OverSocket", "OverHttp"],
        "local" => vec!["OverSocket"],
        _ => vec!["OverHttp"],
    };
    assert_eq!(sides, served, "{}", O::NAME);
    check_fields::<O>(&wire, &operation["request"]);
    check_answer::<O::Answer>(&wire, &operation["answer"]);
}

/// Fails for an operation of the contract that is not among `names`.
pub fn check_names(names: &[&str]) {
    let wire: Value = serde_json::from_str(WIRE).unwrap();
    let operations = wire["x-operations"].as_object().unwrap().keys();
    let missing: Vec<_> = operations.filter(|name| !names.contains(&name.as_str())).collect();
    assert!(missing.is_empty(), "Add {missing:?} to src/operations.rs, with their types in src/wire.");
}

#[test]
#[should_panic(expected = "queue_join")]
fn a_missing_operation_is_named() {
    check_names(&["hello"]);
}

#[test]
fn each_error_code_of_the_contract_has_a_variant() {
    let section = CONTRACT.split("\n## ").find(|section| section.starts_with("Errors")).unwrap();
    let codes: Vec<_> = section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert!(codes.contains(&"not_found"));
    for code in codes {
        assert_ne!(Code::from(code.to_owned()), Code::Unknown(code.into()));
    }
}

#[test]
fn what_no_call_returns_agrees_too() {
    check::<Hello>(&["OverSocket"]);
    let wire: Value = serde_json::from_str(WIRE).unwrap();
    check_answer::<Event>(&wire, &wire["$defs"]["Event"]);
    check_answer::<Notification>(&wire, &wire["$defs"]["Notification"]);
    check_answer::<Uploaded>(&wire, &wire["$defs"]["Uploaded"]);
}

fn check_answer<T: Debug + Serialize + DeserializeOwned>(wire: &Value, schema: &Value) {
    check_fields::<T>(wire, schema);
    for extent in [Extent::Required, Extent::Newer] {
        read::<T>(&sample(wire, schema, extent));
    }
}

/// The type has exactly the schema's fields, and keeps each value that the schema allows.
fn check_fields<T: Debug + Serialize + DeserializeOwned>(wire: &Value, schema: &Value) {
    for word in 0..WORDS {
        let full = sample(wire, schema, Extent::Full { word });
        let kept = serde_json::to_value(read::<T>(&full)).unwrap();
        assert_eq!(kept, full, "{}", std::any::type_name::<T>());
        // An unknown word is kept too, so only this shows a variant that is missing or misspelt.
        let shown = format!("{:?}", read::<T>(&full)).replace("Unknown(\"text\")", "");
        assert!(!shown.contains("Unknown("), "{shown}");
    }
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_else(|error| panic!("{}: {error} in {value}", std::any::type_name::<T>()))
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Required,
    Full {
        word: usize,
    },
    /// With a field and a word that nobody knows yet.
    Newer,
}

fn sample(wire: &Value, schema: &Value, extent: Extent) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return sample(wire, wire.pointer(&reference[1..]).unwrap(), extent);
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        return sample(wire, &choices[0], extent);
    }
    if let Some(words) = schema["enum"].as_array() {
        return match extent {
            Extent::Full { word } => words[word % words.len()].clone(),
            Extent::Required => words[0].clone(),
            Extent::Newer => json!("newer"),
        };
    }
    match schema["type"].as_str() {
        Some("object") => {
            let is_required = |key: &str| schema["required"].as_array().into_iter().flatten().any(|name| name == key);
            let fields = schema["properties"].as_object().into_iter().flatten();
            let fields = fields.filter(|(_, field)| field["const"].is_null()); // a tag, which the type stands for
            let mut object = json!({});
            for (key, field) in fields.filter(|(key, _)| extent != Extent::Required || is_required(key)) {
                object[key] = sample(wire, field, extent);
            }
            if schema["additionalProperties"].is_object() {
                object["key"] = sample(wire, &schema["additionalProperties"], extent);
            } else if extent == Extent::Newer {
                object["newer"] = json!(1);
            }
            object
        }
        Some("array") => json!([sample(wire, &schema["items"], extent)]),
        Some("integer") => json!(7),
        Some("number") => json!(0.5),
        Some("boolean") => json!(true),
        _ => json!("text"),
    }
}
