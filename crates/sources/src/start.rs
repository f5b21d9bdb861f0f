//! The files and folders of the input from which rendering starts.

use std::path::{Path, PathBuf};

use clearance_manifest::{
    RenderProgram as Program,
    deployed::{OpenedInputs, real_path},
    kustomization::{Kustomization, PathRole},
    objects_in,
};
use clearance_model::json::{given, items};
use rayon::prelude::*;
use serde_json::Value;

use crate::{
    Build, HelmRelease, Recipe, RenderContext, Values, charts::Metadata, deployer::Deployer, flux::artifact,
    helm::ChartSource, repository::Repository, unit::Order,
};

pub enum Start {
    /// The file at this position of the input.
    File(usize),
    /// One order for each environment.
    Folder(Vec<Order>),
}

pub struct Candidate {
    pub start: Start,
    pub path: PathBuf,
    /// It may deploy more, and so comes before the folders that only might be deployed by it.
    pub(crate) may_deploy: bool,
    /// The folders that its Kustomizations and Applications name, as far as its files show.
    pub targets: Vec<PathBuf>,
}

impl Candidate {
    /// Such a chart is judged in each, though a release renders it too.
    pub fn has_environments(&self) -> bool {
        matches!(&self.start, Start::Folder(orders) if orders.iter().any(|order| order.choice.is_some()))
    }
}

pub fn candidates(
    found: &OpenedInputs,
    context: &RenderContext,
    as_named: impl Fn(&Path) -> PathBuf + Sync,
    repository: impl Fn(&Path) -> Repository + Sync,
) -> Vec<Candidate> {
    let candidate = |start, path: PathBuf, texts: Vec<String>| {
        let texts: Vec<_> = texts.into_iter().filter(|text| Deployer::may_be_in(text)).collect();
        let named: Vec<_> =
            texts.iter().flat_map(|text| objects_in(text)).flat_map(|object| paths_in(&object)).collect();
        let repository = (!named.is_empty()).then(|| repository(&path));
        let targets = named
            .iter()
            .filter_map(|target| repository.as_ref()?.find(None, "", target).ok().map(|(_, found)| found))
            .collect();
        Candidate { start, path, may_deploy: !texts.is_empty(), targets }
    };
    let of_files = found.files.par_iter().enumerate().filter_map(|(position, file)| {
        let text = file.text_with(&Deployer::SIGNS)?;
        Some(candidate(Start::File(position), real_path(file.path().unwrap_or(Path::new("."))), vec![text.into()]))
    });
    let of_folders = found.folders.par_iter().filter_map(|folder| {
        let path = real_path(&folder.folder);
        let (orders, files) = match folder.renderer {
            Program::Helm => {
                (chart(&path, context)?, context.files.under(&path.join("templates"), "", |_| true).unwrap_or_default())
            }
            Program::Kustomize => {
                let order = kustomization(&path, context)?;
                let files = order.recipe.tree(context).files.into_iter().collect();
                (vec![order], files)
            }
        };
        let labelled = |order: Order| Order {
            label: format!("{}{}", as_named(&folder.folder).components().collect::<PathBuf>().display(), order.label),
            ..order
        };
        let texts = files.iter().filter_map(|file| context.files.text(file).ok()).collect();
        Some(candidate(Start::Folder(orders.into_iter().map(labelled).collect()), path, texts))
    });
    of_files.chain(of_folders).collect()
}

/// The folders that `object` names in its sources.
pub(crate) fn paths_in(object: &Value) -> Vec<String> {
    let spec = &object["spec"];
    if Deployer::of(object).is_none() {
        return artifact::folders(spec).map(String::from).collect();
    }
    let holders = [spec, &spec["source"]].into_iter().chain(items(&spec["sources"]));
    let generated = items(&spec["generators"]).iter().flat_map(|generator| items(&generator["git"]["directories"]));
    let paths = holders.chain(generated).filter_map(|holder| given(&holder["path"]));
    paths.map(|path| path.split('*').next().unwrap_or(path).into()).collect()
}

/// `None` for a library, which renders nothing, and for an archive that is no chart.
fn chart(path: &Path, context: &RenderContext) -> Option<Vec<Order>> {
    if Metadata::at(path, &context.files).map_or(!path.is_dir(), |metadata| metadata.is_library()) {
        return None;
    }
    let orders = context.options.of_chart(path).into_iter().map(|(environment, settings)| {
        let namespace = settings.namespace.as_deref();
        let release = HelmRelease {
            values: settings.values.into_iter().map(Values::File).collect(),
            flags: settings.set.iter().map(|value| format!("--set={value}")).collect(),
            ..HelmRelease::new(ChartSource::Local(path.into()), settings.release_name, namespace.unwrap_or("default"))
        };
        let label = environment.as_ref().map(|name| format!(", environment {name}")).unwrap_or_default();
        Order {
            label,
            choice: environment.map(|name| ("environment", name)),
            ..Order::new(Recipe::Chart(release), namespace)
        }
    });
    Some(orders.collect())
}

/// `None` for a Component that brings no pods of its own: it means something only where it is used.
fn kustomization(folder: &Path, context: &RenderContext) -> Option<Order> {
    let mut build = Build::of(folder.into());
    if let Some(own) = context.files.kustomization_in(folder).filter(Kustomization::is_component) {
        let resources: Vec<_> =
            own.paths().into_iter().filter(|(role, _)| *role == PathRole::Resource).map(|(_, path)| path).collect();
        let brought = crate::KustomizeTree::of(&resources, &context.files).bases;
        brought.iter().find(|file| context.files.text(file).is_ok_and(|text| text.contains("containers")))?;
        build.components = std::mem::take(&mut build.resources);
    }
    Some(Order::new(Recipe::Kustomization(build), None))
}
