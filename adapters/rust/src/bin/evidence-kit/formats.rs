//! Records as each harness writes them, after "Evidence" in the contract. They hold only the fields that matter.

use serde_json::{json, Value};

use crate::gemini;
use crate::opencode::{self, Rows};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Plain,
    Pi,
    Claude,
    Codex,
    Muse,
    Qwen,
    Gemini,
    Copilot,
    OpenCode,
}

pub const FORMATS: [Format; 9] = [
    Format::Plain,
    Format::Pi,
    Format::Claude,
    Format::Codex,
    Format::Muse,
    Format::Qwen,
    Format::Gemini,
    Format::Copilot,
    Format::OpenCode,
];

/// Records, each with the words that a failure names it by.
pub type Records = Vec<(&'static str, Value)>;

/// Writes one session's records.
#[derive(Clone)]
pub struct Harness {
    pub format: Format,
    pub session: String,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Pi => "pi",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Muse => "muse",
            Self::Qwen => "qwen",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::OpenCode => "opencode",
        }
    }
}

impl Harness {
    /// What a new file starts with.
    pub fn opening(&self) -> Vec<Value> {
        match self.format {
            Format::OpenCode => vec![json!(opencode::SCHEMA)],
            Format::Gemini => vec![gemini::opening(&self.session, "main")],
            Format::Pi => vec![json!({"type": "session", "id": self.session})],
            Format::Copilot => vec![copilot("session.start", json!({ "sessionId": self.session }))],
            Format::Codex => vec![json!({"type": "session_meta", "payload": {"id": self.session}})],
            Format::Plain | Format::Claude | Format::Muse | Format::Qwen => vec![],
        }
    }

    /// The usual record of a text that the model received.
    pub fn shown(&self, text: &str) -> Value {
        self.received(text).swap_remove(0).1
    }

    /// Each kind of record that counts.
    pub fn received(&self, text: &str) -> Records {
        let (items, input) = (items("text", text), items("input_text", text));
        let tool_result = json!([{"type": "tool_result", "content": items}]);
        match self.format {
            Format::OpenCode => Rows(&self.session).received(text),
            Format::Gemini => gemini::received(text),
            Format::Plain => vec![
                ("a user's message", self.plain("user", text)),
                ("a system message", self.plain("system", text)),
                ("a tool's result", self.plain("tool", text)),
            ],
            Format::Pi => vec![
                ("a custom message", json!({"type": "custom_message", "content": text})),
                ("a user's message", pi(json!({"role": "user", "content": items}))),
                ("a tool's result", pi(json!({"role": "toolResult", "content": items}))),
                ("a shell command's output", pi(json!({"role": "bashExecution", "output": text}))),
            ],
            Format::Claude => vec![
                ("a prompt", self.claude_message("user", json!(text))),
                ("a tool's result", self.claude_message("user", tool_result)),
                ("a rendered attachment", self.claude(json!({"type": "attachment", "rendered": [{"content": text}]}))),
                ("a hook's context, from an older release", self.unrendered_context("2.1.240", text)),
            ],
            Format::Codex => vec![
                ("a user's message", codex(json!({"type": "message", "role": "user", "content": input}))),
                ("a developer's message", codex(json!({"type": "message", "role": "developer", "content": input}))),
                ("a tool's output", codex_output("function_call_output", text)),
                ("a custom tool's output", codex_output("custom_tool_call_output", text)),
                ("a shell's output", codex_output("function_call_output", &json!({ "output": text }).to_string())),
                ("an MCP result", codex_output("function_call_output", &json!({ "content": items }).to_string())),
            ],
            Format::Copilot => vec![
                ("a prompt's context", copilot("user.message", json!({"content": "Go", "transformedContent": text}))),
                ("a tool's result", copilot(COPILOT_COMPLETE, json!({"result": {"content": text}}))),
                ("a tool's error", copilot(COPILOT_COMPLETE, json!({"error": {"message": text}}))),
            ],
            Format::Muse => vec![
                ("a tool's result", self.muse(MUSE_COMMITTED, text)),
                ("a shell's output", self.muse(MUSE_COMMITTED, &json!({ "output": text }).to_string())),
            ],
            Format::Qwen => vec![
                ("a prompt or a wake", self.qwen("user", json!({ "text": text }))),
                ("a tool's result", self.qwen_result("roger_inbox", text)),
                ("a shell's output", self.qwen_shell("roger check", text)),
                ("a prompt's context, escaped", self.qwen_context(&escaped(text))),
                ("a tool's context, escaped", self.qwen_result("edit", &format!("Done\n\n{}", escaped(text)))),
            ],
        }
    }

