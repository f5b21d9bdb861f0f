//! `clearance fix`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clearance_host::{log_text, write::PendingFile};
use clearance_manifest::{limits::OBJECT_BYTES, to_yaml};
use clearance_model::wording::counted;
use clearance_plans::fix::Options;
use clearance_rules as rules;
use clearance_rules::{
    finding::{Property, Severity},
    survey::Survey,
};
use clearance_run::{
    fix::{
        Fixed, Note, Revision, advice, kustomize,
        owned::{Destination, PostRenderPatches, SourceFix, SourceFixPlanner},
    },
    output::{escape::inert, screen::Syntax},
};
use clearance_sources::Recipe;
use itertools::Itertools;
use serde_json::json;

use super::{
    Status, console,
    facts::{ClusterArgs, Session},
    nodes::ImageReading,
};

#[derive(clap::Args)]
pub struct Args {
    /// Files or directories, or - to write the fixed stream to standard output [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change the files, instead of printing a diff
    #[arg(long, conflicts_with = "from_error")]
    write: bool,
    /// Where a workload needs a grant, write an SCC that admits it and nothing more
    #[arg(long)]
    custom_scc: bool,
    /// Leave out the edits that can change how a program runs
    #[arg(long)]
    only_safe: bool,
    /// Read error messages from this file, or -, and print the RBAC rule or the edit that cures each
    #[arg(long, value_name = "LOG", conflicts_with = "paths")]
    from_error: Option<PathBuf>,
    /// With --from-error: the service account of a refused pod
    #[arg(long, value_name = "NAME", default_value = "default", requires = "from_error")]
    service_account: String,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// With -o kustomize: the folder to write the component to
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    facts: ClusterArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A unified diff
    Text,
    Json,
    /// A Kustomize component
    Kustomize,
    /// The values for one Helm chart
    Values,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let options = Options { custom_scc: args.custom_scc, only_safe: args.only_safe };
    if let Some(log) = &args.from_error {
        return from_error(log, &args, options);
    }
    let is_stream = args.paths.iter().any(|path| path == Path::new("-"));
    ensure!(
        !is_stream || (args.paths.len() == 1 && !args.write),
        "`-` cannot be combined with another path or with --write; pass facts with --with"
    );
    ensure!(args.output == Format::Kustomize || args.out.is_none(), "--out needs -o kustomize");
    ensure!(
        args.output != Format::Kustomize || !args.write,
        "-o kustomize changes no manifest: use --out, not --write"
    );
    ensure!(args.output != Format::Values || !args.write, "-o values changes no file: leave out --write, or -o values");
    args.facts.nodes.reading = ImageReading::All;
    args.facts.other_paths.extend(args.out.clone());
    let mut session = args.facts.load_subjects(&args.paths)?;
    ensure!(
        !args.custom_scc || session.loaded.cluster.settings.openshift().is_some(),
        "--custom-scc needs --platform openshift"
    );
    allow_many_open_files();
    let destination = if args.output == Format::Values { Destination::Values } else { Destination::Files };
    if destination == Destination::Values {
        let charts =
            session.deployed.deployment.judged().filter(|unit| matches!(unit.recipe(), Recipe::Chart(_))).count();
        ensure!(charts == 1, "-o values takes one chart or release, and the input has {charts}");
    }
    let plan_without = |unwritable: &BTreeMap<_, _>| {
        let severities = &session.config.rules;
        console::with_progress(
            || "fixing".into(),
            || match args.output {
                // A component patches what is rendered.
                Format::Kustomize => Fixed::plan(session.loaded, severities, options).into(),
                _ => {
                    SourceFixPlanner { deployed: session.deployed, severities, options, destination, unwritable }.plan()
                }
            },
        )
    };
    let (mut diffs, mut failures) = (String::new(), BTreeMap::new());
    let plan = loop {
        let (plan, mut drafts, known) = (plan_without(&failures), Vec::new(), failures.len());
        for revision in plan.fixed.revisions.iter().filter(|_| !is_stream && args.output != Format::Kustomize) {
            let done = match args.write {
                true => revision.drafts().map(|own| drafts.extend(own)),
                false => revision.diff(&session.loaded.mask).map(|diff| diffs.push_str(&diff)),
            };
            if let Err(error) = done {
                console::error(format_args!("{}: {error}", revision.name));
                failures.insert(revision.name.clone(), error.to_string());
            }
        }
        // One file may need another, so nothing is written until a plan can be as a whole.
        if failures.len() == known || !args.write {
            PendingFile::commit_all(drafts).context("cannot write")?;
            break plan;
        }
    };
    let fixed = &plan.fixed;
    let status = if failures.is_empty() { Status::failing_if(!fixed.left.is_empty()) } else { Status::Unusable };
    match args.output {
        Format::Kustomize => write_component(fixed, args.out.as_deref())?,
        Format::Values => print_text(&values_file(&plan))?,
        Format::Json => {
            let counts = json!({"workloads": fixed.workloads, "admittedBefore": fixed.admitted_before, "admittedAfter": fixed.admitted_after});
            console::print_json(
                &json!({"version": 1, "done": fixed.done, "left": fixed.left, "unreached": plan.unreached, "diff": diffs, "summary": counts}),
            )?;
        }
        Format::Text if is_stream => {
            let stream =
                fixed.revisions.first().map_or_else(|| unchanged(&session), |one| Ok(Revision::stream(one)))?;
            print_exact(&stream, Syntax::Unchanged)?
        }
        Format::Text => print_text(&diffs)?,
    }
    if args.output != Format::Json {
        if args.output != Format::Values {
            plan.unreached.iter().flat_map(unreached_lines).for_each(console::say);
        }
        summarise(fixed, args.write || is_stream);
        tell_unjudged(&session);
        tell_incurable(&session);
    }
    session.errors.retain(|error| fixed.errors.contains(error));
    Ok(session.finish(status))
}

