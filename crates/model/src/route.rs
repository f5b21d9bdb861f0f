//! Places in the input, named by keys. Lines are looked up afterwards, and only for findings.

use std::fmt;

use crate::Text;

/// One input: a file, standard input or a live cluster. Facts from a later source replace those from an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub u32);

impl SourceId {
    /// The facts that ship with a Kubernetes or OpenShift release.
    pub const BUILT_IN: Self = Self(0);
    /// The objects that a plan adds, which come after every input.
    pub const PLANNED: Self = Self(u32::MAX);
}

/// Where an object was read. Only the reader interprets the fields after `line`. The default is built in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub source: SourceId,
    /// The object's first line, from 1.
    pub line: u32,
    /// The start in bytes of the document or list item that holds the object.
    pub offset: u64,
    /// The length in bytes of that document or item.
    pub length: u32,
    /// The object's node in that document or item.
    pub node: u32,
}

impl Origin {
    /// Whether the object ships with the cluster, and so has no file.
    pub fn is_built_in(&self) -> bool {
        self.source == SourceId::BUILT_IN
    }
}

/// One step down a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(Text),
    Index(usize),
}

impl From<&str> for Step {
    #[inline]
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The way from an object's root to a field. A route to an absent field is shown at its deepest ancestor.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Route(pub Vec<Step>);

/// Builds a [`Route`] from keys and indices: `route!["spec", "volumes", 2]`.
#[macro_export]
macro_rules! route {
    ($($step:expr),* $(,)?) => { $crate::route::Route(vec![$($crate::route::Step::from($step)),*]) };
}

impl Route {
    /// This route, one step deeper.
    #[must_use]
    pub fn to(mut self, step: impl Into<Step>) -> Self {
        self.0.push(step.into());
        self
    }

    /// This route, continued by `rest`.
    #[must_use]
    pub fn join(mut self, rest: &Route) -> Self {
        self.0.extend_from_slice(&rest.0);
        self
    }

    /// This route, with `start` before it.
    #[must_use]
    pub fn after(self, start: impl IntoIterator<Item = Step>) -> Self {
        let mut start = start.into_iter().peekable();
        if start.peek().is_none() { self } else { Self(start.chain(self.0).collect()) }
    }
}

impl fmt::Display for Route {
    /// Writes the route as the API server does: `spec.containers[0].image`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if key.contains(['.', '/']) => write!(f, "[{key}]")?,
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

/// A field of an object in the input.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub origin: Origin,
    pub route: Route,
}
