//! `clearance images`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, ensure};
use clearance_host::write::{PendingFile, Replacing};
use clearance_images::{is_facts_file, to_facts};
use clearance_model::wording::counted;
use clearance_rules::survey::Survey;
use clearance_run::output::screen::Syntax;

use super::{Status, console, facts::ClusterArgs, nodes::ImageReading};

#[derive(clap::Args)]
pub struct Args {
    /// The manifests whose images are recorded: files, directories, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file to write, for --images [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    facts: ClusterArgs,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    ensure!(
        args.facts.inputs.pulls_images() || !args.facts.nodes.images.is_empty(),
        "say where the images are, with --pull or --images"
    );
    args.facts.nodes.reading = ImageReading::OfFlags;
    args.facts.other_paths.extend(args.out.clone());
    let session = args.facts.load_subjects(&args.paths)?;
    let cluster = &session.loaded.cluster;
    let images = cluster.settings.images.as_deref().context("no image was read")?;
    let survey = Survey::new(cluster, None);
    let named = survey.reported().flat_map(|judged| judged.pod.containers()).map(|(_, one)| &one.image);
    let mut lacking = 0;
    for name in named.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>() {
        let reason = images
            .0
            .get(name)
            .map_or(Some("it is not among the images"), |read| read.as_ref().err().map(String::as_str));
        lacking += usize::from(
            reason.inspect(|reason| console::note(format_args!("`{name}` is left out: {reason}"))).is_some(),
        );
    }
    let facts = to_facts(images);
    // A registry that is down for a moment must not cost the facts that a team has committed.
    let is_incomplete = !session.loaded.errors.is_empty() || images.0.values().any(Result::is_err);
    match &args.out {
        Some(path) if is_incomplete && path.exists() => {
            console::error(format_args!("{} is left as it is, since some images could not be read", path.display()));
            return Ok(session.finish(Status::Unusable));
        }
        Some(path) => {
            let bytes =
                console::file_bytes(Syntax::Json, |out| writeln!(out, "{}", serde_json::to_string_pretty(&facts)?))?;
            PendingFile::of_bytes(path, Replacing::Kind("a file of image facts", &is_facts_file), &bytes)
                .and_then(PendingFile::commit)
                .with_context(|| format!("cannot write {}", path.display()))?;
            console::note(format_args!("wrote {} to {}", counted(facts.images.len(), "image"), path.display()));
        }
        None => console::print_json(&facts)?,
    }
    Ok(session.finish(Status::failing_if(lacking > 0)))
}
