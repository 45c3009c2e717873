//! Gemini CLI's texts count only once the model has answered. So most records here are a string of several lines.

use serde_json::{json, Value};

use crate::formats::{escaped, Records};

pub fn opening(session: &str, kind: &str) -> Value {
    json!({"sessionId": session, "kind": kind})
}

pub fn received(text: &str) -> Records {
    vec![
        ("a prompt", answered(&[prompt(text)])),
        ("a tool's result", answered(&[result(&untrusted(text))])),
        ("a shell's output", answered(&[result(&untrusted(&format!("Output: {text}")))])),
        ("a prompt's context, escaped", answered(&[prompt(&context(&escaped(text)))])),
        ("a tool's context, escaped", answered(&[result(&format!("Done\n\n{}", context(&escaped(text))))])),
    ]
}

pub fn assistant_prose(text: &str) -> Value {
    answered(&[json!({"type": "gemini", "model": "m", "content": [{ "text": text }]})])
}

pub fn tool_arguments(text: &str) -> Value {
    answered(&[calls(json!({"args": {"command": text}}))])
}

/// Those that a later answer would turn into evidence come last.
pub fn never_received(text: &str) -> Records {
    let parts = json!([{ "text": text }]);
    vec![
        ("a result before it was cut", answered(&[calls(json!({ "resultDisplay": text }))])),
        ("a warning", answered(&[json!({"type": "warning", "content": parts})])),
        ("a copy for the screen", answered(&[json!({"type": "user", "content": [], "displayContent": parts})])),
        ("a patch", answered(&[json!({"$patch": {"updates": [{"id": "u", "content": parts}]}})])),
        ("context that was not escaped", answered(&[prompt(&context(text))])),
        ("context that was escaped twice", answered(&[prompt(&context(&escaped(text).replace('&', "&amp;")))])),
        ("a prompt that was removed", answered(&[prompt(text), json!({"$patch": {"removeIds": ["u"]}})])),
        ("a prompt that was rewound", answered(&[prompt(text), json!({"$rewindTo": "u"})])),
        ("a prompt with no answer yet", prompt(text)),
        ("a prompt before an answer that no model gave", json!({"type": "gemini", "content": "Interrupted"})),
        ("a prompt before an earlier answer's calls", calls(json!({"status": "cancelled"}))),
    ]
}

fn answered(records: &[Value]) -> Value {
    let answer = json!({"type": "gemini", "model": "m", "content": "ok"});
    json!(records.iter().chain([&answer]).map(Value::to_string).collect::<Vec<_>>().join("\n"))
}

fn prompt(text: &str) -> Value {
    json!({"id": "u", "type": "user", "content": [{ "text": text }]})
}

fn result(output: &str) -> Value {
    json!({"id": "u", "type": "user", "content": [{"functionResponse": {"response": {"output": output}}}]})
}

fn calls(call: Value) -> Value {
    json!({"type": "gemini", "model": "m", "content": "", "toolCalls": [call]})
}

fn context(text: &str) -> String {
    format!("<hook_context>{text}</hook_context>")
}

fn untrusted(text: &str) -> String {
    format!("<untrusted_context>\n{text}\n</untrusted_context>")
}
