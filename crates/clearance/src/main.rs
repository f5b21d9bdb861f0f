//! The `clearance` command line.

mod commands;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = commands::Cli::parse().run().unwrap_or_else(|error| {
        commands::console::error(format_args!("{error:#}"));
        commands::Status::Unusable
    });
    ExitCode::from(status as u8)
}
