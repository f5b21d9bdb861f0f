//! A folder that a program is likely to write to.

use clearance_model::Text;
use serde::Serialize;

/// The working directory, a `VOLUME`, or a topmost folder that a user other than root owns.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Folder {
    pub path: Text,
    pub writable: Option<bool>,
    /// The image made it for its user to write to, and no volume replaces it.
    #[serde(skip)]
    pub is_meant: bool,
    #[serde(skip)]
    pub is_empty: bool,
    /// `readOnlyRootFilesystem` is in the way, whoever writes.
    #[serde(skip)]
    pub is_read_only: bool,
    #[serde(skip)]
    pub(crate) is_in_volume: bool,
    /// The folder above it that the process may not enter.
    #[serde(skip)]
    pub blocked_by: Option<Text>,
}

impl Folder {
    /// Adding a user makes one, whether or not the program uses it.
    pub fn is_home(&self) -> bool {
        self.path.strip_prefix("/home/").is_some_and(|name| !name.contains('/'))
    }
}
