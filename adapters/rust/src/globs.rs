//! The keys of claims, and which of them conflict.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::Error;

const PATH: &str = "path:";
const KEY_BYTES: usize = 1024;
const KEYS: usize = 100;
const WILDCARDS: usize = 16;

words! {
    /// What a file system ignores in a name.
    Folding {
        /// Its Unicode form.
        Form = "form",
        /// That, and its letter case.
        Case = "case",
    }
}

/// A claim's key in its normal form: a glob if it starts with `path:`, and otherwise literal.
///
/// ```
/// use roger_wilco::ClaimKey;
///
/// let tests: ClaimKey = "path:**/test_*.py".parse()?;
/// assert!(tests.conflicts_with(&"path:./src/".parse()?));
/// # Ok::<(), roger_wilco::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClaimKey {
    text: String,
    is_file: bool,
    folding: Option<Folding>,
}

impl ClaimKey {
    fn new(text: String) -> Self {
        Self { text, is_file: false, folding: None }
    }

    /// The keys that a path claim's braces stand for: `path:*.{js,ts}` is two. Parse each of them.
    pub fn alternatives(key: &str) -> Result<Vec<String>, Error> {
        let (mut done, mut pending) = (Vec::new(), vec![key.to_owned()]);
        // n alternatives take fewer than 2n steps.
        for _ in 0..=2 * KEYS {
            let text = match pending.pop() {
                Some(text) => text,
                None => return Ok(done),
            };
            match braces(&text).filter(|_| key.starts_with(PATH)) {
                Some((before, inside, after)) => {
                    pending.extend(inside.rsplit(',').map(|word| format!("{before}{word}{after}")));
                }
                None if done.contains(&text) => {}
                None => done.push(text),
            }
        }
        Err(Error::Invalid(format!("The braces of {key:?} stand for too many keys.")))
    }

    /// Adds what the claimant's disk said about the key, as a [`Claim`](crate::wire::Claim) reports it.
    pub fn on_disk(self, is_file: bool, folding: Option<Folding>) -> Self {
        Self { is_file, folding, ..self }
    }

    /// Whether two sessions of one workspace cannot hold these at once.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        match (self.text.strip_prefix(PATH), other.text.strip_prefix(PATH)) {
            (Some(one), Some(two)) => {
                let [one, two] = [one, two].map(|glob| fold(glob, [&self.folding, &other.folding]));
                let theirs = readings(&two, &one, other.is_file);
                readings(&one, &two, self.is_file).iter().any(|ours| theirs.iter().any(|theirs| overlap(ours, theirs)))
            }
            _ => self.text == other.text,
        }
    }
}

impl FromStr for ClaimKey {
    type Err = Error;

    fn from_str(key: &str) -> Result<Self, Error> {
        match key.strip_prefix(PATH).map(normalise) {
            None => Ok(Self::new(key.to_owned())),
            Some(Ok(glob)) => Ok(Self::new(format!("{PATH}{glob}"))),
            Some(Err(fault)) => Err(Error::Invalid(format!("The glob of {key:?} {fault}."))),
        }
    }
}

impl fmt::Display for ClaimKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

/// Splits a text at the first braces that hold a comma, and no other brace.
fn braces(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('{').find_map(|(start, _)| {
        let (inside, after) = text[start + 1..].split_once('}')?;
        (inside.contains(',') && !inside.contains('{')).then(|| (&text[..start], inside, after))
    })
}

/// Spells a glob so that it equals every other that one of these file systems takes for the same.
fn fold(glob: &str, foldings: [&Option<Folding>; 2]) -> String {
    match foldings {
        [None, None] => glob.to_owned(),
        [None | Some(Folding::Form), None | Some(Folding::Form)] => glob.nfc().collect(),
        _ => glob.chars().flat_map(char::to_lowercase).nfc().collect(),
    }
}

