//! `clearance check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clearance::{
    Loaded, Report,
    baseline::Baseline,
    checkout::Checkout,
    engine::{finding::Severity, wording::counted},
    host::write::{Draft, Replacing},
    manifest::{Reader, Rendering},
    output::{self, Format},
};

use super::{Status, ask_server::AskServer, console, facts::Facts};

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
    /// Report only what has changed since this Git commit, such as origin/main
    #[arg(long, value_name = "REF", conflicts_with = "write_baseline")]
    against: Option<String>,
    /// A values file for each Helm chart. Repeatable
    #[arg(long, value_name = "FILE", help_heading = "Rendering")]
    values: Vec<PathBuf>,
    /// A value for each Helm chart. Repeatable
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Rendering")]
    set: Vec<String>,
    /// Do not run helm, kustomize or kubectl
    #[arg(long, conflicts_with_all = ["values", "set"], help_heading = "Rendering")]
    no_render: bool,
    #[command(flatten)]
    facts: Facts,
    #[command(flatten)]
    ask_server: AskServer,
}

impl Args {
    /// `locate` finds each values file.
    fn rendering(&self, locate: impl Fn(&Path) -> Option<PathBuf>) -> Option<Rendering> {
        let values =
            self.values.iter().filter_map(|path| locate(path)).map(|path| format!("--values={}", path.display()));
        let version = self.facts.named_kube_version().map(|version| format!("--kube-version={version}.0"));
        let helm_arguments =
            values.chain(self.set.iter().map(|value| format!("--set={value}"))).chain(version).collect();
        (!self.no_render).then_some(Rendering { helm_arguments })
    }

    /// The input as it was at `commit`.
    fn earlier(&self, commit: &str, current: &Loaded) -> anyhow::Result<Loaded> {
        ensure!(!self.paths.iter().any(|path| path == Path::new("-")), "--against compares files, not standard input");
        let paths = if self.paths.is_empty() { vec![".".into()] } else { self.paths.clone() };
        let checkout = Checkout::new(commit, &paths[0])?;
        let reader = Reader::new(current.cluster.settings.default_namespace())
            .rendering(self.rendering(|path| checkout.earlier(path)));
        let earlier = checkout.load(current, &paths, &reader);
        if !earlier.errors.is_empty() {
            console::note(format_args!("some of the input could not be read at {commit}, so its objects count as new"));
        }
        Ok(earlier)
    }
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    args.facts.sizes_threads = true;
    args.facts.rendering = args.rendering(|path| Some(path.into()));
    let session = args.facts.load_subjects(&args.paths)?;
    args.ask_server.run(&args.facts, &session, |_| true)?;
    let defaults = &session.config.defaults;
    let earlier = args.against.as_ref().map(|commit| args.earlier(commit, session.loaded)).transpose()?;
    let judge = || match &earlier {
        Some(earlier) => Report::of_change(earlier, session.loaded, &session.config.rules),
        None => Report::new(session.loaded, &session.config.rules),
    };
    let mut report = console::with_progress(|| "judging".into(), judge);
    match (&args.write_baseline, args.baseline.as_ref().or(defaults.baseline.as_ref())) {
        // A baseline of part of the input would make the rest look new later.
        (Some(_), _) if !session.loaded.errors.is_empty() => {
            console::note("no baseline is written while input is unreadable")
        }
        (Some(path), _) => {
            let baseline = Baseline::of(report.findings.iter().map(|located| &located.finding));
            let mut bytes = Vec::new();
            let replacing = Replacing::Kind("a baseline", &|old| Baseline::read(old).is_ok());
            baseline
                .write(&mut bytes)
                .and_then(|()| Draft::of_bytes(path, replacing, &bytes)?.commit())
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