    fn unrendered_context(&self, version: &str, text: &str) -> Value {
        let attachment = json!({"type": "hook_additional_context", "content": [text]});
        self.claude(json!({"type": "attachment", "version": version, "attachment": attachment}))
    }

    pub fn assistant_prose(&self, text: &str) -> Records {
        let record = match self.format {
            Format::OpenCode => Rows(&self.session).assistant_prose(text),
            Format::Gemini => gemini::assistant_prose(text),
            Format::Plain => self.plain("assistant", text),
            Format::Pi => pi(json!({"role": "assistant", "content": items("text", text)})),
            Format::Claude => self.claude_message("assistant", items("text", text)),
            Format::Codex => {
                codex(json!({"type": "message", "role": "assistant", "content": items("output_text", text)}))
            }
            Format::Muse => self.muse("assistant_message_committed", text),
            Format::Copilot => copilot("assistant.message", json!({ "content": text })),
            Format::Qwen => self.qwen("assistant", json!({ "text": text })),
        };
        vec![("the assistant's prose", record)]
    }

    pub fn tool_arguments(&self, text: &str) -> Records {
        let arguments = json!({ "command": text });
        let record = match self.format {
            Format::OpenCode => Rows(&self.session).tool_arguments(text),
            Format::Gemini => gemini::tool_arguments(text),
            Format::Plain => with(self.plain("tool", "Done"), json!({ "arguments": arguments })),
            Format::Pi => pi(json!({"role": "assistant", "content": [{"type": "toolCall", "arguments": arguments}]})),
            Format::Claude => self.claude_message("assistant", json!([{"type": "tool_use", "input": arguments}])),
            Format::Codex => codex(json!({"type": "function_call", "arguments": arguments.to_string()})),
            Format::Muse => self.muse(MUSE_COMMITTED, &with(arguments, json!({"output": "Done"})).to_string()),
            Format::Copilot => copilot("tool.execution_start", json!({ "arguments": arguments })),
            Format::Qwen => self.qwen_shell(&format!("cat <<END\n{text}\nEND"), "Done"),
        };
        vec![("a tool call's arguments", record)]
    }

    /// What a harness keeps for itself or for the screen.
    pub fn never_received(&self, text: &str) -> Records {
        match self.format {
            Format::OpenCode => Rows(&self.session).never_received(text),
            Format::Gemini => gemini::never_received(text),
            Format::Plain => vec![("a log line", self.plain("log", text))],
            Format::Pi => vec![
                ("an extension's own state", json!({"type": "custom", "data": text})),
                ("a tool's details", pi(json!({"role": "toolResult", "content": [], "details": {"text": text}}))),
                (
                    "output kept from the model",
                    pi(json!({"role": "bashExecution", "output": text, "excludeFromContext": true})),
                ),
            ],
            Format::Claude => vec![
                ("the queue's log", self.claude(json!({"type": "queue-operation", "content": text}))),
                ("a hook's raw output", self.claude(json!({"type": "attachment", "attachment": {"stdout": text}}))),
                ("a hook's context that was not rendered", self.unrendered_context("2.1.358", text)),
                ("a result before it was cut", with(self.shown("Cut"), json!({"toolUseResult": {"stdout": text}}))),
                ("a compaction's summary", with(self.shown(text), json!({"isCompactSummary": true}))),
            ],
            Format::Codex => {
                let limit = json!({"metadata": {"fallback_token_limit_override": 10}});
                let event = json!({"type": "event_msg", "payload": {"type": "user_message", "message": text}});
                vec![
                    ("an event for the screen", event),
                    ("output that was cut", with(codex_output("function_call_output", text), limit)),
                ]
            }
            Format::Muse => vec![("a result that was not committed", self.muse("tool_result", text))],
            Format::Copilot => vec![
                ("a hook's log", copilot("hook.end", json!({"output": {"additionalContext": text}}))),
                ("a prompt that a hook answered", copilot("user.message", json!({ "content": text }))),
                (
                    "a result before it was cut",
                    copilot(COPILOT_COMPLETE, json!({"result": {"content": "Cut", "detailedContent": text}})),
                ),
                (
                    "the user's own command",
                    copilot(COPILOT_COMPLETE, json!({"isUserRequested": true, "result": {"content": text}})),
                ),
                ("a compaction's summary", copilot("session.compaction_complete", json!({ "summaryContent": text }))),
            ],
            Format::Qwen => vec![
                ("a system record", self.qwen("system", json!({ "text": text }))),
                ("a copy for the screen", with(self.shown("Go"), json!({"systemPayload": {"hookContext": text}}))),
                (
                    "a result before it was cut",
                    with(self.qwen_result("roger_inbox", "Cut"), json!({"toolCallResult": {"resultDisplay": text}})),
                ),
                ("context that was not escaped", self.qwen_context(text)),
                ("context that was escaped twice", self.qwen_context(&escaped(text).replace('&', "&amp;"))),
            ],
        }
    }