fn normalise(written: &str) -> Result<String, &'static str> {
    if written.is_empty() || written.starts_with('/') {
        return Err("must be a path from the repository's root");
    }
    if braces(written).is_some() {
        return Err("has alternatives, each with a normal form of its own");
    }
    let mut segments: Vec<&str> = Vec::new();
    for segment in written.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.iter().any(|before| before.ends_with("**")) => return Err("has .. after **"),
            ".." => {
                segments.pop().ok_or("leaves the repository")?;
            }
            _ => segments.push(segment),
        }
    }
    let mut glob = if segments.is_empty() { "**".to_owned() } else { segments.join("/") };
    while glob.contains("***") {
        glob = glob.replace("***", "**");
    }
    if written.ends_with('/') && !glob.ends_with("**") {
        if wildcards(&glob) > 0 {
            glob.push_str("/**");
        } else if has_extension(&glob) {
            glob.push('/');
        }
    }
    if wildcards(&glob) > WILDCARDS {
        return Err("has too many wildcards");
    }
    if PATH.len() + glob.len() > KEY_BYTES {
        return Err("is too long");
    }
    Ok(glob)
}

fn wildcards(glob: &str) -> usize {
    glob.replace("**", "*").matches(['*', '?']).count()
}

fn has_extension(name: &str) -> bool {
    name.rsplit('/').next().unwrap_or(name).trim_start_matches('.').contains('.')
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Exactly(char),
    /// `?`
    One,
    /// `*`
    Name,
    /// `**`
    Anything,
    /// The next two steps are the `**/` of a segment's start, and may be left out.
    Optional,
}

/// The patterns that a glob stands for: a name also stands for what is inside it, unless it is a file's.
fn readings(glob: &str, other: &str, is_file: bool) -> Vec<Vec<Step>> {
    let name = glob.trim_end_matches('/');
    let is_file = name == glob && (is_file || has_extension(glob));
    let is_folder = wildcards(glob) == 0 && (!is_file || other.starts_with(&format!("{name}/")));
    let inside = is_folder.then(|| steps(&format!("{name}/**")));
    [steps(name)].into_iter().chain(inside).collect()
}

fn steps(glob: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut chars = glob.chars().peekable();
    while let Some(c) = chars.next() {
        let step = match c {
            '*' if chars.next_if_eq(&'*').is_some() => Step::Anything,
            '*' => Step::Name,
            '?' => Step::One,
            _ => Step::Exactly(c),
        };
        let starts_segment = matches!(steps.last(), None | Some(Step::Exactly('/')));
        if step == Step::Anything && starts_segment && chars.peek() == Some(&'/') {
            steps.push(Step::Optional);
        }
        steps.push(step);
    }
    steps
}

/// Walks both patterns at once, to see whether one text takes each to its end.
fn overlap(one: &[Step], other: &[Step]) -> bool {
    let (mut seen, mut open) = (HashSet::new(), vec![(0, 0)]);
    while let Some((i, j)) = open.pop() {
        if (i, j) == (one.len(), other.len()) {
            return true;
        }
        if !seen.insert((i, j)) {
            continue;
        }
        open.extend(skips(one.get(i)).iter().map(|skip| (i + skip, j)));
        open.extend(skips(other.get(j)).iter().map(|skip| (i, j + skip)));
        if let (Some(&ours), Some(&theirs)) = (one.get(i), other.get(j)) {
            if share_a_char(ours, theirs) {
                let stride = |step| usize::from(!matches!(step, Step::Name | Step::Anything));
                open.push((i + stride(ours), j + stride(theirs)));
            }
        }
    }
    false
}

/// How far a pattern can move on without taking a character.
fn skips(step: Option<&Step>) -> &'static [usize] {
    match step {
        Some(Step::Name | Step::Anything) => &[1],
        Some(Step::Optional) => &[1, 3],
        _ => &[],
    }
}

fn share_a_char(one: Step, other: Step) -> bool {
    match (one, other) {
        (Step::Optional, _) | (_, Step::Optional) => false,
        (Step::Exactly(ours), Step::Exactly(theirs)) => ours == theirs,
        (Step::Exactly('/'), wild) | (wild, Step::Exactly('/')) => wild == Step::Anything,
        _ => true,
    }
}
