//! `clearance snapshot`.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::Context;
use clearance_host::write::{PendingFile, Readers, Replacing};
use clearance_live::ClusterListing;
use clearance_run::output::screen::Syntax;

use super::{
    Status,
    connection::{self, ConnectionArgs},
    console,
};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
    /// The namespace in which to list a kind that you may not list cluster-wide [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Implied: a snapshot is always of a live cluster
    #[arg(long, hide = true)]
    cluster: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let snapshot = args.connection.snapshot(args.namespace.as_deref(), &[])?;
    match args.file.filter(|file| file != Path::new("-")) {
        Some(file) => replace(&file, &snapshot).with_context(|| format!("cannot write {}", file.display()))?,
        None => console::print_as(Syntax::Json, |out, _| snapshot.write(out))?,
    }
    connection::tell_gaps(snapshot.head());
    Ok(Status::Clear)
}

fn replace(file: &Path, snapshot: &ClusterListing) -> io::Result<()> {
    PendingFile::new(file, Replacing::Kind("a snapshot", &is_snapshot), Readers::Owner, |out| snapshot.write(out))?
        .commit()
}

/// A snapshot starts with an object that says so, however it has been formatted since.
fn is_snapshot(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(512).read_to_end(&mut head));
    head.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'"');
    let head = String::from_utf8_lossy(&head);
    read.is_ok() && head.contains("apiVersion:clearance.dev/") && head.contains("kind:Snapshot")
}
