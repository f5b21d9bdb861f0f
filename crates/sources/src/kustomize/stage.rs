//! Makes the copy of a build. Each kustomization is written anew, and names only files of the copy.

use std::path::{Component, Path, PathBuf};

use clearance_manifest::{
    Tree,
    deployed::shown,
    kustomization,
    kustomization::{ChartEntry, EntryTarget, Kustomization, PathRole},
    objects_in, to_yaml,
};
use clearance_model::json::{given, items, text};
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    Build,
    charts::Inflation,
    copy::{Copy, MIRROR},
    edit,
    remote::{self, Download},
};
use crate::{Files, RenderContext, failure::RenderFailure, files, secrets};

const COPY_BYTES: usize = 256 << 20;
/// What a file costs beside its bytes.
const FILE_BYTES: usize = 4096;
/// A remote base can name itself.
const MOST_NESTED: usize = 64;

/// The repository, or a fetched one, and where in the copy its files go.
struct CopiedRepository<'t> {
    disk: &'t Files,
    /// Empty for the repository, whose files keep their absolute paths.
    root: &'t Path,
    home: PathBuf,
}

impl CopiedRepository<'_> {
    fn place(&self, real: &Path) -> PathBuf {
        let inner = real.strip_prefix(self.root).unwrap_or(real).components();
        self.home.join(inner.filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
    }
}

/// The kustomization that is being copied.
struct Current<'c> {
    tier: &'c CopiedRepository<'c>,
    file: &'c Path,
    /// The real folder from which its paths start, and its folder in the copy.
    folder: &'c Path,
    home: &'c Path,
    /// What its charts are installed in, unless they name another.
    namespace: Option<&'c str>,
    depth: usize,
}

struct Stager<'s> {
    context: &'s RenderContext,
    helm_flags: Option<&'s [String]>,
    copy: Copy,
    size: usize,
    /// How many names it has made up.
    made: usize,
    /// For each folder of the copy that brings charts, the namespace that they were given.
    done: HashMap<PathBuf, Option<Option<String>>>,
}

pub(super) fn copy_of(build: &Build, context: &RenderContext) -> Result<Copy, RenderFailure> {
    let copy = Copy { top: "top".into(), is_unrestricted: build.is_unrestricted, ..Copy::default() };
    let mut stager =
        Stager { context, helm_flags: build.helm_flags.as_deref(), copy, size: 0, made: 0, done: HashMap::default() };
    let tier = CopiedRepository { disk: &context.files, root: Path::new(""), home: MIRROR.into() };
    let folder = context.files.bounds.resolve(&build.folder)?;
    let ways =
        |paths: &[PathBuf]| paths.iter().map(|path| format!("./{}", files::relative(path, &folder))).collect_vec();
    let mut settings = build.fields.clone();
    settings["components"] = json!(ways(&build.components));
    kustomization::normalize(&mut settings);

    // A kustomization around it asks for the origins.
    let mut top = json!({"buildMetadata": ["originAnnotations"], "resources": ways(&build.resources)});
    if build.resources.contains(&build.folder) {
        let mut own = read(&folder, &context.files)?;
        edit::apply(&mut own.fields, &settings);
        stager.folder(own, &tier, None, 0)?;
    } else {
        edit::apply(&mut top, &settings);
    }
    let current =
        Current { tier: &tier, file: &folder, folder: &folder, home: Path::new("top"), namespace: None, depth: 0 };
    let namespace = given(&top["namespace"]).map(String::from);
    kustomization::visit_paths(&mut top, &mut |role, entry| match role {
        PathRole::Resource if entry == "./" && stager.done.contains_key(&tier.place(&folder)) => {
            *entry = way(&tier.place(&folder), current.home);
            Ok(())
        }
        _ => stager.rewrite(role, entry, &Current { namespace: namespace.as_deref(), ..current }),
    })?;
    stager.add("top/kustomization.yaml".into(), to_yaml(&top).into())?;
    Ok(stager.copy)
}

fn broken(reason: impl std::fmt::Display) -> RenderFailure {
    RenderFailure::broken(format!("kustomize could not render it: {reason}"))
}

fn read(folder: &Path, disk: &Files) -> Result<Kustomization, RenderFailure> {
    let file = Kustomization::candidates(folder).exactly_one().map_err(|found| match found.count() {
        0 => broken(format!("`{}` has no kustomization.yaml", shown(folder))),
        _ => broken(format!("`{}` has several kustomization files", shown(folder))),
    })?;
    let written = disk.text(&file)?;
    if let Err(error) = Tree::parse(&written) {
        let line = 1 + written.bytes().take(error.offset).filter(|byte| *byte == b'\n').count();
        return Err(broken(format!("{}:{line}: {error}", shown(&file))));
    }
    Kustomization::parse(&file, &written)
        .ok_or_else(|| broken(format!("{} is Flux's kind of Kustomization", shown(&file))))
}

