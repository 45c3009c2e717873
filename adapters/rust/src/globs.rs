//! The keys of claims, and which of them conflict.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use crate::Error;

const PATH: &str = "path:";
const KEY_BYTES: usize = 1024;
const WILDCARDS: usize = 16;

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
pub struct ClaimKey(String);

impl ClaimKey {
    /// Whether two sessions of one workspace cannot hold these at once.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        match (self.0.strip_prefix(PATH), other.0.strip_prefix(PATH)) {
            (Some(one), Some(other)) => {
                let theirs = readings(other, one);
                readings(one, other).iter().any(|ours| theirs.iter().any(|theirs| overlap(ours, theirs)))
            }
            _ => self == other,
        }
    }
}

impl FromStr for ClaimKey {
    type Err = Error;

    fn from_str(key: &str) -> Result<Self, Error> {
        match key.strip_prefix(PATH).map(normalise) {
            None => Ok(Self(key.to_owned())),
            Some(Ok(glob)) => Ok(Self(format!("{PATH}{glob}"))),
            Some(Err(fault)) => Err(Error::Invalid(format!("The glob of {key:?} {fault}."))),
        }
    }
}

impl fmt::Display for ClaimKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

fn normalise(written: &str) -> Result<String, &'static str> {
    if written.is_empty() || written.starts_with('/') {
        return Err("must be a path from the repository's root");
    }
    if written.split('{').skip(1).any(|rest| matches!(rest.split_once('}'), Some((inside, _)) if inside.contains(',')))
    {
        return Err("has alternatives: claim each of them");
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
fn readings(glob: &str, other: &str) -> Vec<Vec<Step>> {
    let name = glob.trim_end_matches('/');
    let is_folder = wildcards(glob) == 0 && (!has_extension(glob) || other.starts_with(&format!("{name}/")));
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
