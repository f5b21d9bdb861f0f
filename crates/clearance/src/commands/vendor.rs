//! `clearance vendor`.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clearance_host::write::{PendingFile, Replacing};
use clearance_manifest::deployed::{real_path, shown};
use clearance_model::wording::counted;
use clearance_run::output::{screen::Syntax, table::Table};
use clearance_sources::{
    Filling,
    vendor::{LOCK_FILE, Lock, Locked, Need, State},
};
use serde_json::json;

use super::{Status, TextOrJson, console, facts::ClusterArgs};

/// Downloads mostly wait, so more of them run than there are cores.
const SIDE_BY_SIDE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Files or directories [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fetch everything again, so that version ranges and branches resolve to their newest versions
    #[arg(long, requires = "pull")]
    update: bool,
    /// Also include what the input needed at this Git commit, for `check --against`
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// The format [default: text]
    #[arg(short, long)]
    output: Option<TextOrJson>,
    #[command(flatten)]
    facts: ClusterArgs,
}

type Needs = BTreeMap<String, (Need, State)>;

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let pulls = args.facts.inputs.pulls_charts();
    args.facts.inputs.filling = Some(match (pulls, args.update) {
        (false, _) => Filling::Never,
        (true, false) => Filling::Missing,
        (true, true) => Filling::All,
    });
    let threads = std::thread::available_parallelism().map_or(1, usize::from).max(SIDE_BY_SIDE);
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    let session = args.facts.load_against(&args.paths, args.against.as_deref())?;
    let context = &session.deployed.inputs.renderer.context;
    let (needs, folder) = (context.vendor().needs(), context.options.vendor.clone().unwrap_or_default());
    let old = context.vendor().lock()?.map(|lock| lock.files.clone()).unwrap_or_default();
    let lacking = needs.values().filter(|(_, state)| matches!(state, State::Absent | State::Failed(_))).count();
    // What was not fetched or read may name more, and so may the rest of the repository.
    let root = real_path(&folder).parent().map(Path::to_path_buf);
    let is_whole = args.paths.first().map_or(Some(real_path(Path::new("."))), |first| Some(real_path(first))) == root;
    let has_seen_all =
        is_whole && lacking == 0 && session.errors.is_empty() && !session.deployed.deployment.has_failure();
    let (unneeded, mut kept): (BTreeMap<_, _>, _) =
        old.into_iter().partition(|(name, _)| has_seen_all && !needs.contains_key(name));
    if pulls {
        kept.extend(needs.iter().filter_map(|(name, (_, state))| Some((name.clone(), locked(state)?.clone()))));
        write(&context.options.bounds.resolve(&folder)?, kept, &unneeded)
            .with_context(|| format!("cannot write to {}", shown(&folder)))?;
    }
    match args.output.unwrap_or_default() {
        TextOrJson::Json => console::print_json(
            &json!({"folder": shown(&folder), "sources": as_json(&needs), "unneeded": unneeded.values().collect::<Vec<_>>()}),
        )?,
        TextOrJson::Text => console::print(|out, colour| as_text(&needs, unneeded.len(), &folder, pulls, colour, out))?,
    }
    for (need, state) in needs.values() {
        if let State::Failed(reason) = state {
            console::error(format_args!("{}: {reason}", need.origin));
        }
    }
    session.errors.iter().for_each(console::error);
    Ok(if session.errors.is_empty() { Status::failing_if(lacking > 0) } else { Status::Unusable })
}

fn locked(state: &State) -> Option<&Locked> {
    if let State::Kept(locked) | State::Fetched(locked) = state { Some(locked) } else { None }
}

fn write(folder: &Path, files: BTreeMap<String, Locked>, unneeded: &BTreeMap<String, Locked>) -> std::io::Result<()> {
    let lock = Lock::new(files);
    let bytes = console::file_bytes(Syntax::Json, |out| {
        serde_json::to_writer_pretty(&mut *out, &lock).map_err(Into::into).and_then(|()| writeln!(out))
    })?;
    fs::create_dir_all(folder)?;
    let is_lock = |old: &Path| !old.is_symlink();
    PendingFile::of_bytes(&folder.join(LOCK_FILE), Replacing::Kind("a lock file", &is_lock), &bytes)?.commit()?;
    // The lock is the repository's, so only a name that we would have given is removed.
    for (name, _) in unneeded.iter().filter(|(name, locked)| **name == locked.need.file_name()) {
        fs::remove_file(folder.join(name))
            .or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

fn word(state: &State) -> &'static str {
    match state {
        State::Kept(_) => "kept",
        State::Fetched(_) => "fetched",
        State::Absent => "needed",
        State::Failed(_) => "failed",
    }
}

fn as_json(needs: &Needs) -> Vec<serde_json::Value> {
    let one = |(need, state): &(Need, State)| {
        let (resolved, sha256) = locked(state).map(|own| (&own.resolved, &own.sha256)).unzip();
        json!({"kind": need.kind, "origin": need.origin, "requested": need.requested, "resolved": resolved, "sha256": sha256, "state": word(state)})
    };
    needs.values().map(one).collect()
}

fn as_text(
    needs: &Needs,
    unneeded: usize,
    folder: &Path,
    pulls: bool,
    colour: bool,
    out: &mut dyn Write,
) -> std::io::Result<()> {
    let mut table = Table::new(["KIND", "ORIGIN", "REQUESTED", "RESOLVED", "STATE"]);
    for (need, state) in needs.values() {
        let resolved = locked(state).map(|own| own.resolved.clone()).unwrap_or_default();
        table.row([
            format!("{:?}", need.kind).to_lowercase(),
            need.origin.clone(),
            need.requested.clone(),
            resolved,
            word(state).into(),
        ]);
    }
    if !needs.is_empty() {
        table.write(colour, out)?;
        writeln!(out)?;
    }
    let here = needs.values().filter(|(_, state)| locked(state).is_some()).count();
    write!(out, "{} has {here} of {}", shown(folder), counted(needs.len(), "remote source"))?;
    if unneeded > 0 {
        write!(out, "; {} {unneeded} that nothing needs", if pulls { "removed" } else { "it also has" })?;
    }
    writeln!(
        out,
        "{}",
        if pulls || here == needs.len() { "" } else { "; `--pull` fetches the rest, and whatever those name" }
    )
}