/// Each file that changes is open until all are written.
fn allow_many_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
}

/// The values, and in comments what they cannot reach.
fn values_file(plan: &SourceFix) -> String {
    let values = plan.values.values().next().map_or("{}\n".into(), to_yaml);
    let comments = plan.unreached.iter().flat_map(unreached_lines).map(|line| format!("# {}\n", inert(&line)));
    values + &comments.collect::<String>()
}

fn unreached_lines(unreached: &PostRenderPatches) -> Vec<String> {
    let PostRenderPatches { chart, patches, grants } = unreached;
    let mut text = String::new();
    if !patches.is_empty() {
        text += &format!("No value of {chart} reaches this. A post-renderer's kustomization does:\n");
        text += &to_yaml(&json!({"patches": patches}));
    }
    if !grants.is_empty() {
        text += &format!("Apply this beside {chart}:\n");
        text.extend(grants.iter().map(|grant| format!("---\n{}", to_yaml(grant))));
    }
    text.lines().map(String::from).collect()
}

/// What is not judged is not fixed either.
fn tell_unjudged(session: &Session) {
    let cluster = &session.loaded.cluster;
    for finding in
        rules::unjudged(cluster).iter().chain(&rules::partial_pods(cluster)).filter(|finding| finding.waiver.is_none())
    {
        console::note(&finding.message);
    }
}

/// A warning does not fail the run, but silence would promise that the program works.
fn tell_incurable(session: &Session) {
    let cluster = &session.loaded.cluster;
    if cluster.settings.images.as_deref().is_none() {
        return;
    }
    let enabled = session.config.rules.enabled().into_iter().filter(|rule| rule.has(Property::AfterStart));
    for finding in rules::run(&Survey::new(cluster, None), &enabled.collect_vec(), rules::Edits::Kept) {
        if finding.waiver.is_none() && finding.fix.is_none() && finding.severity > Severity::Note {
            let help = &finding.help;
            console::note(format_args!(
                "{}: {}, and `fix` has no edit for it: {help}",
                finding.object, finding.message
            ));
        }
    }
}

fn unchanged(session: &Session) -> anyhow::Result<String> {
    let source = session
        .loaded
        .sources
        .get(session.loaded.cluster.settings.first_reported)
        .context("standard input was not read")?;
    source.text().context("cannot pass the input through")
}

fn print_text(text: &str) -> anyhow::Result<()> {
    print_exact(text, Syntax::Text)
}

/// A program gets the text with its tabs and line ends, and a terminal no control characters.
fn print_exact(text: &str, syntax: Syntax) -> anyhow::Result<()> {
    if io::stdout().is_terminal() {
        return console::print(|out, _| text.lines().try_for_each(|line| writeln!(out, "{}", inert(line))));
    }
    console::print_as(syntax, |out, _| out.write_all(text.as_bytes()))
}

fn write_component(fixed: &Fixed, folder: Option<&Path>) -> anyhow::Result<()> {
    let files = kustomize::files(fixed);
    let Some(folder) = folder else {
        return print_text(&files.iter().map(|(name, text)| format!("# {name}\n{text}")).join(""));
    };
    let texts = files.iter().map(|(name, text)| (*name, text.as_str())).collect_vec();
    console::write_folder(folder, &texts, |_| false)
}

fn summarise(fixed: &Fixed, is_done: bool) {
    let list = |verb: &str, notes: &[Note]| {
        for group in notes.chunk_by(|a, b| (&a.file, &a.object) == (&b.file, &b.object)) {
            console::say(format_args!("{verb} {} ({})", group[0].object, group[0].file));
            group.iter().for_each(|note| console::say(format_args!("  {note}")));
        }
    };
    list(if is_done { "fixed" } else { "would fix" }, &fixed.done);
    list("left", &fixed.left);
    let (files, workloads) = (counted(fixed.revisions.len(), "file"), counted(fixed.workloads, "workload"));
    let verb = if is_done { "changed" } else { "to change" };
    console::say(format_args!(
        "{files} {verb}; of {workloads}, {} admitted before and {} after",
        fixed.admitted_before, fixed.admitted_after
    ));
}

fn read_log(path: &Path) -> anyhow::Result<String> {
    let input: Box<dyn Read> = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    log_text::open(input)?.take(OBJECT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= OBJECT_BYTES, "larger than the limit of {} MiB", OBJECT_BYTES >> 20);
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn from_error(log: &Path, args: &Args, options: Options) -> anyhow::Result<Status> {
    let text = read_log(log).with_context(|| format!("cannot read {}", log.display()))?;
    let session = args.facts.load(&[])?;
    let advice = advice::for_log(&text, &session.loaded.cluster.settings, &args.service_account, options)?;
    ensure!(!advice.is_empty(), "found no refusal and no known container error in the text");
    match args.output {
        Format::Json => console::print_json(&json!({"version": 1, "advice": advice}))?,
        Format::Text | Format::Kustomize | Format::Values => {
            print_text(&advice.iter().map(advice::Advice::to_yaml).join("\n"))?
        }
    }
    Ok(session.finish(Status::Clear))
}
