//! Runs the tests that come with kyverno/policies and gatekeeper-library.
//!
//! Those are written for each engine's command line, which judges an object as it is written. So this calls the
//! engines without the admission chain, which would complete the object first.

mod files;
mod gatekeeper;
mod kyverno;

use std::{path::PathBuf, process::ExitCode};

/// How our answers stand to the expected ones.
#[derive(Default)]
struct Tally {
    right: usize,
    unknown: usize,
    wrong: usize,
}

enum Answer {
    Right,
    Unknown(String),
    Wrong(String),
}

impl Tally {
    fn count(&mut self, case: &str, answer: Answer) {
        match answer {
            Answer::Right => self.right += 1,
            Answer::Unknown(why) => {
                self.unknown += 1;
                println!("unknown: {case}: {why}");
            }
            Answer::Wrong(why) => {
                self.wrong += 1;
                println!("WRONG: {case}: {why}");
            }
        }
    }

    /// Prints the totals, and tells whether none is wrong and at most this share is unknown.
    fn report(&self, library: &str, most_unknown: f64) -> bool {
        let Self { right, unknown, wrong } = self;
        let total = right + unknown + wrong;
        let share = *unknown as f64 / total as f64;
        println!("{library}: {total} results, {right} right, {unknown} unknown ({:.1}%), {wrong} wrong", share * 100.0);
        *wrong == 0 && share <= most_unknown
    }
}

fn main() -> ExitCode {
    let Some(sources) = std::env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("usage: library_tests FOLDER, which holds checkouts named `policies` and `gatekeeper-library`");
        return ExitCode::from(2);
    };
    let (mut of_kyverno, mut of_gatekeeper) = (Tally::default(), Tally::default());
    for test in files::named("kyverno-test.yaml", &sources.join("policies")) {
        kyverno::run(&test, &mut of_kyverno);
    }
    for suite in files::named("suite.yaml", &sources.join("gatekeeper-library/library")) {
        gatekeeper::run(&suite, &mut of_gatekeeper);
    }
    let passed = [of_kyverno.report("kyverno/policies", 0.05), of_gatekeeper.report("gatekeeper-library", 0.0)];
    ExitCode::from(u8::from(passed.contains(&false)))
}
