//! What is known of the nodes: their runtime, and the images that they would pull.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use serde::Deserialize;

use super::Cluster;
use crate::{
    Text,
    model::image::{Image, USUAL_ARCHITECTURE},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Runtime {
    #[serde(rename = "containerd")]
    Containerd,
    #[serde(rename = "containerd-1")]
    Containerd1,
    #[serde(rename = "cri-o")]
    CriO,
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Containerd => "containerd 2",
            Self::Containerd1 => "containerd 1",
            Self::CriO => "CRI-O",
        })
    }
}

/// By the names that pods use: each architecture that was read, or why reading failed.
#[derive(Debug, Default)]
pub struct Images(pub BTreeMap<Text, Result<Vec<Image>, String>>);

impl Images {
    /// The image that a node of `architecture` runs. Where the image has no such build, it is another.
    pub fn get(&self, name: &str, architecture: Option<&str>) -> Option<&Image> {
        self.0.get(name)?.as_ref().ok()?.iter().find(|image| image.is_for(architecture.unwrap_or(USUAL_ARCHITECTURE)))
    }
}

/// What the caller says of the nodes.
#[derive(Debug, Default)]
pub struct NodeSettings {
    pub runtime: Option<Runtime>,
    /// `None` where no image was asked for.
    pub images: Option<Images>,
}

#[derive(Default)]
struct Known {
    settings: OnceLock<Arc<NodeSettings>>,
    reported_runtime: OnceLock<Option<Runtime>>,
}

#[doc(hidden)]
impl Cluster {
    /// Only the first call counts.
    pub fn describe_nodes(&self, settings: Arc<NodeSettings>) {
        let _ = self.derived::<Known>().settings.set(settings);
    }

    /// Gives this cluster the nodes of another state of it.
    pub fn take_nodes_from(&self, other: &Self) {
        other.derived::<Known>().settings.get().cloned().into_iter().for_each(|settings| self.describe_nodes(settings));
    }

    pub fn images(&self) -> Option<&Images> {
        self.derived::<Known>().settings.get()?.images.as_ref()
    }

    pub fn runtime(&self) -> Runtime {
        let enforces_selinux = self.settings.selinux || self.settings.openshift().is_some();
        self.known_runtime().unwrap_or(if enforces_selinux { Runtime::CriO } else { Runtime::Containerd })
    }

    /// The sentence to show where an answer rests on a runtime that nothing names.
    pub fn runtime_assumption(&self) -> Option<String> {
        let is_assumed = self.known_runtime().is_none() && self.settings.openshift().is_none();
        is_assumed.then(|| format!("assumed: the nodes run {}; --runtime names another", self.runtime()))
    }

    fn known_runtime(&self) -> Option<Runtime> {
        let known = self.derived::<Known>();
        let named = known.settings.get().and_then(|settings| settings.runtime);
        named.or_else(|| *known.reported_runtime.get_or_init(|| self.runtime_of_first_node()))
    }

    fn runtime_of_first_node(&self) -> Option<Runtime> {
        let node = self.original(self.facts.nodes.iter(None).next()?.origin)?;
        match node["status"]["nodeInfo"]["containerRuntimeVersion"].as_str()?.split_once("://")? {
            ("containerd", version) if version.starts_with("1.") => Some(Runtime::Containerd1),
            ("containerd", _) => Some(Runtime::Containerd),
            ("cri-o", _) => Some(Runtime::CriO),
            _ => None,
        }
    }
}
