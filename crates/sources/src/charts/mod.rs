//! Charts as files, and where they are found.

mod chart;
mod schema;
mod store;

use std::path::PathBuf;

pub(crate) use chart::{CHART_BYTES, Chart, Dependency, Metadata};
pub(crate) use store::{ChartStore, Found, Remote};

/// A value that is set, and that its chart never reads.
#[derive(Clone, Debug)]
pub(crate) struct UnreadValue {
    /// The chart's name.
    pub chart: String,
    pub keys: Vec<String>,
    pub nearest: Option<String>,
    /// The last file of values that sets it, unless the release itself does.
    pub file: Option<PathBuf>,
    /// The keys that lead to it there, if that file is an outer chart's, which hands it on.
    pub outer_keys: Option<Vec<String>>,
}
