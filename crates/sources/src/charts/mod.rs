//! Charts as files, and where they are found.

pub(crate) mod chart;
mod schema;
pub(crate) mod store;

use std::path::PathBuf;

/// A value that is set, and that its chart never reads.
#[derive(Clone, Debug)]
pub(crate) struct UnreadValue {
    /// The chart's name.
    pub chart: String,
    pub keys: Vec<String>,
    pub nearest: Option<String>,
    /// The last file of values that sets it, unless the release itself does.
    pub file: Option<PathBuf>,
}
