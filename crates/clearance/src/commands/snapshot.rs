//! `clearance snapshot`.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use clearance::live::Snapshot;

use super::{
    Status,
    connection::{self, ConnectionArgs},
    console,
};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
    /// Where to list the kinds that may not be listed across the cluster [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Implied: a snapshot is always of a live cluster
    #[arg(long, hide = true)]
    cluster: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let snapshot = args.connection.snapshot(args.namespace.as_deref())?;
    match args.file.filter(|file| file != Path::new("-")) {
        Some(file) => replace(&file, &snapshot).with_context(|| format!("cannot write {}", file.display()))?,
        None => console::print(|out, _| snapshot.write(out))?,
    }
    connection::tell_gaps(snapshot.head());
    Ok(Status::Clear)
}

/// Half a snapshot would pass for a smaller cluster, so the file appears whole or not at all.
fn replace(file: &Path, snapshot: &Snapshot) -> std::io::Result<()> {
    if file.exists() && !file.is_file() {
        return snapshot.write(BufWriter::new(std::fs::File::create(file)?));
    }
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let mut out = BufWriter::new(draft.as_file());
    snapshot.write(&mut out).and_then(|()| out.flush())?;
    drop(out);
    Ok(draft.persist(file).map(drop)?)
}
