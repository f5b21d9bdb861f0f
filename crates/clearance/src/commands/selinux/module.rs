//! `clearance selinux module`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use clearance_host::{
    selinux as delivery,
    selinux::{LogDiagnosis, Module, ModuleName},
};
use clearance_model::selinux::{CONTAINER, Obstacle, Remedy, SelinuxAccess};
use clearance_node::selinux;
use clearance_rules::survey::Survey;
use itertools::Itertools;

use crate::commands::{Status, console, facts::ClusterArgs};

#[derive(clap::Args)]
#[command(mut_arg("user", |user| user.long("as-user")))]
pub struct Args {
    /// Manifests whose hostPath volumes the new domain may use, or audit logs; - for manifests on standard input
    #[arg(value_name = "PATH", required_unless_present = "log")]
    paths: Vec<PathBuf>,
    /// An audit log; the new domain is allowed what it shows as denied. Use - for standard input
    #[arg(long, value_name = "FILE")]
    log: Vec<PathBuf>,
    /// Only the workload with this name
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// The module's name; the type is NAME.process
    #[arg(long, default_value = "workload")]
    name: ModuleName,
    /// How to deliver the module
    #[arg(long = "as", value_name = "FORM", default_value = "cil")]
    form: Form,
    /// The MachineConfigPool, for --as machineconfig
    #[arg(long, default_value = "worker")]
    pool: ModuleName,
    #[command(flatten)]
    facts: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// For `semodule -i`
    Cil,
    /// For OpenShift's Machine Config Operator, with an SCC
    Machineconfig,
    /// For the Security Profiles Operator, with an SCC
    Profile,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let (manifests, mut logs): (Vec<_>, Vec<_>) = args.paths.drain(..).partition(|path| {
        let is_manifest = path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end == *known));
        is_manifest || path.is_dir() || path.as_os_str() == "-"
    });
    logs.append(&mut args.log);
    args.facts.selinux = true;
    let mut accesses = Vec::new();
    if !logs.is_empty() {
        accesses.extend(from_logs(&args, &logs)?);
    }
    if !manifests.is_empty() {
        accesses.extend(from_manifests(&args, &manifests)?);
    }
    ensure!(!accesses.is_empty(), "the policy denies no container anything here, so there is no module to write");
    let module = Module::new(args.name, accesses)?;
    let text = match args.form {
        Form::Cil => module.to_string(),
        Form::Machineconfig => {
            format!("{}---\n{}", delivery::machine_config(&module, &args.pool), delivery::scc(&module))
        }
        Form::Profile => format!("{}---\n{}", delivery::profile(&module), delivery::scc(&module)),
    };
    console::print(|out, _| out.write_all(text.as_bytes()))?;
    Ok(Status::Clear)
}

fn from_logs(args: &Args, paths: &[PathBuf]) -> anyhow::Result<Vec<SelinuxAccess>> {
    let policy = args.facts.config()?.selinux_policy;
    let (log, status) = super::read_logs(paths);
    ensure!(status == Status::Clear, "no module is written while input is unreadable");
    let diagnosis = LogDiagnosis::of(&log, &policy);
    match diagnosis.help {
        Some(help) if diagnosis.remedy != Some(Remedy::CustomModule) => {
            console::note(format_args!("less would do: {help}"))
        }
        _ => diagnosis.notes.iter().for_each(console::note),
    }
    let denials = || log.denials().filter(|denial| denial.is_container && denial.obstacle(&policy) != Obstacle::Level);
    for source in denials().map(|denial| &denial.source).filter(|source| *source != CONTAINER).unique() {
        console::note(format_args!(
            "the new domain starts from `{CONTAINER}`: the extra permissions of `{source}` are not carried over"
        ));
    }
    Ok(denials().flat_map(|denial| denial.whole_action(&policy)).map(SelinuxAccess::for_everyday_use).collect())
}

fn from_manifests(args: &Args, paths: &[PathBuf]) -> anyhow::Result<Vec<SelinuxAccess>> {
    let session = args.facts.load_subjects(paths)?;
    ensure!(session.finish(Status::Clear) == Status::Clear, "no module is written while input is unreadable");
    let survey = Survey::new(&session.loaded.cluster, None);
    let policy = selinux::policy(survey.cluster.view());
    let is_chosen = |name: &str| args.workload.as_ref().is_none_or(|chosen| chosen == name);
    let chosen = survey.reported().filter(|judged| is_chosen(judged.workload.name())).collect_vec();
    if let (Some(name), true) = (&args.workload, chosen.is_empty()) {
        bail!("no workload is called `{name}`");
    }
    let mounts = chosen.iter().flat_map(|judged| judged.selinux.iter().flatten()).collect_vec();
    mounts.iter().flat_map(|mount| mount.assumptions()).chain([selinux::basis()]).unique().for_each(console::note);
    // Containers that write to one folder of the node mostly talk through a socket in it, as a CSI driver's do.
    let shared = chosen.iter().flat_map(|judged| {
        let users = judged.selinux.iter().flatten().into_group_map_by(|access| &access.mount.mount.name).into_values();
        users
            .filter(|all| !all.iter().map(|one| one.mount.slot).all_equal() && all.iter().any(|one| !one.read_only))
            .flatten()
    });
    let lacking = (mounts.iter().flat_map(|mount| mount.accesses()))
        .chain(shared.filter_map(|access| access.using_sockets()))
        .filter(|access| policy.allows(CONTAINER, [access]) != Some(true));
    Ok(lacking.map(SelinuxAccess::for_everyday_use).collect())
}
