//! `clearance selinux`.

mod explain;
mod module;

use std::{fs::File, io, path::PathBuf};

use anyhow::Context;
use clearance_host::selinux::AvcLog;

use super::{Status, console};

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
pub enum Command {
    /// Explain AVC denials, and give the least remedy
    Explain(explain::Args),
    /// Write a module with a new domain, from a log or from workloads' hostPath volumes
    Module(module::Args),
}

pub fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Explain(args) => explain::run(&args),
        Command::Module(args) => module::run(args),
    }
}

/// Reads logs, or standard input if there are none. What cannot be read is told, and hides nothing else.
fn read_logs(paths: &[PathBuf]) -> (AvcLog, Status) {
    let (mut log, mut status) = (AvcLog::default(), Status::Clear);
    let standard_input = [PathBuf::from("-")];
    for path in if paths.is_empty() { &standard_input } else { paths } {
        let (name, read) = match path.to_str() {
            Some("-") => ("standard input".into(), log.read(&mut io::stdin().lock())),
            _ => (path.to_string_lossy(), File::open(path).and_then(|mut file| log.read(&mut file))),
        };
        let problems = match read.with_context(|| format!("cannot read {name}")) {
            Ok(lines) => {
                lines.iter().map(|line| format!("{name}:{line}: this denial is cut short or malformed")).collect()
            }
            Err(error) => vec![format!("{error:#}")],
        };
        for problem in problems {
            console::error(problem);
            status = Status::Unusable;
        }
    }
    (log, status)
}
