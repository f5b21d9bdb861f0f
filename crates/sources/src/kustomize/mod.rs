//! Builds a folder through a kustomization around it, so that none of the user's files changes.

mod edit;
mod tree;

use std::path::{Component, Path, PathBuf};

use clearance_manifest::{
    deployed::{ChartEntry, Document, Written, real_path},
    settings_in, to_yaml,
};
use serde_json::{Value, json};
pub use tree::Tree;

use crate::{
    Workshop, files,
    helm::{Chart, ChartSource, Release, Remote},
    json::mapping_in,
    kustomizer::build,
    program::Failure,
};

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
}

impl Build {
    /// Of the kustomization in `folder`.
    pub(crate) fn of(folder: PathBuf) -> Self {
        Self { resources: vec![folder.clone()], folder, ..Self::default() }
    }

    pub fn tree(&self, workshop: &Workshop) -> Tree {
        Tree::of(self.resources.iter().chain(&self.components), &workshop.files)
    }

    /// The folder's own kustomization, if that is what is built and can be parsed.
    fn own_file<'t>(&self, tree: &'t Tree, workshop: &Workshop) -> Option<&'t PathBuf> {
        let own = tree.kustomizations.iter().find(|file| file.parent() == Some(&self.folder));
        let is_sound =
            |file: &&PathBuf| workshop.files.text(file).is_ok_and(|text| settings_in::<Value>(&text).is_ok());
        own.filter(|_| self.resources.contains(&self.folder)).filter(is_sound)
    }

    pub(crate) fn render(
        &self,
        tree: &Tree,
        charts: &[(PathBuf, Chart)],
        workshop: &Workshop,
    ) -> Result<Vec<Document>, Failure> {
        workshop.may_run_programs()?;
        if let Some(remote) = tree.remotes.first().filter(|_| !workshop.options.pull) {
            let address = remote.rsplit('@').next().unwrap_or(remote);
            return Err(Failure::lacking(
                format!("it needs the remote base {address}"),
                "allow fetching it with `--pull`",
            ));
        }
        let scratch = tempfile::tempdir()?;
        let (wrapper, copy) = (real_path(scratch.path()).join("wrapper"), real_path(scratch.path()).join("copy"));
        // Kustomize would fetch a chart into the user's folder, and it reads only what is on disk.
        let edited =
            self.own_file(tree, workshop).filter(|_| edit::says_anything(&self.fields) || !self.components.is_empty());
        let is_copied =
            edited.is_some() || !charts.is_empty() || tree.files.iter().any(|file| workshop.files.0.contains_key(file));
        let staged = |path: &Path| match is_copied {
            true => {
                copy.join(path.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
            }
            false => path.into(),
        };
        for file in tree.files.iter().filter(|file| is_copied && workshop.files.exists(file)) {
            files::place(&staged(file), &workshop.files.bytes(file)?)?;
        }
        charts.iter().try_for_each(|(folder, chart)| chart.write_to(&staged(folder)))?;
        for link in tree.links.iter().filter(|_| is_copied) {
            files::link(&staged(link), &staged(&real_path(link)))?;
        }

        // Kustomize takes no absolute path as a resource.
        let ways = |paths: &[PathBuf], from: &Path| -> Value {
            paths.iter().map(|path| files::relative(&staged(path), from)).collect()
        };
        let mut fields = self.fields.clone();
        fields["components"] = ways(&self.components, &edited.map_or(wrapper.clone(), |_| staged(&self.folder)));
        if let Some(file) = edited {
            let mut own = mapping_in(&workshop.files.text(file)?);
            edit::apply(&mut own, &std::mem::replace(&mut fields, json!({})));
            files::place(&staged(file), to_yaml(&own).as_bytes())?;
        }
        fields["resources"] = ways(&self.resources, &wrapper);
        let mut flags =
            Vec::from_iter(self.is_unrestricted.then(|| "--load-restrictor=LoadRestrictionsNone".to_owned()));
        if !charts.is_empty() {
            flags.extend(["--enable-helm".into(), format!("--helm-kube-version={}", workshop.target().release)]);
            flags.extend(workshop.api_versions().map(|version| format!("--helm-api-versions={version}")));
        }
        let original = |way: &str| {
            let path = real_path(&wrapper.join(way));
            let file = tree.files.iter().filter(|_| is_copied).find(|file| staged(file) == path).unwrap_or(&path);
            Written::File(file.clone())
        };
        build(&wrapper, fields, &flags, original).map_err(|mut failure| {
            let [staged, real] = [staged(&self.folder), self.folder.clone()].map(|path| path.display().to_string());
            failure.gap.reason = innermost(&failure.gap.reason).replace(&staged, &real);
            if let Some((_, plugin)) = failure.gap.reason.rsplit_once("unable to load external plugin '") {
                let name = plugin.split('\'').next().unwrap_or_default();
                return Failure::unsupported(format!("its Kustomize plugin `{name}`"));
            }
            if ["helm version -c", "requires helm V3"].iter().any(|words| failure.gap.reason.contains(words)) {
                return Failure::lacking("this Kustomize cannot run Helm 4", "install `kustomize` 5.8.1 or later");
            }
            failure
        })
    }
}

/// Kustomize says at each level that the one below is neither a file nor a folder.
fn innermost(said: &str) -> String {
    let last = ["recursed accumulation of path", "accumulating components:", "couldn't make target for path"]
        .iter()
        .filter_map(|words| said.rfind(words))
        .max();
    match (said.split_once("could not render it: "), last) {
        (Some((program, _)), Some(last)) => format!("{program}could not render it: {}", &said[last..]),
        _ => said.into(),
    }
}

/// The chart of an entry of `helmCharts`, with its dependencies, and the folder in which Kustomize looks for it.
pub(crate) fn chart_of(entry: &ChartEntry, workshop: &Workshop) -> Result<(PathBuf, Chart), Failure> {
    let ChartEntry { folder, name, repository, version } = entry.clone();
    let source = match folder.exists() || repository.is_empty() {
        true => ChartSource::Local(folder.clone()),
        false => ChartSource::Remote(Remote { repository, name, version, is_plain_http: false }),
    };
    Ok((folder, Release::new(source, None, "").fetch(workshop)?.chart))
}
