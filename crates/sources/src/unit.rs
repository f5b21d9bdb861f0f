//! One chart, kustomization, release or application, and what came of it.

use std::{path::PathBuf, sync::Arc};

use clearance_manifest::deployed::RenderedDocument;
use clearance_model::{
    install::Install,
    json::{group, text},
    unjudged::Gap,
};
use serde_json::Value;

use crate::{
    KustomizeTree, Recipe,
    context::CachedRendering,
    failure::RenderFailure,
    helm::{HelmRelease, unread::UnreadValue},
    json::names_kind,
    repository::Repository,
};

/// Where an object stands: in the file of the input at this position, or among the manifests of this unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    File(usize),
    Unit(usize),
}

/// The kinds that deploy something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Deployer {
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
    Template,
}

impl Deployer {
    /// A text without any of these holds none.
    pub(crate) const SIGNS: [&str; 9] = [
        "argoproj.io/v1alpha1",
        "'Template'",
        "toolkit.fluxcd.io/v",
        "extensions.fluxcd.io/v",
        "kind: Application",
        "\"Application",
        "kind: Template",
        "\"Template\"",
        "template.openshift.io",
    ];

    pub(crate) fn may_be_in(text: &str) -> bool {
        Self::SIGNS.iter().any(|sign| text.contains(sign))
    }

    /// Whether this line of a template is the `kind` of one that deploys other charts.
    pub(crate) fn is_named_by(line: &str) -> bool {
        line.starts_with("kind") && names_kind(line, &["Application", "ApplicationSet", "HelmRelease", "Kustomization"])
    }

    pub(crate) fn of(object: &Value) -> Option<Self> {
        match (group(object), text(&object["kind"])) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            ("template.openshift.io" | "", "Template") => Some(Self::Template),
            _ => None,
        }
    }
}

/// An object that deploys something.
#[derive(Debug)]
pub struct Owner {
    pub object: Value,
    pub(crate) deployer: Deployer,
    pub holder: Holder,
    /// The file in which it is written.
    pub file: Option<PathBuf>,
    /// A chart has made it.
    pub(crate) is_templated: bool,
    pub(crate) repository: Arc<Repository>,
    /// Its own, or the one that its holder gives it.
    pub namespace: Option<String>,
}

impl Owner {
    pub(crate) fn deploys_the_same(&self, other: &Self) -> bool {
        let keys = ["path", "sourceRef", "source", "sources", "chart", "chartRef", "generators"];
        keys.iter().all(|key| self.object["spec"][key] == other.object["spec"][key])
    }

    /// As whom, and into which cluster, it installs.
    pub(crate) fn installer(&self) -> String {
        let spec = &self.object["spec"];
        format!("{} {} {}", spec["serviceAccountName"], spec["kubeConfig"], spec["destination"])
    }

    pub fn is_helm_release(&self) -> bool {
        self.deployer == Deployer::HelmRelease
    }
}

/// What an owner asks for.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub recipe: Recipe,
    /// What tells it from the owner's other orders.
    pub label: String,
    /// Of the objects that name none.
    pub namespace: Option<String>,
    /// Where in the owner its `values` stand, as a JSON pointer.
    pub values_at: Option<String>,
    /// The same for its `patches`.
    pub patches_at: Option<String>,
    /// What it is rendered without.
    pub gaps: Vec<Gap>,
    /// What came from Secrets.
    pub secrets: Vec<String>,
    pub install: Install,
    /// A question that it answers otherwise than its alternatives do, such as which environment, and its answer.
    pub choice: Option<(&'static str, String)>,
    /// The name of its Application, if that has other sources.
    pub application: Option<String>,
    /// It is what an upgrade adds to the unit at this position.
    pub upgrades: Option<usize>,
}

impl Order {
    pub fn new(recipe: Recipe, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(String::from);
        Self {
            install: if matches!(recipe, Recipe::Chart(_)) { crate::install::HELM } else { Install::default() },
            recipe,
            label: String::new(),
            namespace,
            values_at: None,
            patches_at: None,
            gaps: Vec::new(),
            secrets: Vec::new(),
            choice: None,
            application: None,
            upgrades: None,
        }
    }
}

pub(crate) type Orders = Vec<Result<Order, RenderFailure>>;

#[derive(Debug)]
pub struct Unit {
    /// The name of its source, which no other unit has.
    pub name: String,
    /// `None` for a folder that is rendered for its own sake.
    pub owner: Option<Arc<Owner>>,
    pub tree: KustomizeTree,
    pub(crate) order: Order,
    pub(crate) digest: u64,
    /// Which of the words that `reach` asks about its files hold.
    pub(crate) mentions: Vec<&'static str>,
    /// `None` while no change is known to reach it.
    pub(crate) output: Option<CachedRendering>,
    /// Its files are the same as at an earlier commit, and a fact about it is not.
    pub(crate) has_new_facts: bool,
    /// Its files are in another repository.
    pub(crate) is_fetched: bool,
    pub(crate) unread: Vec<UnreadValue>,
    /// Its release as an upgrade, if the chart tells that from an install.
    pub(crate) upgrade: Option<HelmRelease>,
}

impl Unit {
    pub(crate) fn new(name: String, owner: Option<Arc<Owner>>, order: Order) -> Self {
        let (tree, digest, mentions, output, has_new_facts, is_fetched, unread, upgrade) = Default::default();
        Self { name, owner, order, tree, digest, mentions, output, has_new_facts, is_fetched, unread, upgrade }
    }

    /// Whether the value of a Secret may stand anywhere in its manifests.
    pub fn holds_secrets(&self) -> bool {
        !self.order.secrets.is_empty() || self.tree.copies_fields
    }

    /// Of the objects that name none.
    pub fn namespace(&self) -> Option<&str> {
        self.order.namespace.as_deref()
    }

    pub fn recipe(&self) -> &Recipe {
        &self.order.recipe
    }

    pub fn values_at(&self) -> Option<&str> {
        self.order.values_at.as_deref()
    }

    pub fn patches_at(&self) -> Option<&str> {
        self.order.patches_at.as_deref()
    }

    pub fn documents(&self) -> &[RenderedDocument] {
        self.output.iter().flatten().next().map_or(&[], |documents| documents)
    }

    pub fn failure(&self) -> Option<&RenderFailure> {
        self.output.as_ref()?.as_ref().err()
    }

    /// The chart or the folder, if it is in the repository.
    pub fn path(&self) -> Option<&std::path::Path> {
        match self.recipe() {
            _ if self.is_fetched => None,
            Recipe::Chart(release) => release.local_chart(),
            Recipe::Kustomization(build) => Some(&build.folder),
            Recipe::Files(_) | Recipe::Objects(..) => None,
        }
    }

    /// Whether it is a chart that nothing deploys, and for which the user gives no values.
    pub(crate) fn has_only_defaults(&self) -> bool {
        self.owner.is_none()
            && matches!(self.recipe(), Recipe::Chart(own) if own.values.is_empty() && own.flags.is_empty())
    }

    pub fn parent(&self) -> Option<usize> {
        match self.owner.as_ref()?.holder {
            Holder::Unit(parent) => Some(parent),
            Holder::File(_) => None,
        }
    }
}

/// The unit at `position`, and each that it comes from.
pub(crate) fn lineage(units: &[Unit], position: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(position), |position| units[*position].parent())
}
