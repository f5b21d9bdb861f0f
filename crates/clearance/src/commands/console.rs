//! Standard output for results, and standard error for progress and messages.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    path::Path,
    sync::{
        LazyLock, PoisonError, RwLock,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;
use anyhow::Context;
use clearance_run::output::{
    escape::inert,
    mask::Mask,
    screen::{Screen, Syntax, screened},
};
use indicatif::ProgressBar;

/// A run that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(250);

static MASK: RwLock<Option<&Mask>> = RwLock::new(None);

/// From now on, nothing that is printed shows what `mask` hides.
pub fn hide(mask: &'static Mask) {
    *MASK.write().unwrap_or_else(PoisonError::into_inner) = Some(mask);
}

fn mask() -> &'static Mask {
    static NONE: LazyLock<Mask> = LazyLock::new(Mask::default);
    MASK.read().unwrap_or_else(PoisonError::into_inner).unwrap_or(&NONE)
}

/// What `write` makes, for a file.
pub fn file_bytes(syntax: Syntax, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Vec<u8>> {
    screened(mask(), syntax, write)
}

/// Writes files that are to be applied. A mask would spoil them, so none may need one.
pub fn write_folder(folder: &Path, files: &[(&str, &str)], is_of_kind: impl Fn(&str) -> bool) -> anyhow::Result<()> {
    let written = match files.iter().find(|(_, text)| mask().hides(text)) {
        Some((name, _)) => Err(io::Error::other(format!("{name} would hold the value of a Secret"))),
        None => clearance_host::write::write_folder(folder, files, is_of_kind),
    };
    written.with_context(|| format!("cannot write to {}", folder.display()))
}

/// Hands standard output to `write`, with whether it takes colour.
pub fn print(write: impl FnOnce(&mut dyn Write, bool) -> io::Result<()>) -> anyhow::Result<()> {
    print_as(Syntax::Text, write)
}

/// A reader that has gone is no error.
pub fn print_as(syntax: Syntax, write: impl FnOnce(&mut dyn Write, bool) -> io::Result<()>) -> anyhow::Result<()> {
    let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let stdout = io::stdout().lock();
    let mut out =
        Screen::new(if colour { AutoStream::auto(stdout) } else { AutoStream::always_ansi(stdout) }, mask(), syntax);
    match write(&mut out, colour).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// Prints one JSON value.
pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print_as(Syntax::Json, |out, _| {
        serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out))
    })
}

pub fn error(message: impl Display) {
    tell("error", AnsiColor::Red, &message);
}

pub fn note(message: impl Display) {
    tell("note", AnsiColor::Green, &message);
}

/// Prints a line of a command's account of its work.
pub fn say(line: impl Display) {
    // One write, so that a program which shares the terminal cannot split the line.
    let _ = io::stderr().write_all(format!("{}\n", inert(&mask().hide(&line.to_string()))).as_bytes());
}

fn tell(level: &str, colour: AnsiColor, message: &dyn Display) {
    let style = colour.on_default().bold();
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{level}{style:#}: {}", inert(&mask().hide(&message.to_string())));
}

/// A progress bar, with the counts.
pub fn bar(done: usize, all: usize) -> String {
    const WIDTH: usize = 24;
    format!("[{:WIDTH$}] {done}/{all}", "=".repeat(WIDTH * done / all.max(1)))
}

/// Runs `work`, showing `describe` on a terminal once it takes long.
pub fn with_progress<T>(describe: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let spinner = ProgressBar::new_spinner();
            while done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                spinner.set_message(describe());
                spinner.tick();
            }
            spinner.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
