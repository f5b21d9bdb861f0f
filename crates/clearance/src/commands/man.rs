//! `clearance man`.

use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

use super::{Cli, Status, console};

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this folder, instead of printing the main one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    match args.out {
        Some(folder) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
        None => console::print(|out, _| clap_mangen::Man::new(Cli::command()).render(out))?,
    }
    Ok(Status::Clear)
}
