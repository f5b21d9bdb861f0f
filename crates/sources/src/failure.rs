//! Why a chart, kustomization, release or application has no manifests.

use std::io;

use clearance_manifest::OutOfBounds;
use clearance_model::unjudged::Gap;

#[derive(Clone, Debug)]
pub struct RenderFailure {
    pub gap: Gap,
    pub cause: FailureCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// The input is broken, and would fail wherever it was rendered.
    Broken,
    /// The chart itself refuses the values that it was given.
    RefusedValues,
    /// Something that it needs is not here.
    Lacking,
    /// The program for it is not here, or may not run.
    NoProgram,
    /// It leads out of the repository, passes a limit, or its program was killed. Nothing may stand in for it.
    Aborted,
}

impl RenderFailure {
    pub fn lacking(reason: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { gap: Gap { is_partial: false, reason: reason.into(), cure: cure.into() }, cause: FailureCause::Lacking }
    }

    pub fn broken(reason: impl Into<String>) -> Self {
        Self {
            cause: FailureCause::Broken,
            ..Self::lacking(reason, "correct that; the deployment would fail in the same way")
        }
    }

    #[must_use]
    pub(crate) fn cured_by(mut self, cure: impl Into<String>) -> Self {
        self.gap.cure = cure.into();
        self
    }

    pub(crate) fn aborted(reason: impl Into<String>) -> Self {
        Self { cause: FailureCause::Aborted, ..Self::lacking(reason, "") }
    }

    pub fn during(mut self, action: &str) -> Self {
        self.gap.reason = format!("{action}: {}", self.gap.reason);
        self
    }

    /// For what only the deploying program itself can work out.
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::lacking(format!("{what} is not modelled"), "render it yourself, and check the result")
    }

    pub(crate) fn no_program(reason: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { cause: FailureCause::NoProgram, ..Self::lacking(reason, cure) }
    }
}

impl std::fmt::Display for RenderFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.gap.reason)
    }
}

impl std::error::Error for RenderFailure {}

impl From<io::Error> for RenderFailure {
    fn from(error: io::Error) -> Self {
        let is_of_input = matches!(
            error.kind(),
            io::ErrorKind::NotFound
                | io::ErrorKind::InvalidData
                | io::ErrorKind::InvalidInput
                | io::ErrorKind::IsADirectory
                | io::ErrorKind::NotADirectory
                | io::ErrorKind::UnexpectedEof
        );
        match is_of_input && !OutOfBounds::is_cause_of(&error) {
            true => Self::broken(error.to_string()),
            false => Self::aborted(error.to_string()),
        }
    }
}