    /// The whole file of a fork of `parent`, whose history holds the text.
    pub fn forked_from(&self, parent: &Self, text: &str) -> Vec<Value> {
        let (id, origin) = (&self.session, &parent.session);
        match self.format {
            Format::OpenCode | Format::Gemini | Format::Copilot => [self.opening(), vec![self.shown(text)]].concat(),
            Format::Pi => vec![json!({"type": "session", "id": id, "parentSession": origin}), self.shown(text)],
            Format::Codex => {
                let own = json!({"type": "session_meta", "payload": {"id": id, "forked_from_id": origin}});
                [vec![own], parent.opening(), vec![self.shown(text)]].concat()
            }
            Format::Plain | Format::Claude | Format::Muse | Format::Qwen => {
                vec![with(self.shown(text), json!({"forkedFrom": {"sessionId": origin}}))]
            }
        }
    }

    /// A whole file in which only a subagent received the text, if the harness has subagents.
    pub fn subagent(&self, text: &str) -> Option<Vec<Value>> {
        let child = Self { session: format!("child-of-{}", self.session), ..*self };
        Some(match self.format {
            Format::OpenCode => [self.opening(), vec![self.shown("Go"), child.shown(text)]].concat(),
            Format::Gemini => vec![gemini::opening(&child.session, "subagent"), child.shown(text)],
            Format::Pi => return None,
            Format::Copilot => {
                [self.opening(), vec![with(self.shown(text), json!({ "agentId": child.session }))]].concat()
            }
            Format::Claude | Format::Qwen => {
                vec![self.shown("Go"), with(self.shown(text), json!({"isSidechain": true}))]
            }
            Format::Plain | Format::Muse => vec![self.shown("Go"), child.shown(text)],
            Format::Codex => {
                let payload =
                    json!({"id": child.session, "session_id": self.session, "parent_thread_id": self.session});
                vec![json!({"type": "session_meta", "payload": payload}), child.shown(text)]
            }
        })
    }

    fn plain(&self, role: &str, text: &str) -> Value {
        json!({"session": self.session, "role": role, "text": text})
    }

    fn claude(&self, record: Value) -> Value {
        with(json!({ "sessionId": self.session }), record)
    }

    fn claude_message(&self, role: &str, content: Value) -> Value {
        self.claude(json!({"type": role, "message": {"role": role, "content": content}}))
    }

    fn qwen(&self, kind: &str, part: Value) -> Value {
        json!({"sessionId": self.session, "type": kind, "message": {"parts": [part]}})
    }

    fn qwen_context(&self, text: &str) -> Value {
        let tag = "qwen:user-prompt-submit-context";
        self.qwen("user", json!({"text": format!("<{tag}>\n{text}\n</{tag}>")}))
    }

    fn qwen_result(&self, tool: &str, output: &str) -> Value {
        self.qwen("tool_result", json!({"functionResponse": {"name": tool, "response": {"output": output}}}))
    }

    fn qwen_shell(&self, command: &str, output: &str) -> Value {
        let result = format!("Command: {command}\nDirectory: (root)\nOutput: {output}\nExit Code: 0");
        self.qwen_result("run_shell_command", &result)
    }

    fn muse(&self, kind: &str, text: &str) -> Value {
        let payload = json!({"kind": "run", "event": {"kind": kind, "results": [{ "text": text }]}});
        json!({"stream": {"id": self.session}, "payload_type": "runtime.session", "payload": payload})
    }
}

const MUSE_COMMITTED: &str = "tool_result_batch_committed";
const COPILOT_COMPLETE: &str = "tool.execution_complete";

/// As some harnesses write a hook's context. An envelope has no `<`, and they leave `&` alone.
pub fn escaped(text: &str) -> String {
    text.replace('>', "&gt;")
}

fn copilot(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn pi(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

fn codex(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn codex_output(kind: &str, output: &str) -> Value {
    codex(json!({"type": kind, "output": output}))
}

fn items(kind: &str, text: &str) -> Value {
    json!([{"type": kind, "text": text}])
}

fn with(mut record: Value, more: Value) -> Value {
    if let (Some(record), Value::Object(more)) = (record.as_object_mut(), more) {
        record.extend(more);
    }
    record
}
