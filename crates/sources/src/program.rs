//! The one way in which the user's own `helm`, `kustomize`, `kubectl` and `git` are run.
//!
//! A repository's words reach a program only inside `--flag=VALUE`, after `--`, or in files of a [`Scratch`].

use std::{
    ffi::OsStr,
    io::{self, Read},
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use itertools::Itertools;

use crate::{
    failure::RenderFailure,
    scratch::{Scratch, Supervised},
};

/// How long a program may run, unless the user says otherwise.
pub const TIMEOUT: Duration = Duration::from_secs(120);
const OUTPUT_BYTES: u64 = 256 << 20;

pub(crate) struct ExternalProgram {
    name: &'static str,
    command: Command,
    timeout: Duration,
}

impl ExternalProgram {
    /// Version managers and the programs themselves read settings from the `folder` in which they run.
    pub fn new(name: &'static str, folder: &Path, timeout: Duration) -> Self {
        let mut command = Command::new(name);
        // A relative entry would find a program in that folder.
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let absolute = std::env::split_paths(&search_path).filter_map(|entry| std::path::absolute(entry).ok());
        command.envs(std::env::join_paths(absolute).map(|path| ("PATH", path)));
        command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { name, command, timeout }
    }

    /// One that sees no plugin, no login and no cluster, and keeps its own temporary files in `scratch`.
    pub fn isolated(name: &'static str, scratch: &Scratch, timeout: Duration) -> Self {
        let own = ["HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "HELM_PLUGINS", "KUBECONFIG"];
        let program = Self::new(name, scratch.path(), timeout).env("TMPDIR", scratch.path());
        own.iter().fold(program, |program, name| program.env(name, scratch.path().join("none")))
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// What the program writes. If it fails, the reason is its own words after `action`.
    pub fn run(mut self, action: &str) -> Result<String, RenderFailure> {
        let name = self.name;
        let (status, [output, said]) = self.wait().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                RenderFailure::no_program(format!("`{name}` is not on the path"), format!("install `{name}`"))
            }
            _ => RenderFailure::aborted(format!("{name} {action}: {error}")),
        })?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&output).into());
        }
        let said = String::from_utf8_lossy(&said);
        // Go ends with these words when it runs out of memory or stack.
        if status.code().is_none_or(|code| code > 128) || said.lines().any(|line| line.starts_with("fatal error: ")) {
            return Err(RenderFailure::aborted(format!("{name} {action}: it was killed ({status})")));
        }
        let is_error = |line: &str| line.to_lowercase().starts_with("error");
        let lines = said.lines().skip(said.lines().position(is_error).unwrap_or(0)).map(str::trim);
        let reason = lines.filter(|line| !line.is_empty() && !line.starts_with("Use --debug")).take(4).join(" ");
        Err(RenderFailure::broken(format!("{name} {action}: {reason}")))
    }

    fn wait(&mut self) -> io::Result<(ExitStatus, [Vec<u8>; 2])> {
        let (start, timeout) = (Instant::now(), self.timeout);
        let late =
            || io::Error::other(format!("it did not end within {} s; `--timeout` allows more", timeout.as_secs()));
        let mut child = Supervised::spawn(&mut self.command)?;
        let (sender, received) = mpsc::channel();
        drain(0, child.0.stdout.take(), sender.clone())?;
        drain(1, child.0.stderr.take(), sender)?;
        let mut streams = [Vec::new(), Vec::new()];
        for _ in 0..2 {
            let (stream, bytes) = received.recv_timeout(timeout.saturating_sub(start.elapsed())).map_err(|_| late())?;
            streams[stream] = bytes?;
        }
        // It has closed both, and so has nearly always ended.
        while start.elapsed() < timeout {
            match child.0.try_wait()? {
                Some(status) => return Ok((status, streams)),
                None => std::thread::sleep(Duration::from_micros(200)),
            }
        }
        Err(late())
    }
}

type Drained = (usize, io::Result<Vec<u8>>);

fn drain(number: usize, pipe: Option<impl Read + Send + 'static>, sender: mpsc::Sender<Drained>) -> io::Result<()> {
    let read = move || {
        let mut bytes = Vec::new();
        match pipe.map_or(Ok(0), |pipe| pipe.take(OUTPUT_BYTES + 1).read_to_end(&mut bytes))? as u64 {
            ..=OUTPUT_BYTES => Ok(bytes),
            _ => Err(io::Error::other(format!("it wrote more than the limit of {} MiB", OUTPUT_BYTES >> 20))),
        }
    };
    std::thread::Builder::new().spawn(move || sender.send((number, read()))).map(drop)
}
