//! `clearance completions`.

use clap::CommandFactory;

use super::{Cli, Status, console};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    // The generator panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "clearance", &mut script);
    console::print(|out, _| out.write_all(&script))?;
    Ok(Status::Clear)
}
