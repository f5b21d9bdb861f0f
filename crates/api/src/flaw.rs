//! A reason for which the API server refuses an object.

use std::fmt;

use clearance_model::{edit::Change, install::ApplySide, route::Route};

#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub kind: FlawKind,
    /// From the object.
    pub route: Route,
    /// In the API server's words.
    pub reason: String,
    pub hint: Option<Hint>,
    /// Where only one way of applying fails: whether the installer applies in that way, if it is known.
    pub is_this_way: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlawKind {
    /// The cluster has no such kind in this version.
    Unserved,
    UnknownField,
    /// The value cannot be decoded.
    WrongType,
    /// A field that must be there is not, as in a patch.
    Missing,
    Invalid,
    /// An update changes what cannot change.
    Immutable,
    /// Only this way of applying fails.
    OnlyWhenApplied(ApplySide),
    /// The input cannot decide it, and the reason names what is missing.
    Undecided,
}

/// What to do about a flaw.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    pub help: String,
    /// There are some only where one answer is right.
    pub edits: Vec<(Route, Change)>,
}

impl Flaw {
    pub fn new(kind: FlawKind, route: Route, reason: impl Into<String>) -> Self {
        Self { kind, route, reason: reason.into(), hint: None, is_this_way: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.cured(help, Vec::new())
    }

    pub(crate) fn cured(self, help: impl Into<String>, edits: Vec<(Route, Change)>) -> Self {
        Self { hint: Some(Hint { help: help.into(), edits }), ..self }
    }

    /// Whether the server finds it while it reads the request, before any admission plugin runs.
    pub fn is_of_decoding(&self) -> bool {
        matches!(self.kind, FlawKind::Unserved | FlawKind::UnknownField | FlawKind::WrongType)
    }

    pub fn is_certain(&self) -> bool {
        self.is_this_way.unwrap_or(!matches!(self.kind, FlawKind::OnlyWhenApplied(_) | FlawKind::Undecided))
    }

    /// The same in an object that holds this one at `start`.
    #[must_use]
    pub fn below(mut self, start: &Route) -> Self {
        let edited = self.hint.iter_mut().flat_map(|hint| &mut hint.edits).map(|(route, _)| route);
        edited.chain([&mut self.route]).for_each(|route| *route = start.clone().join(route));
        self
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            FlawKind::UnknownField => write!(f, "unknown field \"{}\"", self.route),
            _ if self.kind == FlawKind::Unserved || self.route.0.is_empty() => f.write_str(&self.reason),
            _ => write!(f, "{}: {}", self.route, self.reason),
        }
    }
}
