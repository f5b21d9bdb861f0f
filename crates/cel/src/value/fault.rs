//! Why an evaluation has no value.

use std::fmt;

/// What stops an evaluation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The real engine fails here too.
    Error(String),
    /// An error that no operator absorbs, such as the cost limit.
    Halt(String),
    /// The real engine may have a value, and we cannot know it. This names what is missing.
    Unknown(String),
}

pub type Fallible<T> = Result<T, Fault>;

/// Returns a [`Fault::Error`] with a formatted message.
#[macro_export]
macro_rules! fail {
    ($($words:tt)*) => { return Err($crate::value::Fault::Error(format!($($words)*))) };
}
pub use fail;

impl Fault {
    pub fn error(message: impl fmt::Display) -> Self {
        Self::Error(message.to_string())
    }

    /// The answer depends on `what`, which the input does not hold.
    pub fn needs(what: impl fmt::Display) -> Self {
        Self::Unknown(format!("needs {what}"))
    }

    /// The policy uses a construct that is not modelled.
    pub fn lacks(construct: impl fmt::Display) -> Self {
        Self::Unknown(format!("uses {construct}, which is not modelled"))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    /// An error with `context` before its message. Anything else stays as it is.
    pub fn within(self, context: impl fmt::Display) -> Self {
        match self {
            Self::Error(message) | Self::Halt(message) => Self::Error(format!("{context}: {message}")),
            unknown => unknown,
        }
    }

    /// Of two faults that an operator could not absorb, the one to report. What is unknown might have decided it.
    pub fn or(self, later: Self) -> Self {
        if later.is_unknown() && !self.is_unknown() { later } else { self }
    }

    /// Nothing in place of an error, where the engine overlooks one.
    pub fn overlook<T>(result: Fallible<T>) -> Fallible<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Self::Error(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Error(message) | Self::Halt(message) | Self::Unknown(message)) = self;
        f.write_str(message)
    }
}
