//! Runs the user's own `helm`, `kustomize`, `kubectl` and `git`.

use std::{
    io,
    process::{Command, Stdio},
};

use clearance_engine::model::unjudged::Gap;
use itertools::Itertools;

/// Why a unit has no manifests.
#[derive(Clone, Debug)]
pub struct Failure {
    pub gap: Gap,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The input is broken, and would fail wherever it was rendered.
    Broken,
    /// Something that it needs is not here.
    Lacking,
    /// The program for it is not here, or may not run.
    NoProgram,
}

impl Failure {
    pub fn lacking(reason: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { gap: Gap { reason: reason.into(), cure: cure.into() }, cause: Cause::Lacking }
    }

    pub fn broken(reason: impl Into<String>) -> Self {
        Self {
            cause: Cause::Broken,
            ..Self::lacking(reason, "mend that; it fails in the same way when it is deployed")
        }
    }

    /// For what only the deploying program itself can work out.
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::lacking(format!("{what} is not modelled"), "render it yourself, and check the result")
    }

    pub fn no_program(reason: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { cause: Cause::NoProgram, ..Self::lacking(reason, cure) }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::broken(error.to_string())
    }
}

/// What the program writes.
pub fn run(command: &mut Command) -> Result<String, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Failure::no_program(format!("`{program}` is not on the path"), format!("install `{program}`")));
        }
        output => output?,
    };
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let is_error = |line: &str| line.to_lowercase().starts_with("error");
    let lines = said.lines().skip(said.lines().position(is_error).unwrap_or(0)).map(str::trim);
    let reason = lines.filter(|line| !line.is_empty() && !line.starts_with("Use --debug")).take(4).join(" ");
    Err(Failure::broken(format!("{program} could not render it: {reason}")))
}
