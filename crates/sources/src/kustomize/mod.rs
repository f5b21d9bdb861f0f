//! Builds a kustomization from a copy in which every path has been resolved. Kustomize itself fetches nothing, runs
//! nothing, and opens no file of the repository.

mod charts;
mod copy;
mod edit;
mod remote;
mod stage;
mod tree;

use std::path::PathBuf;

pub(crate) use copy::Copy;
use serde_json::Value;
pub use tree::KustomizeTree;

use crate::{RenderContext, failure::RenderFailure};

/// A folder, and what is set on top of its files.
#[derive(Clone, Debug, Default)]
pub struct Build {
    /// The folder that it stands for.
    pub folder: PathBuf,
    pub(crate) resources: Vec<PathBuf>,
    pub(crate) components: Vec<PathBuf>,
    /// The other fields of a kustomization, or null.
    pub(crate) fields: Value,
    /// A kustomization may name files outside its folder, as under Flux.
    pub(crate) is_unrestricted: bool,
    /// More flags for the charts of `helmCharts`. `None` where Helm is off, as under Flux.
    pub(crate) helm_flags: Option<Vec<String>>,
}

impl Build {
    /// Of the kustomization in `folder`.
    pub(crate) fn of(folder: PathBuf) -> Self {
        Self { resources: vec![folder.clone()], folder, helm_flags: Some(Vec::new()), ..Self::default() }
    }

    pub fn tree(&self, context: &RenderContext) -> KustomizeTree {
        KustomizeTree::of(self.resources.iter().chain(&self.components), &context.files)
    }

    /// The fields of the outermost kustomization, as Flux or Argo CD leaves them.
    pub fn outermost(&self, context: &RenderContext) -> Value {
        let own = context.files.kustomization_in(&self.folder).filter(|_| self.resources.contains(&self.folder));
        let mut fields = own.map(|own| own.fields).unwrap_or_default();
        edit::apply(&mut fields, &self.fields);
        fields
    }

    pub(crate) fn copy(&self, context: &RenderContext) -> Result<Copy, RenderFailure> {
        context.may_run_programs()?;
        stage::copy_of(self, context)
    }
}
