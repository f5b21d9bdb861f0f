//! `clearance volumes`. The commands exist on every system, and work where files have owners and modes.

#[cfg(unix)]
mod preview;
#[cfg(unix)]
mod restore;

use std::path::PathBuf;

use super::{Status, TextOrJson};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what an fsGroup would do to a mounted directory; changes nothing
    Preview(PreviewArgs),
    /// Show the changes that would restore a snapshot, and apply them with --write
    Restore(RestoreArgs),
}

#[derive(clap::Args)]
pub struct PreviewArgs {
    /// The root of the volume
    dir: PathBuf,
    /// The pod's fsGroup
    #[arg(long, value_name = "GID", value_parser = clap::value_parser!(u32).range(..=i64::from(i32::MAX)))]
    fs_group: u32,
    /// The pod's fsGroupChangePolicy
    #[arg(long, value_name = "POLICY", default_value = "Always", ignore_case = true)]
    change_policy: PolicyName,
    /// Add only read access, as the kubelet does on a Secret or ConfigMap
    #[arg(long)]
    read_only: bool,
    /// Record every owner and mode in this new file, for `volumes restore`
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// The format; JSON lists every change
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum PolicyName {
    Always,
    OnRootMismatch,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file from `volumes preview --snapshot`
    snapshot: PathBuf,
    /// Where the tree is mounted now [default: where it was]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Change the files
    #[arg(long)]
    write: bool,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
}

#[cfg(unix)]
pub fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Preview(args) => preview::run(&args),
        Command::Restore(args) => restore::run(&args),
    }
}

#[cfg(not(unix))]
pub fn run(_: Command) -> anyhow::Result<Status> {
    anyhow::bail!("files have no group or mode on this system: run `clearance volumes` on Linux or macOS")
}
