//! `clearance can-apply`.

mod installs;
mod report;

use std::path::PathBuf;

use anyhow::ensure;
use clearance_plans::{
    install,
    install::{Installer, ServerAnswers},
};
use report::InstallReport;

use super::{Status, console, facts::ClusterArgs, question};

#[derive(clap::Args)]
pub struct Args {
    /// Manifests, charts, overlays, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The program that installs them [default: helm for a chart, else kubectl]
    #[arg(long, value_name = "PROGRAM")]
    installer: Option<Program>,
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    #[command(flatten)]
    facts: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Kubectl,
    /// kubectl apply --server-side
    ServerSide,
    /// Helm 4
    Helm,
    Helm3,
    Flux,
    Argocd,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Output {
    #[default]
    Text,
    Json,
    /// Only the roles and bindings to ask for, as YAML
    Grant,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let asker = args.facts.sign_in()?;
    let session = args.facts.load_subjects(&args.paths)?;
    let cluster = &session.loaded.cluster;
    let chosen = args.installer.map(|program| match program {
        Program::Kubectl => Installer::Kubectl,
        Program::ServerSide => Installer::ServerSide,
        Program::Helm => Installer::Helm,
        Program::Helm3 => Installer::Helm3,
        Program::Flux => Installer::Flux,
        Program::Argocd => Installer::ArgoCd,
    });
    let installs = installs::all(session.deployed, chosen);
    ensure!(
        installs.iter().any(|install| install.user.is_ok()),
        "name the installing user with --as USER, or ask about yourself with --cluster"
    );
    let mut server = args.facts.is_live().then(|| ServerAnswers::new(asker.clone()));
    let outcome = loop {
        let outcome = install::judge(cluster, &installs, server.as_ref());
        let questions = server.as_mut().map(ServerAnswers::take_questions).unwrap_or_default();
        let Some(server) = server.as_mut().filter(|_| !questions.is_empty()) else { break outcome };
        server.learn(args.facts.connection.inquire(questions)?);
    };
    let mut general: Vec<String> = question::assumptions(cluster).filter(|_| asker.is_none()).collect();
    if session.deployed.deployment.judged().any(|unit| unit.owner.is_some()) {
        general.push("a Git source that names this repository is assumed to hold the files on disk".into());
    }
    let report = InstallReport::new(&outcome, &installs, session.loaded, general);
    match args.output {
        Output::Json => console::print_json(&report)?,
        Output::Text => console::print(|out, colour| report.write(colour, out))?,
        Output::Grant => console::print(|out, _| report.write_grant(out))?,
    }
    let status = Status::failing_if(report.allowed != Some(true));
    Ok(if asker.is_some() { session.finish_reading(status) } else { session.finish(status) })
}
