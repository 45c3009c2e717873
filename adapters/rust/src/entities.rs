//! `[[Labels]]` in text, and the entities that they name.

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

const LABEL_CHARS: usize = 200;

/// `[[LABEL]]` or `[[NUMBER:LABEL]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub label: String,
    pub number: Option<u8>,
}

/// The references in a text, in order.
pub fn references(text: &str) -> impl Iterator<Item = Reference> + '_ {
    text.match_indices('[').filter_map(|(start, _)| {
        let rest = text[start..].strip_prefix("[[")?;
        let (inside, after) = rest.split_at(rest.find(|c| c == '[' || c == ']' || (c < ' ' && c != '\t'))?);
        after.starts_with("]]").then(|| reference(inside))?
    })
}

/// The form in which two labels of one entity are equal.
pub fn canonical(label: &str) -> String {
    let mut folded = String::new();
    label.nfd().for_each(|c| fold_case(c, &mut folded));
    squeeze(&folded.nfc().collect::<String>())
}

/// The ID of the entity that has this label.
pub fn id(namespace: &str, label: &str) -> String {
    let digest = format!("{:x}", Sha256::digest(format!("{namespace}\n{}", canonical(label))));
    format!("ent_{}", &digest[..32])
}

fn reference(inside: &str) -> Option<Reference> {
    if inside.starts_with(|c| c == ':' || is_space(c)) {
        return None;
    }
    let (number, label) = match inside.split_once(':') {
        Some((digits, label)) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            (Some(digits.parse().ok().filter(|_| digits.len() <= 3)?), squeeze(label))
        }
        _ => (None, squeeze(inside)),
    };
    (1..=LABEL_CHARS).contains(&label.chars().count()).then_some(Reference { label, number })
}

/// Unicode's full case folding, which the standard library lacks. But for two exceptions, it is a round trip.
fn fold_case(c: char, folded: &mut String) {
    match c {
        '\u{131}' => folded.push(c), // the dotless i stays apart from i
        '\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}' => folded.extend(c.to_uppercase()), // Cherokee folds upward
        _ => folded.extend(c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)),
    }
}

fn squeeze(text: &str) -> String {
    text.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}
