//! Imports point one way, in every crate and every folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use clearance_testkit::test;
use syn::{UseTree, visit::Visit};

/// The crates. Each may use only those before it.
const LAYERS: &str = "model manifest cel cluster access api admission policy operators node rules plans download sources images host live run clearance";
const MOST_LINES: usize = 20_000;

type Module = Vec<String>;

/// Every path that a file names outside its tests.
#[derive(Default)]
struct Paths(Vec<Module>);

impl Paths {
    fn add(&mut self, mut prefix: Module, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                self.add(prefix, &path.tree);
            }
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add(prefix.clone(), item)),
            UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.0.push([prefix, vec![ident.to_string()]].concat());
            }
            UseTree::Glob(_) => self.0.push(prefix),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

/// Each module below `folder`, with the paths from the crate's root that it names.
fn read(folder: &Path, parent: &[String], modules: &mut BTreeMap<Module, Vec<Module>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let own = (!["mod", "lib", "main"].contains(&stem)).then(|| stem.to_owned());
        let module: Module = parent.iter().cloned().chain(own).collect();
        if path.is_dir() {
            read(&path, &module, modules);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let mut paths = Paths::default();
            paths.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            let rooted =
                paths.0.iter().filter_map(|path| match path.iter().take_while(|step| *step == "super").count() {
                    0 => (path.first()? == "crate").then(|| path[1..].to_vec()),
                    up => Some([&module[..module.len() - up], &path[up..]].concat()),
                });
            modules.entry(module.clone()).or_default().extend(rooted);
        }
    }
}

/// Each pair of sibling modules of which the first uses the second.
fn uses(package: &Path) -> BTreeSet<(Module, Module)> {
    let mut modules = BTreeMap::new();
    read(&package.join("src"), &[], &mut modules);
    let pairs = modules.iter().flat_map(|(module, paths)| {
        paths.iter().filter_map(move |path| {
            let depth = module.iter().zip(path).position(|(own, other)| own != other)?;
            Some((module[..=depth].to_vec(), path[..=depth].to_vec()))
        })
    });
    pairs.filter(|(_, used)| modules.contains_key(used)).collect()
}

#[test]
fn each_crate_is_small_and_uses_only_those_before_it() {
    let layers: Vec<_> = LAYERS.split(' ').collect();
    for (rank, name) in layers.iter().enumerate() {
        let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name);
        let manifest = fs::read_to_string(package.join("Cargo.toml")).unwrap();
        let needed = manifest.split("[dev-dependencies]").next().unwrap().lines();
        for used in needed.filter_map(|line| line.strip_prefix("clearance-")?.split('.').next()) {
            assert!(layers[..rank].contains(&used), "`{name}` uses `{used}`");
        }
        assert!(lines(&package.join("src")) <= MOST_LINES, "{name}");
    }
}

fn lines(path: &Path) -> usize {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| lines(&entry.unwrap().path())).sum(),
        Err(_) => fs::read_to_string(path).unwrap().lines().count(),
    }
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    for package in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap() {
        let package = package.unwrap().path();
        let mut pairs = uses(&package);
        // What is left when no end can be peeled off any more is a circle.
        loop {
            let (users, used): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().cloned().unzip();
            let before = pairs.len();
            pairs.retain(|(from, to)| used.contains(from) && users.contains(to));
            if pairs.len() == before {
                break;
            }
        }
        assert!(pairs.is_empty(), "{}: {pairs:?}", package.display());
    }
}
