//! The names that mail can be sent to.

use std::str::FromStr;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::UnicodeNormalization;

use crate::Error;

/// A recipient, with its names folded.
///
/// ```
/// use roger_wilco::Recipient;
///
/// assert_eq!("#Release".parse::<Recipient>()?, Recipient::Room("release".into()));
/// # Ok::<(), roger_wilco::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// One session, for good.
    Address {
        namespace: String,
        session: String,
    },
    /// With no workspace, in the caller's own.
    Alias {
        name: String,
        workspace: Option<String>,
    },
    Broadcast(Audience),
    Room(String),
    /// With no workspace, in the caller's own.
    Queue {
        name: String,
        workspace: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    OwnWorkspace,
    Workspace(String),
    Namespace,
}

impl FromStr for Recipient {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text).ok_or_else(|| Error::Invalid(format!("{text:?} is no alias, address, room, queue or broadcast.")))
    }
}

fn parse(text: &str) -> Option<Recipient> {
    if let Some(room) = text.strip_prefix('#') {
        return name(room, 64).map(Recipient::Room);
    }
    if let Some(queue) = text.strip_prefix('+') {
        return Some(match queue.split_once('@') {
            None => Recipient::Queue { name: name(queue, 64)?, workspace: None },
            Some((queue, place)) => Recipient::Queue { name: name(queue, 64)?, workspace: Some(name(place, 64)?) },
        });
    }
    if let Some((namespace, session)) = text.split_once(':') {
        let namespace = namespace.to_ascii_lowercase();
        let is_ascii = |c: char| c.is_ascii_alphanumeric();
        return (fits(&namespace, 40, is_ascii, "_-") && fits(session, 128, is_ascii, "._-"))
            .then(|| Recipient::Address { namespace, session: session.to_owned() });
    }
    let text = text.strip_prefix('@').unwrap_or(text);
    Some(match text.split_once('@') {
        None if text == "*" => Recipient::Broadcast(Audience::OwnWorkspace),
        None => Recipient::Alias { name: name(text, 40)?, workspace: None },
        Some(("*", "*")) => Recipient::Broadcast(Audience::Namespace),
        Some(("*", workspace)) => Recipient::Broadcast(Audience::Workspace(name(workspace, 64)?)),
        Some((alias, workspace)) => Recipient::Alias { name: name(alias, 40)?, workspace: Some(name(workspace, 64)?) },
    })
}

fn name(text: &str, longest: usize) -> Option<String> {
    Some(fold(text)).filter(|folded| fits(folded, longest, is_word, ".-"))
}

fn fold(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}

/// Whether all its characters are `plain`, but for `punctuation` after the first.
fn fits(text: &str, longest: usize, plain: impl Fn(char) -> bool, punctuation: &str) -> bool {
    text.starts_with(&plain)
        && text.chars().count() <= longest
        && text.chars().all(|c| plain(c) || punctuation.contains(c))
}

/// `_`, or Unicode's categories L and N. What Rust calls alphanumeric also has some marks, and enclosed letters.
fn is_word(c: char) -> bool {
    let is_enclosed = matches!(c, '\u{24b6}'..='\u{24e9}' | '\u{1f130}'..='\u{1f189}');
    c == '_' || (c.is_alphanumeric() && !is_combining_mark(c) && !is_enclosed)
}
