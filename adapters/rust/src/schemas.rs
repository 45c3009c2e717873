//! Holds the types of `wire` to `contract/schemas/wire.json`, by reading samples that are made from it.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::Serialize;
use serde_json::{json, Value};

use crate::wire::{Event, Hello, Notification};
use crate::Operation;

const WIRE: &str = include_str!("../../../contract/schemas/wire.json");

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

#[test]
fn what_no_call_returns_agrees_too() {
    check::<Hello>(&["OverSocket"]);
    let wire: Value = serde_json::from_str(WIRE).unwrap();
    check_answer::<Event>(&wire, &wire["$defs"]["Event"]);
    check_answer::<Notification>(&wire, &wire["$defs"]["Notification"]);
}

fn check_answer<T: Debug + Serialize + DeserializeOwned>(wire: &Value, schema: &Value) {
    check_fields::<T>(wire, schema);
    for extent in [Extent::Required, Extent::Newer] {
        read::<T>(&sample(wire, schema, extent));
    }
}

/// Each of the type's fields is in the schema, and keeps each value that the schema allows.
fn check_fields<T: Debug + Serialize + DeserializeOwned>(wire: &Value, schema: &Value) {
    for word in 0..WORDS {
        let full = sample(wire, schema, Extent::Full { word });
        let kept = serde_json::to_value(read::<T>(&full)).unwrap();
        assert!(is_within(&kept, &full), "{} made\n{kept}\nof\n{full}", std::any::type_name::<T>());
        // An unknown word is kept too, so only this shows a variant that is missing or misspelt.
        let shown = format!("{:?}", read::<T>(&full)).replace("Unknown(\"text\")", "");
        assert!(!shown.contains("Unknown("), "{shown}");
    }
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_else(|error| panic!("{}: {error} in {value}", std::any::type_name::<T>()))
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, value)| whole.contains_key(key) && is_within(value, &whole[key]))
        }
        (Value::Array(part), Value::Array(whole)) => part.len() == 1 && is_within(&part[0], &whole[0]),
        _ => part == whole,
    }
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
            let mut object = json!({});
            for (key, field) in fields.filter(|(key, _)| extent != Extent::Required || is_required(key)) {
                object[key] = sample(wire, field, extent);
            }
            if extent == Extent::Newer {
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
