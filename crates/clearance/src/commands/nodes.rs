//! The flags that describe the nodes: their runtime and their images.

use std::{path::PathBuf, sync::Arc};

use clearance_cluster::Runtime;
use clearance_images::{ImageSources, ImageUser, Progress};
use clearance_manifest::Bounds;
use clearance_model::image::Images;
use clearance_node::start;
use clearance_rules::survey::Survey;
use clearance_run::{Loaded, config::NodeOptions};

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
    pub fn runtime(&self) -> Option<Runtime> {
        self.runtime.map(|name| match name {
            RuntimeName::Containerd => Runtime::Containerd,
            RuntimeName::Containerd1 => Runtime::Containerd1,
            RuntimeName::CriO => Runtime::CriO,
        })
    }

    /// Reads the images that `loaded` names, and adds the files that cannot be read to its errors.
    pub fn images(
        &self,
        configured: &NodeOptions,
        pull: bool,
        bounds: Bounds,
        loaded: &mut Loaded,
    ) -> Option<Arc<Images>> {
        let sources = match self.reading {
            ImageReading::None => ImageSources::default(),
            ImageReading::All => ImageSources {
                paths: [&configured.images[..], &self.images].concat(),
                pull,
                bounds,
                dockerfiles: configured.dockerfiles.clone(),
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
        let gather = || {
            let survey = Survey::new(&loaded.cluster, None);
            let users = survey.reported().map(|judged| ImageUser {
                pod: &judged.pod,
                architecture: start::architecture(judged.view, &judged.pod),
                interpreters: start::interpreters(judged.view, judged.workload, &judged.pod),
            });
            sources.gather(&users.collect::<Vec<_>>(), &progress)
        };
        let (images, errors) = (!sources.is_empty()).then(|| console::with_progress(describe, gather))?;
        loaded.errors.extend(errors);
        Some(images.into())
    }
}