/// With a dot first, Kustomize cannot take it for an address.
fn way(path: &Path, from: &Path) -> String {
    let way = files::relative(path, from);
    if way.starts_with("..") { way } else { format!("./{way}") }
}

impl Stager<'_> {
    fn add(&mut self, path: PathBuf, bytes: Vec<u8>) -> Result<(), RenderFailure> {
        self.size += bytes.len() + FILE_BYTES;
        self.copy.files.insert(path, bytes);
        let too_large =
            || RenderFailure::aborted(format!("its files are larger than the limit of {} MiB", COPY_BYTES >> 20));
        (self.size <= COPY_BYTES).then_some(()).ok_or_else(too_large)
    }

    fn new_name(&mut self, current: &Current<'_>) -> PathBuf {
        self.made += 1;
        current.home.join(format!("clearance-{}", self.made))
    }

    fn add_beside(&mut self, bytes: Vec<u8>, original: &Path, current: &Current<'_>) -> Result<PathBuf, RenderFailure> {
        let path = self.new_name(current);
        self.note_original(&path, original, current.tier);
        self.add(path.clone(), bytes).map(|()| path)
    }

    fn note_original(&mut self, path: &Path, original: &Path, tier: &CopiedRepository<'_>) {
        self.copy.originals.extend(tier.root.as_os_str().is_empty().then(|| (path.into(), original.into())));
    }

    /// Copies a kustomization with all that it names, and returns its folder in the copy.
    fn folder(
        &mut self,
        mut own: Kustomization,
        tier: &CopiedRepository<'_>,
        inherited: Option<&str>,
        depth: usize,
    ) -> Result<PathBuf, RenderFailure> {
        if depth > MOST_NESTED {
            return Err(RenderFailure::aborted(format!("its bases are nested deeper than the limit of {MOST_NESTED}")));
        }
        let (folder, file, charts) = (own.folder().to_path_buf(), own.file.clone(), own.charts());
        let (home, charts_before) = (tier.place(&folder), self.copy.charts.len());
        self.done.insert(home.clone(), None);
        let namespace = given(&own.fields["namespace"]).or(inherited).map(String::from);
        let current =
            Current { tier, file: &file, folder: &folder, home: &home, namespace: namespace.as_deref(), depth };
        let mut fields = if own.fields.is_object() { own.fields.take() } else { json!({}) };
        items(&fields["secretGenerator"]).iter().for_each(|one| self.context.hide(secrets::of_literals(one)));
        kustomization::visit_paths(&mut fields, &mut |role, entry| self.rewrite(role, entry, &current))?;
        for chart in charts {
            let rendered = self.chart(&chart, &current)?;
            edit::apply(&mut fields, &json!({"resources": [way(&rendered, &home)]}));
        }
        if let Value::Object(fields) = &mut fields {
            fields
                .retain(|key, _| !["helmCharts", "helmChartInflationGenerator", "helmGlobals"].contains(&key.as_str()));
        }
        let has_charts = self.copy.charts.len() > charts_before;
        self.done.insert(home.clone(), has_charts.then(|| inherited.map(String::from)));
        let path = home.join(file.file_name().unwrap_or_default());
        self.note_original(&path, &file, tier);
        self.add(path, to_yaml(&fields).into()).map(|()| home)
    }

    fn base(
        &mut self,
        real: &Path,
        tier: &CopiedRepository<'_>,
        current: &Current<'_>,
    ) -> Result<PathBuf, RenderFailure> {
        let (home, depth) = (tier.place(real), current.depth + 1);
        match self.done.get(&home) {
            None => self.folder(read(real, tier.disk)?, tier, current.namespace, depth),
            // Its charts see the namespace of the overlay, so this one needs its own copy.
            Some(Some(earlier)) if earlier.as_deref() != current.namespace => {
                let again = CopiedRepository { home: self.new_name(current), ..*tier };
                self.folder(read(real, tier.disk)?, &again, current.namespace, depth)
            }
            Some(_) => Ok(home),
        }
    }

    /// Returns the folder that will hold its manifests.
    fn chart(&mut self, entry: &ChartEntry, current: &Current<'_>) -> Result<PathBuf, RenderFailure> {
        let flags = self.helm_flags.ok_or_else(|| {
            broken(format!("{} has `helmCharts`, and Flux builds without `--enable-helm`", shown(current.file)))
                .cured_by("deploy the chart with a HelmRelease")
        })?;
        let values = entry.values_files().map(|name| match EntryTarget::of(PathRole::Patch, name, current.folder) {
            EntryTarget::Remote(_, address) => {
                Ok(String::from_utf8_lossy(&remote::file(address, self.context)?).into())
            }
            _ => Ok::<_, RenderFailure>(current.tier.disk.text(&current.folder.join(name))?),
        });
        let mut inflation =
            Inflation::new(entry, values.try_collect()?, current.namespace, current.tier.disk, self.context)?;
        inflation.release.flags.splice(..0, flags.iter().cloned());
        let home = self.new_name(current);
        self.copy.charts.push((home.clone(), inflation));
        Ok(home)
    }

    /// Copies what `entry` names, and makes it name the copy.
    fn rewrite(&mut self, role: PathRole, entry: &mut String, current: &Current<'_>) -> Result<(), RenderFailure> {
        let (key, path) = match EntryTarget::of(role, entry, current.folder) {
            EntryTarget::Inline(plugins) if role == PathRole::Plugin => {
                (None, self.plugins(plugins, current.file, current)?)
            }
            EntryTarget::Inline(_) => (None, self.add_beside(entry.as_bytes().into(), current.file, current)?),
            EntryTarget::Path(key, name) => {
                let real = current.tier.disk.bounds.resolve(&current.folder.join(name))?;
                if !current.tier.disk.exists(&real) {
                    return Err(broken(format!("{} names `{name}`, which does not exist", shown(current.file))));
                }
                (key.or(name.rsplit('/').next()), self.local(role, &real, current.tier, current)?)
            }
            EntryTarget::Remote(key, address) => {
                (key.or(address.rsplit('/').next()), self.remote(role, address, current)?)
            }
        };
        let key = key.filter(|_| matches!(role, PathRole::Content { .. })).map(|key| format!("{key}="));
        *entry = key.unwrap_or_default() + &way(&path, current.home);
        Ok(())
    }

    fn remote(&mut self, role: PathRole, address: &str, current: &Current<'_>) -> Result<PathBuf, RenderFailure> {
        match remote::fetch(address, matches!(role, PathRole::Resource | PathRole::Plugin), self.context)? {
            Download::File(bytes) if role == PathRole::Plugin => {
                self.plugins(objects_in(&String::from_utf8_lossy(&bytes)), current.file, current)
            }
            Download::File(bytes) => {
                let path = self.new_name(current);
                self.add(path.clone(), bytes).map(|()| path)
            }
            Download::Folder { root, inner } => {
                let disk = Files::only(&root);
                let tier = CopiedRepository { disk: &disk, root: &root, home: self.new_name(current) };
                self.local(role, &disk.bounds.resolve(&root.join(inner))?, &tier, current)
            }
        }
    }

    fn local(
        &mut self,
        role: PathRole,
        real: &Path,
        tier: &CopiedRepository<'_>,
        current: &Current<'_>,
    ) -> Result<PathBuf, RenderFailure> {
        match (role, real.is_dir()) {
            (PathRole::Resource, true) => self.base(real, tier, current),
            // Such a folder may patch any path into the configurations that it makes.
            (PathRole::Plugin, true) => {
                let built = self.base(real, tier, current).and_then(|home| self.copy.build(&home, self.context))?;
                self.plugins(
                    built.iter().flat_map(|document| objects_in(&document.text)).collect(),
                    current.file,
                    current,
                )
            }
            (PathRole::Plugin, false) => self.plugins(objects_in(&tier.disk.text(real)?), real, current),
            _ => {
                let (path, bytes) = (tier.place(real), tier.disk.bytes(real)?);
                self.context.hide(secrets::of_generator_file(role, &bytes));
                self.note_original(&path, real, tier);
                // A kustomization that is also named as data must not come back as it was written.
                if Kustomization::has_name(real) {
                    return self.add_beside(bytes, real, current);
                }
                self.add(path.clone(), bytes).map(|()| path)
            }
        }
    }

    fn plugins(
        &mut self,
        plugins: Vec<Value>,
        original: &Path,
        current: &Current<'_>,
    ) -> Result<PathBuf, RenderFailure> {
        let mut documents = String::new();
        for mut plugin in plugins {
            kustomization::normalize(&mut plugin);
            let kind = text(&plugin["kind"]).to_owned();
            if plugin["apiVersion"] != "builtin" || kind == "HelmChartInflationGenerator" {
                return Err(RenderFailure::unsupported(format!("its Kustomize plugin `{kind}`")));
            }
            self.context.hide(secrets::of_literals(&plugin).filter(|_| kind == "SecretGenerator"));
            kustomization::visit_plugin_paths(&mut plugin, &mut |role, entry| self.rewrite(role, entry, current))?;
            documents += &format!("---\n{}", to_yaml(&plugin));
        }
        self.add_beside(documents.into(), original, current)
    }
}
