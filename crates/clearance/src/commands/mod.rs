//! The commands, a file each.

mod access;
mod ask_server;
mod audit_logs;
mod can_apply;
mod can_i;
mod check;
mod completions;
mod connection;
pub mod console;
mod controller;
mod facts;
mod fix;
#[cfg(target_os = "linux")]
pub mod huge_pages;
mod images;
mod inputs;
mod man;
mod migrate;
mod nodes;
mod question;
mod review;
mod rules;
mod selinux;
mod serve;
mod signals;
mod snapshot;
mod vendor;
mod volumes;
mod who_can;
mod why;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

/// Tells what Kubernetes and OpenShift will do to a workload, why, and the least change or grant.
#[derive(Parser)]
#[command(name = "clearance", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
enum Command {
    /// Report what the cluster would refuse or change in your manifests, and what would fail on the node
    Check(check::Args),
    /// Explain one workload's verdict: each gate, each candidate policy, each change to the pod
    Why(why::Args),
    /// Make the least edits and grants that get workloads admitted
    Fix(fix::Args),
    /// Fetch the remote charts, bases and Git sources that the input needs, so that CI needs no network
    Vendor(vendor::Args),
    /// Record the facts about your images that `check` needs, so that CI needs no registry
    Images(images::Args),
    /// Plan a migration, and prove that it breaks nothing or list what it breaks
    #[command(subcommand)]
    Migrate(migrate::Command),
    /// Explain SELinux denials, and write modules
    #[command(subcommand)]
    Selinux(selinux::Command),
    /// Preview what fsGroup does to a mounted directory, and undo it
    #[command(subcommand)]
    Volumes(volumes::Command),
    /// List who holds dangerous permissions, and which permissions are unused
    Access(access::Args),
    /// List each object that a user could not install, and the least grant to ask for
    CanApply(can_apply::Args),
    /// Tell whether a user may make a request, and by which bindings
    CanI(can_i::Args),
    /// List who may make a request
    WhoCan(who_can::Args),
    /// Answer the SubjectAccessReviews and AdmissionReviews on standard input
    Review(review::Args),
    /// Write a live cluster's facts to a file, for --with
    Snapshot(snapshot::Args),
    /// Run the validating admission webhook
    Serve(serve::Args),
    /// Run the controller that turns SccGrants into Roles and RoleBindings
    Controller(controller::Args),
    /// List the rules, or explain one
    Rules(rules::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the manual page
    Man(man::Args),
}

/// The exit status. Of two, the greater counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing at error severity, or a yes.
    Clear = 0,
    /// Findings at error severity, or a no.
    Findings = 1,
    /// Bad usage, or input that could not be read.
    Unusable = 2,
}

impl Status {
    /// [`Status::Findings`] if `failed`, else [`Status::Clear`].
    fn failing_if(failed: bool) -> Self {
        if failed { Self::Findings } else { Self::Clear }
    }
}

/// The formats of commands other than `check`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum TextOrJson {
    #[default]
    Text,
    Json,
}

#[cfg(unix)]
impl TextOrJson {
    fn syntax(self) -> clearance_run::output::screen::Syntax {
        use clearance_run::output::screen::Syntax;
        if self == Self::Json { Syntax::Json } else { Syntax::Text }
    }
}

impl Cli {
    /// Parses this process's arguments, or prints the help or an error and exits.
    pub fn of_arguments(program: &'static str) -> Self {
        // The parser of all commands takes as long to build as a small file takes to check.
        let only_check = || {
            let parser = check::Args::augment_args(clap::Command::new("check"));
            let matches = parser.try_get_matches_from(std::env::args_os().skip(1)).ok()?;
            Some(Self { command: Command::Check(check::Args::from_arg_matches(&matches).ok()?) })
        };
        std::env::args_os().nth(1).filter(|first| first == "check").and_then(|_| only_check()).unwrap_or_else(|| {
            let matches = Self::command().bin_name(program).get_matches();
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }

    pub fn run(self) -> anyhow::Result<Status> {
        match self.command {
            Command::Check(args) => check::run(args),
            Command::Why(args) => why::run(args),
            Command::Fix(args) => fix::run(args),
            Command::Vendor(args) => vendor::run(args),
            Command::Images(args) => images::run(args),
            Command::Migrate(command) => migrate::run(command),
            Command::Selinux(command) => selinux::run(command),
            Command::Volumes(command) => volumes::run(command),
            Command::Access(args) => access::run(args),
            Command::CanApply(args) => can_apply::run(args),
            Command::CanI(args) => can_i::run(args),
            Command::WhoCan(args) => who_can::run(args),
            Command::Review(args) => review::run(args),
            Command::Snapshot(args) => snapshot::run(args),
            Command::Serve(args) => serve::run(args),
            Command::Controller(args) => controller::run(args),
            Command::Rules(args) => rules::run(args),
            Command::Completions(args) => completions::run(args),
            Command::Man(args) => man::run(args),
        }
    }
}
