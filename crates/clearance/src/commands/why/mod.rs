//! `clearance why`.

mod observed;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, bail};
use clearance_cluster::Cluster;
use clearance_live as live;
use clearance_live::Symptoms;
use clearance_manifest::to_yaml;
use clearance_model::{Object, data::api_resources, version::KubeVersion, wording::ticked, workload::Workload};
use clearance_rules::survey::Judged;
use clearance_run::output::why::Explanation;
use itertools::Itertools;
use serde_json::json;

use self::observed::Observed;
use super::{Status, TextOrJson, ask_server::AskServer, console, facts::ClusterArgs, nodes::ImageReading};

#[derive(clap::Args)]
pub struct Args {
    /// The workload, such as deploy/web. With -n, only one in that namespace
    #[arg(value_name = "KIND/NAME")]
    workload: String,
    /// Files, directories, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
    /// Print only the whole pod as the cluster would store it, as YAML
    #[arg(long, conflicts_with = "output")]
    pod: bool,
    #[command(flatten)]
    facts: ClusterArgs,
    #[command(flatten)]
    ask_server: AskServer,
}

/// The workloads that KIND/NAME means: those in the chosen namespace and under review, if there are such.
fn named<'c>(cluster: &'c Cluster, kind: &str, name: &str) -> Vec<&'c Object<Workload>> {
    let mut named = cluster
        .workloads
        .iter()
        .filter(|workload| {
            let is_resource = workload
                .operated
                .as_ref()
                .is_some_and(|own| own.name == name && is_custom_kind(cluster, own.kind, kind));
            is_resource || (workload.name() == name && is_of_kind(workload, kind))
        })
        .collect_vec();
    keep_if_any(&mut named, |workload| cluster.settings.namespace.as_deref() == Some(workload.namespace()));
    keep_if_any(&mut named, |workload| cluster.is_reported(workload.origin));
    named
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let (kind, name) = args.workload.split_once('/').context("name the workload as KIND/NAME, such as deploy/web")?;
    args.facts.nodes.reading = ImageReading::All;
    let (sent_kind, sent_name) = (kind.to_owned(), name.to_owned());
    let sent = move |cluster: &Cluster| named(cluster, &sent_kind, &sent_name).iter().map(|one| one.origin).collect();
    args.ask_server.apply(&mut args.facts, Arc::new(sent))?;
    let session = args.facts.load_subjects(&args.paths)?;
    let cluster = &session.loaded.cluster;
    let named = named(cluster, kind, name);
    if named.is_empty() {
        session.finish(Status::Unusable);
        let names =
            cluster.workloads.iter().map(|workload| format!("{}/{}", workload.kind.to_lowercase(), workload.name()));
        let nearest =
            names.unique().k_smallest_by_key(3, |other| strsim::osa_distance(other, &args.workload)).collect_vec();
        let hint = if nearest.is_empty() { String::new() } else { format!("; the nearest: {}", ticked(nearest)) };
        bail!("the input has no workload `{}`{hint}", args.workload);
    }
    let chain = clearance_policy::chain(cluster);
    let judged = named.into_iter().map(|workload| Judged::new(&chain, cluster, workload)).collect_vec();
    let paths = judged.iter().map(|judged| Explanation::new(judged, &session.loaded.sources)).collect_vec();

    let observed: Vec<_> = judged
        .iter()
        .filter(|_| args.facts.is_live() && !args.pod)
        .map(|one| observe(&args.facts, one))
        .try_collect()?;
    match args.output {
        _ if args.pod => console::print(|out, _| {
            paths
                .iter()
                .filter_map(Explanation::pod)
                .try_for_each(|pod| write!(out, "---\n{}", to_yaml(&session.loaded.mask.hide_in(pod))))
        })?,
        TextOrJson::Json => {
            let mut workloads = json!(paths);

            observed.iter().enumerate().for_each(|(position, one)| workloads[position]["observed"] = json!(one));
            console::print_json(&json!({"version": 1, "workloads": workloads}))?
        }
        TextOrJson::Text => console::print(|out, colour| {
            paths.iter().enumerate().try_for_each(|(position, path)| {
                out.write_all(if position > 0 { b"\n" } else { b"" })?;
                path.write_text(colour, out)?;
                observed.get(position).map_or(Ok(()), |one| one.write_text(out))
            })
        })?,
    }
    Ok(session.finish(Status::failing_if(paths.iter().any(|path| path.admitted() == Some(false) || path.is_stopped()))))
}

fn observe(facts: &ClusterArgs, judged: &Judged<'_>) -> anyhow::Result<Observed> {
    let workload = judged.workload;
    let name = workload.built().map_or(workload.name(), |built| clearance_model::json::name(&built.manifest));
    let read = async |api| Ok::<_, live::Error>(Symptoms::read(&api, workload.shape, workload.namespace(), name).await);
    let symptoms = facts.connection.run(read)?;
    symptoms.failures.iter().for_each(console::note);
    Ok(Observed::new(&symptoms, judged))
}

fn is_of_kind(workload: &Object<Workload>, written: &str) -> bool {
    let word = written.split('.').next().unwrap_or(written);
    api_resources::built_in(KubeVersion::NEWEST).any(|known| known.is_called(workload.kind) && known.is_called(word))
}

fn is_custom_kind(cluster: &Cluster, kind: &str, written: &str) -> bool {
    let word = written.split('.').next().unwrap_or(written);
    [kind, &clearance_model::api_resource::usual_plural(kind)].iter().any(|own| own.eq_ignore_ascii_case(word))
        || cluster.resources().any(|known| known.kind() == kind && known.is_called(word))
}

fn keep_if_any<T>(items: &mut Vec<T>, is_preferred: impl Fn(&T) -> bool) {
    if items.iter().any(&is_preferred) {
        items.retain(is_preferred);
    }
}
