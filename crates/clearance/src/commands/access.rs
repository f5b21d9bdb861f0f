//! `clearance access`.

use std::path::PathBuf;

use clearance_plans::{
    access_review as review,
    access_review::{AccessReview, ReviewScope},
};
use clearance_run::output::access::{AccessReport, Format};

use super::{Status, audit_logs, console, facts::ClusterArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, or - for standard input [default: the live cluster, the files of --with, or .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also review the platform's own subjects
    #[arg(long)]
    system: bool,
    /// An API server audit log, to find permissions that no request used: a file, a directory or -. Repeatable
    #[arg(long, value_name = "FILE")]
    audit_log: Vec<PathBuf>,
    /// Show only what has changed since this snapshot, dump or directory
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    /// In text, show the bindings behind each risk, and everything that is unused
    #[arg(short, long)]
    verbose: bool,
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    facts: ClusterArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    audit_logs::ensure_one_stream(&args.paths, &[&args.audit_log[..], args.against.as_slice()].concat())?;
    let facts = args.facts.is_only_with(&args.paths);
    let earlier = args.against.as_ref().map(|path| args.facts.earlier(facts).load_subjects(std::slice::from_ref(path)));
    let session = if facts { args.facts.load(&[])? } else { args.facts.load_subjects(&args.paths)? };
    let (earlier, cluster) = (earlier.transpose()?, &session.loaded.cluster);
    let read = || audit_logs::read(&args.audit_log, &review::is_reviewed(cluster, args.system));
    let usage = (!args.audit_log.is_empty()).then(read).transpose()?;
    let scope = ReviewScope { system: args.system, facts, usage: usage.as_ref() };
    let before = earlier
        .as_ref()
        .map(|earlier| AccessReview::new(&earlier.loaded.cluster, &ReviewScope { usage: None, ..scope }));
    let access_report = AccessReport::new(AccessReview::new(cluster, &scope), before.as_ref(), session.loaded);
    console::print_as(args.output.syntax(), |out, colour| access_report.write(args.output, args.verbose, colour, out))?;
    // The process ends sooner than a large review is taken apart.
    std::mem::forget(access_report);
    Ok(session.finish_reading(earlier.map_or(Status::Clear, |earlier| earlier.finish_reading(Status::Clear))))
}
