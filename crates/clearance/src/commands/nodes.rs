//! The flags that describe the nodes: their runtime and their images.

use std::path::PathBuf;

use clearance::{
    Loaded,
    config::NodeOptions,
    engine::cluster::{NodeSettings, Runtime},
    images::{ImageSources, Progress},
};
use clearance_manifest::Bounds;

use super::console;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The nodes")]
pub struct NodeArgs {
    /// An OCI layout, an OCI or `docker save` archive, a file of `clearance images`, or a folder of those. Repeatable
    #[arg(long, value_name = "[NAME=]PATH")]
    pub(super) images: Vec<PathBuf>,
    /// The container runtime [default: what the nodes say; cri-o on OpenShift and with --selinux; else containerd]
    #[arg(long)]
    runtime: Option<RuntimeName>,
    /// Set by the commands that tell whether containers start.
    #[arg(skip)]
    pub(super) reading: ImageReading,
}

/// Which images a command reads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ImageReading {
    #[default]
    None,
    All,
    /// Not the configuration's, which are those that are to be replaced.
    OfFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RuntimeName {
    /// containerd 2
    Containerd,
    #[value(name = "containerd-1")]
    Containerd1,
    CriO,
}

impl NodeArgs {
    /// Reads the images that `loaded` names, and adds the files that cannot be read to its errors.
    pub fn describe(&self, configured: NodeOptions, pull: bool, bounds: Bounds, loaded: &mut Loaded) {
        let runtime = self.runtime.map(|name| match name {
            RuntimeName::Containerd => Runtime::Containerd,
            RuntimeName::Containerd1 => Runtime::Containerd1,
            RuntimeName::CriO => Runtime::CriO,
        });
        let sources = match self.reading {
            ImageReading::None => ImageSources::default(),
            ImageReading::All => ImageSources {
                paths: [configured.images, self.images.clone()].concat(),
                pull,
                bounds,
                dockerfiles: configured.dockerfiles,
            },
            ImageReading::OfFlags => {
                ImageSources { paths: self.images.clone(), pull, bounds, ..ImageSources::default() }
            }
        };
        let progress = Progress::default();
        let describe = || {
            let [done, all] = progress.counts();
            format!("reading images {}", console::bar(done, all))
        };
        let gathered = (!sources.is_empty())
            .then(|| console::with_progress(describe, || sources.gather(&loaded.cluster, &progress)));
        let (images, errors) = gathered.unzip();
        loaded.errors.extend(errors.unwrap_or_default());
        loaded.cluster.describe_nodes(NodeSettings { runtime: runtime.or(configured.runtime), images }.into());
    }
}
