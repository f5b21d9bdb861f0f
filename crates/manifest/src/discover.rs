//! Finds the manifests in a directory, and the charts and kustomizations that must be rendered first.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
};

use clearance_model::wording::shell_word;
use foldhash::HashSet;
use ignore::{WalkBuilder, WalkState};

use crate::{
    Bounds, Input, ReadError, decode::control_plane::is_kubeconfig, exclusions::Exclusions,
    kustomization::Kustomization, paths::real_path,
};

const MANIFEST_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Where `clearance vendor` keeps what it has fetched, at a repository's root. No walk enters it.
pub const VENDOR_FOLDER: &str = ".clearance-vendor";

/// A program that turns a folder into manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RenderProgram {
    Helm,
    Kustomize,
}

/// A folder whose files are not what the cluster will get, and were left unread.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unrendered {
    pub folder: PathBuf,
    pub renderer: RenderProgram,
}

impl Unrendered {
    /// The shell command that writes the folder's manifests to standard output.
    pub fn command(&self) -> String {
        let program = match self.renderer {
            RenderProgram::Helm => "helm template",
            RenderProgram::Kustomize => "kubectl kustomize",
        };
        format!("{program} {}", shell_word(&self.argument().to_string_lossy()))
    }

    /// Without a leading `./`, Helm takes a path for a repository's chart, and any program takes `-x` for a flag.
    fn argument(&self) -> PathBuf {
        if self.folder.starts_with(".") { self.folder.clone() } else { Path::new(".").join(&self.folder) }
    }
}

/// What a directory holds.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<PathBuf>,
    pub unrendered: Vec<Unrendered>,
    pub errors: Vec<ReadError>,
    /// It would not be empty, but for an ignore file.
    pub(crate) is_ignored: bool,
}

enum Discovered {
    File(PathBuf),
    Chart(PathBuf),
    Kustomization(PathBuf, Box<Kustomization>),
    Error(ignore::Error),
    OutOfBounds(PathBuf, std::io::Error),
}

/// Lists `root`, leaving out what `.gitignore` and `.ignore` files name.
pub(crate) fn list(root: &Path, exclusions: &Exclusions, bounds: &Bounds) -> Listing {
    let is_empty = |listing: &Listing| listing.files.is_empty() && listing.unrendered.is_empty();
    let listing = walk(root, exclusions, bounds, true);
    Listing { is_ignored: is_empty(&listing) && !is_empty(&walk(root, exclusions, bounds, false)), ..listing }
}

fn walk(root: &Path, exclusions: &Exclusions, bounds: &Bounds, ignores: bool) -> Listing {
    let (sender, found) = mpsc::channel();
    let mut walk = WalkBuilder::new(root);
    // Hidden folders such as `.k8s` hold manifests. A personal ignore list would make results differ by machine.
    walk.standard_filters(ignores).hidden(false).require_git(false).git_global(false);
    let exclusions = exclusions.clone();
    walk.filter_entry(move |entry| {
        entry.file_name() != ".git" && entry.file_name() != VENDOR_FOLDER && !exclusions.excludes(entry.path())
    });
    walk.threads(rayon::current_num_threads()).build_parallel().run(|| {
        Box::new(|entry| {
            let found = entry.map_or_else(|error| Some(Discovered::Error(error)), |entry| classify(entry, bounds));
            let state = if matches!(found, Some(Discovered::Chart(_))) { WalkState::Skip } else { WalkState::Continue };
            found.map_or(Ok(()), |found| sender.send(found)).map_or(WalkState::Quit, |()| state)
        })
    });
    drop(sender);

    let (mut listing, mut kustomized) = (Listing::default(), HashSet::default());
    for found in found {
        match found {
            Discovered::File(path) => listing.files.push(path),
            Discovered::Chart(folder) => listing.unrendered.push(Unrendered { folder, renderer: RenderProgram::Helm }),
            Discovered::Kustomization(path, own) => {
                let folder = real_path(&folder_of(&path));
                kustomized.extend(own.named().into_iter().filter(|named| *named != folder));
                listing.unrendered.push(Unrendered { folder: folder_of(&path), renderer: RenderProgram::Kustomize });
            }
            Discovered::OutOfBounds(link, error) => {
                let file = link.strip_prefix(".").unwrap_or(&link).display().to_string();
                listing.errors.push(ReadError { file, line: None, message: error.to_string() });
            }
            Discovered::Error(error) => {
                listing.errors.push(ReadError {
                    file: root.display().to_string(),
                    line: None,
                    message: error.to_string(),
                });
            }
        }
    }
    if !kustomized.is_empty() {
        let is_named = |path: &Path| path.canonicalize().is_ok_and(|path| kustomized.contains(&path));
        listing.files.retain(|file| !is_named(file));
        // A base is a part of its overlays.
        listing.unrendered.retain(|base| !is_named(&base.folder));
    }

    listing.errors.sort_by(|a, b| a.message.cmp(&b.message));
    listing
}

fn classify(entry: ignore::DirEntry, bounds: &Bounds) -> Option<Discovered> {
    let file_type = entry.file_type()?;
    let path = entry.into_path();
    if file_type.is_dir() {
        return path.join("Chart.yaml").is_file().then_some(Discovered::Chart(path));
    }
    let named = path.extension().is_some_and(|found| MANIFEST_EXTENSIONS.iter().any(|e| found.eq_ignore_ascii_case(e)));
    if let Some(error) = file_type.is_symlink().then(|| bounds.resolve(&path).err()).flatten() {
        let would_be_read = named || Kustomization::has_name(&path) || is_package(&path);
        return would_be_read.then_some(Discovered::OutOfBounds(path, error));
    }
    if let Some(own) = kustomization(&path) {
        return Some(Discovered::Kustomization(path, own.into()));
    }
    if is_package(&path) {
        return Some(Discovered::Chart(path));
    }
    let named = named || is_kubeconfig(&path);
    // A pipe or device with such a name would block the run.
    (named && (file_type.is_file() || path.is_file())).then_some(Discovered::File(path))
}

fn kustomization(path: &Path) -> Option<Kustomization> {
    let text = || Input::Path(path.into()).text().unwrap_or_default();
    (Kustomization::has_name(path) && path.is_file()).then(|| Kustomization::parse(path, &text()))?
}

/// Whether it may be what `helm package` writes.
fn is_package(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "tgz") && path.is_file()
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new(".")).into()
}

/// The folder to render, if `path` is a kustomization or a packaged chart, or lies among a chart's templates.
pub(crate) fn renderer_of(path: &Path) -> Option<Unrendered> {
    if is_package(path) {
        return Some(Unrendered { folder: path.into(), renderer: RenderProgram::Helm });
    }
    if kustomization(path).is_some() {
        return Some(Unrendered { folder: folder_of(path), renderer: RenderProgram::Kustomize });
    }
    let templates = path.ancestors().filter(|folder| folder.ends_with("templates") || folder.ends_with("Chart.yaml"));
    let chart = templates.map(folder_of).find(|folder| folder.join("Chart.yaml").is_file())?;
    Some(Unrendered { folder: chart, renderer: RenderProgram::Helm })
}
