//! `clearance check`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use clearance_host::write::{PendingFile, Replacing};
use clearance_model::wording::counted;
use clearance_rules::Edits;
use clearance_run::{
    Report,
    baseline::Baseline,
    config::FailOn,
    output,
    output::{Detail, Format, screen::Syntax},
};

use super::{
    Status,
    ask_server::AskServer,
    console,
    facts::{ClusterArgs, Session},
    nodes::ImageReading,
};

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The report's format [default: text]
    #[arg(short, long)]
    output: Option<Format>,
    /// Hide the findings that are in this baseline file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all of today's findings, and record them in this baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Report only what has changed since this Git commit, such as origin/main
    #[arg(long, value_name = "REF", conflicts_with = "write_baseline")]
    against: Option<String>,
    /// The lowest severity that makes the exit status 1 [default: error]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Leave waived findings out of SARIF, for readers that ignore its suppressions
    #[arg(long)]
    hide_waived: bool,
    /// In text, show every workload and every finding in full
    #[arg(short, long)]
    verbose: bool,
    /// Also write the report as SARIF to this file
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write a short summary as Markdown to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    #[command(flatten)]
    facts: ClusterArgs,
    #[command(flatten)]
    ask_server: AskServer,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    args.facts.sizes_threads = true;
    let is_piped = args.paths.iter().any(|path| path == Path::new("-"));
    ensure!(args.against.is_none() || !is_piped, "--against compares files, not standard input");
    args.facts.nodes.reading = ImageReading::All;
    args.facts
        .other_paths
        .extend([&args.baseline, &args.write_baseline, &args.sarif, &args.markdown].into_iter().flatten().cloned());
    args.ask_server.apply(&mut args.facts, Arc::new(|cluster| cluster.objects().map(|one| one.origin).collect()))?;
    let session = args.facts.load_against(&args.paths, args.against.as_deref())?;
    let defaults = &session.config.defaults;
    if let Some(commit) = &args.against {
        tell_of_change(&session, commit);
    }
    let judge = || Report::with(session.loaded, session.earlier, &session.config.rules, Edits::Dropped);
    let mut report = console::with_progress(|| "judging".into(), judge);
    match (&args.write_baseline, args.baseline.as_ref().or(defaults.baseline.as_ref())) {
        // A baseline of part of the input would make the rest look new later.
        (Some(_), _) if !session.loaded.errors.is_empty() => {
            console::note("no baseline is written while input is unreadable")
        }
        (Some(path), _) => {
            let baseline = Baseline::of(report.findings.iter().map(|located| &located.finding));
            let replacing = Replacing::Kind("a baseline", &|old| Baseline::read(old).is_ok());
            console::file_bytes(Syntax::Json, |out| baseline.write(out))
                .and_then(|bytes| PendingFile::of_bytes(path, replacing, &bytes)?.commit())
                .with_context(|| format!("cannot write {}", path.display()))?;
            console::note(format_args!("wrote {} to {}", counted(report.findings.len(), "finding"), path.display()));
            report.subtract(baseline);
        }
        (None, Some(path)) => report.subtract(Baseline::read(path)?),
        (None, None) => {}
    }
    let format = args.output.or(defaults.output).unwrap_or_default();
    if args.hide_waived && format == Format::Sarif {
        report.waived.clear();
    }
    let detail = if args.verbose { Detail::Full } else { Detail::Brief };
    console::print_as(format.syntax(), |out, colour| output::write_unscreened(&report, format, detail, colour, out))?;
    if let Some(path) = &args.markdown {
        write_file(&report, Format::Markdown, ("a summary", output::MARKDOWN_HEADING), path)?;
    }
    if let Some(path) = &args.sarif {
        report.waived.retain(|_| !args.hide_waived);
        write_file(&report, Format::Sarif, ("a SARIF report", "sarif-2.1.0"), path)?;
    }
    let fail_on = args.fail_on.or(session.config.fail_on).unwrap_or_default();
    let status = Status::failing_if(report.findings.iter().any(|finding| fail_on.includes(finding.severity)));
    // The process ends sooner than a large report is taken apart.
    std::mem::forget(report);
    Ok(session.finish(status))
}

fn tell_of_change(session: &Session, commit: &str) {
    if session.earlier.is_some_and(|earlier| !earlier.errors.is_empty()) {
        console::note(format_args!("some of the input could not be read at {commit}, so its objects count as new"));
    }
    let deployment = &session.deployed.deployment;
    if deployment.spared() > 0 {
        let (spared, all) = (deployment.spared(), deployment.units.len());
        console::note(format_args!(
            "the change cannot reach {spared} of {all} charts, overlays and releases, which are not rendered"
        ));
    }
}

/// It replaces only a file of its own `kind`, which has that `sign` in it.
fn write_file(
    report: &Report<'_>,
    format: Format,
    (kind, sign): (&'static str, &str),
    path: &Path,
) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    output::write(report, format, false, &mut bytes)?;
    let is_of_kind = |old: &Path| std::fs::read_to_string(old).is_ok_and(|text| text.contains(sign));
    let written = PendingFile::of_bytes(path, Replacing::Kind(kind, &is_of_kind), &bytes).and_then(PendingFile::commit);
    written.with_context(|| format!("cannot write {}", path.display()))
}
