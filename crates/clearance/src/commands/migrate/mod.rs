//! `clearance migrate`.

mod apply;
mod files;
mod grants;
mod labels;
mod nodes;
mod psp;
mod rbac;
mod text;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clearance_plans::migrate::Plan;
use serde::Serialize;

use super::{
    Status, TextOrJson, console,
    facts::{ClusterArgs, Session},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Raise each namespace to the strictest Pod Security level that it can enforce, or to --level
    Labels(Args),
    /// Replace PodSecurityPolicy with Pod Security and ValidatingAdmissionPolicy
    Psp(Args),
    /// Replace cluster-wide SCC grants with a Role and RoleBinding for each namespace and SCC
    Grants(Args),
    /// Replace a permissive binding for kubelets with the Node authorizer
    Nodes {
        /// Replay the requests in this API server audit log; - is standard input. Repeatable
        #[arg(long, value_name = "FILE")]
        audit_log: Vec<PathBuf>,
        #[command(flatten)]
        args: Args,
    },
    /// Replace accounts' roles with the smallest ones that allow their requests in an audit log
    Rbac(rbac::Options),
}

/// What every migration takes.
#[derive(clap::Args)]
pub struct Args {
    /// Files, directories or - [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write each step's manifests and commands to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Apply the steps to the live cluster, each after a dry run; stop at the first that is unsafe or has manual work
    #[arg(long, conflicts_with = "paths")]
    apply: bool,
    /// With --apply: a step whose manual work you have done. Repeatable
    #[arg(long, value_name = "STEP", requires = "apply")]
    done: Vec<String>,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    facts: ClusterArgs,
}

pub fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Labels(args) => labels::run(&args),
        Command::Psp(args) => psp::run(&args),
        Command::Grants(args) => grants::run(&args),
        Command::Nodes { audit_log, args } => nodes::run(&args, &audit_log),
        Command::Rbac(options) => rbac::run(&options),
    }
}

/// What a migration found, which is shown before its plan.
trait Discoveries: Serialize {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(Serialize)]
struct Json<'a, F> {
    version: u32,
    #[serde(flatten)]
    found: &'a F,
    #[serde(flatten)]
    plan: &'a Plan,
}

impl Args {
    fn load(&self) -> anyhow::Result<Session> {
        anyhow::ensure!(!self.apply || self.facts.is_live(), "--apply needs --cluster");
        self.out.iter().try_for_each(|folder| super::facts::refuse_tracked_link(folder))?;
        self.facts.load_subjects(&self.paths)
    }

    /// Shows a plan and does with it what the flags ask.
    fn conclude(&self, session: &Session, found: &impl Discoveries, plan: &Plan) -> anyhow::Result<Status> {
        match self.output {
            TextOrJson::Json => console::print_json(&Json { version: 1, found, plan })?,
            TextOrJson::Text => {
                console::print(|out, colour| found.write(colour, out).and_then(|()| text::write(plan, colour, out)))?
            }
        }
        if let Some(folder) = &self.out {
            files::write(plan, &session.loaded.sources, folder)?;
        }
        let has_gaps = session.loaded.cluster.snapshot().is_some_and(|live| !live.forbidden.is_empty());
        let status = session.finish(Status::failing_if(has_gaps || !plan.is_safe()));
        if has_gaps {
            console::note("the plan is not proved, because some kinds could not be listed");
        }
        if self.apply { apply::run(self, session, plan) } else { Ok(status) }
    }
}
