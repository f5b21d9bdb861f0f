//! `clearance check`.

use std::{fs, path::PathBuf};

use anyhow::Context;
use clearance::{
    Report,
    baseline::Baseline,
    engine::{finding::Severity, wording::counted},
    output::{self, Format},
};

use super::{Status, console, facts::Facts};

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The report's format [default: text]
    #[arg(short, long)]
    output: Option<Format>,
    /// Hide the findings that this baseline holds
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all of today's findings, and record them in this baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    facts: Facts,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let session = args.facts.load_subjects(&args.paths)?;
    let defaults = &session.config.defaults;
    let mut report = console::with_progress(|| "judging".into(), || Report::new(session.loaded, &session.config.rules));
    match (&args.write_baseline, args.baseline.as_ref().or(defaults.baseline.as_ref())) {
        // A baseline of part of the input would make the rest look new later.
        (Some(_), _) if !session.loaded.errors.is_empty() => {
            console::note("no baseline is written while input is unreadable")
        }
        (Some(path), _) => {
            let baseline = Baseline::of(report.findings.iter().map(|located| &located.finding));
            let mut bytes = Vec::new();
            baseline
                .write(&mut bytes)
                .and_then(|()| fs::write(path, bytes))
                .with_context(|| format!("cannot write {}", path.display()))?;
            console::note(format_args!("wrote {} to {}", counted(report.findings.len(), "finding"), path.display()));
            report.subtract(baseline);
        }
        (None, Some(path)) => report.subtract(Baseline::read(path)?),
        (None, None) => {}
    }
    let format = args.output.or(defaults.output).unwrap_or_default();
    console::print(|out, colour| output::write(&report, format, colour, out))?;
    let status = Status::failing_if(report.count(Severity::Error) > 0);
    // The process ends sooner than a large report is taken apart.
    std::mem::forget(report);
    Ok(session.finish(status))
}
