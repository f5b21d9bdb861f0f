//! The inputs of a run, by name.

use std::{path::PathBuf, sync::Arc};

use clearance_engine::{cluster::Annex, route::SourceId};

use crate::{Location, content::Content};

/// One input.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name shown to the user.
    pub name: String,
    /// `None` where the input is no file.
    pub path: Option<PathBuf>,
    /// Found in a directory, where not every file is meant for a cluster.
    pub(crate) discovered: bool,
    pub(crate) content: Arc<Content>,
    /// Of rendered manifests: the first line of each document, and the file that it came from.
    pub(crate) templates: Vec<(u32, PathBuf)>,
}

/// All inputs of a run. They carry the annex to a cluster, since a reading has no field for it.
#[derive(Debug, Default)]
pub struct Sources(pub(crate) Vec<Source>, pub(crate) Annex);

impl Sources {
    /// The input behind an origin. A built-in object has none.
    pub fn get(&self, id: SourceId) -> Option<&Source> {
        self.0.get((id.0 as usize).checked_sub(1)?)
    }

    /// The name of the file to show for a location.
    pub fn file<'s>(&'s self, location: &'s Location) -> &'s str {
        location.template.as_deref().unwrap_or_else(|| self.name(location.source))
    }

    /// The name of the input behind an origin, or `built in`.
    pub fn name(&self, id: SourceId) -> &str {
        self.get(id).map_or("built in", |source| &source.name)
    }
}
