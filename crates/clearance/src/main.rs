//! The `clearance` command line.

mod commands;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    commands::huge_pages::forbid();
    let status = commands::Cli::of_arguments(invoked_as()).run().unwrap_or_else(|error| {
        commands::console::error(format_args!("{error:#}"));
        commands::Status::Unusable
    });
    clearance_sources::clean_up();
    // At an ordinary exit the allocator hands back its memory page by page, which takes a tenth of a short run.
    #[cfg(unix)]
    if std::io::Write::flush(&mut std::io::stdout()).is_ok() {
        signal_hook::low_level::exit(status as i32);
    }
    ExitCode::from(status as u8)
}

/// The name for help and errors. `kubectl` and `oc` run a link called `kubectl-clearance` as their own command.
fn invoked_as() -> &'static str {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    match program.file_stem().and_then(|stem| stem.to_str()) {
        Some("kubectl-clearance") => "kubectl clearance",
        Some("oc-clearance") => "oc clearance",
        _ => "clearance",
    }
}
