//! Tests what a daemon takes as evidence, through its socket alone.

mod cases;
mod formats;
mod gemini;
mod opencode;
mod trial;

use std::path::PathBuf;
use std::process::ExitCode;

use cases::{Case, CASES};
use formats::{Format, FORMATS};
use trial::{Failure, Kit};

const USAGE: &str = "Usage: evidence-kit SOCKET [FORMAT|CASE]...

Runs each case for each transcript format, or only those that are named. The daemon must be on this machine, and
reach its coordinator. Exits with 1 if a case fails, and with 2 if the kit cannot run.";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let socket = arguments.next().filter(|first| !first.to_string_lossy().starts_with('-'));
    let names: Vec<_> = arguments.map(|name| name.to_string_lossy().into_owned()).collect();
    let is_known = |name: &String| {
        FORMATS.iter().any(|format| format.name() == name) || CASES.iter().any(|case| case.name == name)
    };
    let socket = match socket {
        Some(socket) if names.iter().all(is_known) => PathBuf::from(socket),
        _ => {
            eprintln!("{USAGE}\n\nFormats: {}\nCases:", FORMATS.map(Format::name).join(", "));
            CASES.iter().for_each(|case| eprintln!("  {:<16} {}", case.name, case.claim));
            return ExitCode::from(2);
        }
    };
    let formats = chosen(&FORMATS, &names, |format| format.name());
    match Kit::start(socket) {
        Ok(mut kit) => ExitCode::from(u8::from(!run(&mut kit, &formats, &chosen(CASES, &names, |case| case.name)))),
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::from(2)
        }
    }
}

/// Those that are named, or all if none is.
fn chosen<'a, T>(all: &'a [T], names: &[String], name_of: impl Fn(&T) -> &str) -> Vec<&'a T> {
    let is_named = |item: &T| names.iter().any(|name| name == name_of(item));
    all.iter().filter(|item| is_named(item) || !all.iter().any(is_named)).collect()
}

fn run(kit: &mut Kit, formats: &[&Format], cases: &[&Case]) -> bool {
    let (mut passed, mut failed) = (0, 0);
    for &&format in formats {
        for case in cases {
            let (verdict, remark) = match kit.trial(format).and_then(|mut trial| (case.run)(&mut trial)) {
                Ok(()) => {
                    passed += 1;
                    ("ok", case.claim.to_owned())
                }
                Err(reason @ Failure::DoesNotApply(_)) => ("n/a", reason.to_string()),
                Err(failure) => {
                    failed += 1;
                    ("FAIL", failure.to_string())
                }
            };
            println!("{verdict:<4} {:<8} {:<16} {remark}", format.name(), case.name);
        }
    }
    println!("{passed} passed, {failed} failed");
    failed == 0
}
