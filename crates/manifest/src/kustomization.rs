//! The files and folders that a kustomization names, each read from the field that Kustomize reads it from.

use std::path::{Path, PathBuf};

use crate::{Node, Tree, paths::real_path};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Every path is a real one.
#[derive(Clone, Debug, Default)]
pub struct Kustomization {
    pub file: PathBuf,
    pub is_component: bool,
    /// Files of whole objects, bases and components.
    pub resources: Vec<PathBuf>,
    /// The configurations of generators and transformers, or folders that make them.
    pub plugins: Vec<PathBuf>,
    /// Patches and values.
    pub patches: Vec<PathBuf>,
    /// Any other file.
    pub data: Vec<PathBuf>,
    pub charts: Vec<ChartEntry>,
    /// The addresses of the resources that Kustomize would fetch.
    pub remotes: Vec<String>,
    /// The symbolic links on the way to what it names.
    pub links: Vec<PathBuf>,
}

/// An entry of `helmCharts`.
#[derive(Clone, Debug)]
pub struct ChartEntry {
    /// Where Kustomize looks for the chart, and would unpack it.
    pub folder: PathBuf,
    pub name: String,
    pub repository: String,
    pub version: String,
}

fn list<'t>(node: Node<'t>, keys: &[&str]) -> Vec<Node<'t>> {
    keys.iter().filter_map(|key| node.get(key)).flat_map(Node::items).collect()
}

fn is_remote(name: &str) -> bool {
    let host = name.split('/').next().filter(|_| name.contains('/')).unwrap_or_default();
    name.contains("://")
        || name.starts_with("git@")
        || name.contains("?ref=")
        || ["github.com", "gitlab.com", "bitbucket.org"].contains(&host)
}

fn links_to(folder: &Path, name: &str) -> Vec<PathBuf> {
    let links = Path::new(name).ancestors().map(|way| folder.join(way)).filter(|path| path.is_symlink());
    links.filter_map(|link| Some(real_path(link.parent()?).join(link.file_name()?))).collect()
}

impl Kustomization {
    pub fn has_name(path: &Path) -> bool {
        path.file_name().is_some_and(|name| NAMES.iter().any(|known| name == *known))
    }

    /// The one in `folder`, whose files `text_of` reads.
    pub fn in_folder(folder: &Path, text_of: impl Fn(&Path) -> Option<String>) -> Option<Self> {
        let mut files = NAMES.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
        files.find_map(|file| Self::parse(&file, &text_of(&file)?))
    }

    /// `None` for Flux's kind of the same name, which is an object like any other.
    pub fn parse(file: &Path, text: &str) -> Option<Self> {
        let folder = real_path(file.parent()?);
        let mut own = Self { file: folder.join(file.file_name()?), ..Self::default() };
        let (tree, _) = Tree::parse_prefix(text);
        let Some(root) = tree.roots().find(|root| !root.is_null()) else { return Some(own) };
        let word = |node: Node<'_>, key: &str| {
            node.get(key).map(|value| value.as_str().unwrap_or(&text[value.span()]).to_owned())
        };
        if word(root, "apiVersion").is_some_and(|version| version.contains("fluxcd.io")) {
            return None;
        }
        own.is_component = word(root, "kind").as_deref() == Some("Component");
        // Some fields take a whole object in place of a path.
        let mut paths = |nodes: Vec<Node<'_>>| {
            let names = nodes.into_iter().filter_map(Node::as_str).filter(|name| !name.contains(['\n', '{']));
            let (remote, local): (Vec<_>, Vec<_>) =
                names.partition(|name| is_remote(name) && !folder.join(name).exists());
            own.remotes.extend(remote.into_iter().map(String::from));
            let local = local
                .into_iter()
                .map(|name| if folder.join(name).exists() { name } else { name.rsplit('=').next().unwrap_or(name) });
            own.links.extend(local.clone().flat_map(|name| links_to(&folder, name)));
            local.map(|name| real_path(&folder.join(name))).collect::<Vec<_>>()
        };
        let inner = |lists: &[&str], key: &str| -> Vec<_> {
            let values = list(root, lists).into_iter().filter_map(|item| item.get(key));
            values.flat_map(|value| value.items().chain([value])).collect()
        };
        let generators = ["configMapGenerator", "secretGenerator"];
        own.resources = paths(list(root, &["resources", "bases", "components"]));
        own.plugins = paths(list(root, &["generators", "transformers", "validators"]));
        let patches = [
            inner(&["helmCharts"], "valuesFile"),
            inner(&["helmCharts"], "additionalValuesFiles"),
            inner(&generators[..1], "files"),
            list(root, &["patchesStrategicMerge", "patches"]),
            inner(&["patches", "patchesJson6902"], "path"),
        ];
        own.patches = paths(patches.concat());
        let data = [
            list(root, &["crds", "configurations"]),
            inner(&generators[1..], "files"),
            inner(&generators, "envs"),
            inner(&generators, "env"),
            inner(&["replacements"], "path"),
            root.at(&["openapi", "path"]).into_iter().collect(),
        ];
        own.data = paths(data.concat());

        let home = folder
            .join(root.get("helmGlobals").and_then(|globals| word(globals, "chartHome")).unwrap_or("charts".into()));
        for entry in list(root, &["helmCharts"]) {
            let [name, repository, version] =
                ["name", "repo", "version"].map(|key| word(entry, key).unwrap_or_default());
            let home = if repository.is_empty() || version.is_empty() {
                home.clone()
            } else {
                home.join(format!("{name}-{version}"))
            };
            own.charts.push(ChartEntry { folder: real_path(&home.join(&name)), name, repository, version });
        }
        Some(own)
    }

    /// All that it names, which is then no input of its own.
    pub(crate) fn named(self) -> impl Iterator<Item = PathBuf> {
        let charts = self.charts.into_iter().map(|chart| chart.folder);
        [self.resources, self.plugins, self.patches, self.data].into_iter().flatten().chain(charts)
    }
}
