//! From the input to all that it deploys, in waves that each use every core.

use std::{
    hash::BuildHasher,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, atomic::Ordering},
};

use clearance_manifest::{
    deployed::{OpenedInputs, WrittenIn, real_path},
    objects_in,
};
use clearance_model::json::{given_namespace, name, text};
use foldhash::{HashMap, HashSet, quality::FixedState};
use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Deployment, Holder, Owner, Recipe, Renderer, Unit, Values, argo,
    catalogue::Catalogue,
    deployer::Deployer,
    failure::RenderFailure,
    flux,
    flux::post_build::Variables,
    helm::unread,
    make, overlap,
    repository::Repository,
    start,
    start::{Candidate, Start},
    template,
    unit::{Order, Orders, lineage},
};

/// A chart can make an Application of itself under a new name each time.
const MOST_NESTED: usize = 16;
/// Each level can multiply the one above.
const MOST_UNITS: usize = 20_000;
/// How many owners are followed before that limit is looked at again.
const SIDE_BY_SIDE: usize = 64;

pub(crate) struct Walk<'w> {
    renderer: &'w Renderer,
    found: &'w OpenedInputs,
    /// Whether the unit with this digest need not be rendered.
    is_spared: &'w (dyn Fn(u64) -> bool + Sync),
    done: Deployment,
    /// The owners that are not followed yet.
    waiting: Vec<Arc<Owner>>,
    catalogue: Catalogue,
    /// How many units the catalogue has read. `None` until it has read the files.
    catalogued: Option<usize>,
    /// How many units have each name, before it gets a number.
    names: HashMap<String, usize>,
    /// The owners that are followed, by their holder, their kind and their name.
    followed: HashMap<(Holder, Deployer, String), Vec<Arc<Owner>>>,
    /// By their roots.
    repositories: HashMap<Vec<PathBuf>, Arc<Repository>>,
}

impl<'w> Walk<'w> {
    pub fn run(
        renderer: &'w Renderer,
        found: &'w OpenedInputs,
        is_spared: &'w (dyn Fn(u64) -> bool + Sync),
    ) -> Deployment {
        let mut pending = start::candidates(
            found,
            &renderer.context,
            |path| renderer.as_named(path),
            |path| Repository::around(path, renderer.copy.as_ref(), &renderer.context),
        );
        let (done, waiting, catalogue, catalogued, names, followed, repositories) = Default::default();
        let mut walk =
            Self { renderer, found, is_spared, done, waiting, catalogue, catalogued, names, followed, repositories };
        loop {
            pending.retain(|candidate| candidate.has_environments() || !walk.done.consumed.contains(&candidate.path));
            // Releases wait for everything that may hold their sources and values.
            let (releases, others): (Vec<_>, Vec<_>) =
                walk.waiting.drain(..).partition(|owner| owner.is_helm_release());
            if !others.is_empty() {
                walk.waiting = releases;
                walk.follow(others);
            } else if pending.iter().any(|candidate| candidate.may_deploy) {
                walk.waiting = releases;
                walk.begin(outermost(&mut pending));
            } else if !releases.is_empty() {
                walk.follow(releases);
            } else if !pending.is_empty() {
                walk.begin(std::mem::take(&mut pending));
            } else {
                return walk.done;
            }
        }
    }

    fn begin(&mut self, candidates: Vec<Candidate>) {
        let mut orders = Vec::new();
        for Candidate { start, path, .. } in candidates {
            match start {
                Start::Folder(own) => orders.extend(own.into_iter().map(|order| (None, order))),
                Start::File(position) => {
                    let (file, repository) = (&self.found.files[position], self.repository(&path));
                    let text = file.whole_text();
                    self.waiting.extend(owners(
                        &text,
                        Holder::File(position),
                        &file.path().map(real_path).map_or(WrittenIn::Unknown, WrittenIn::File),
                        &repository,
                        None,
                    ));
                }
            }
        }
        self.render(orders);
    }

    fn repository(&mut self, path: &Path) -> Arc<Repository> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let around = Repository::around(folder, self.renderer.copy.as_ref(), &self.renderer.context);
        self.repositories.entry(around.roots().into()).or_insert(around.into()).clone()
    }

    fn follow(&mut self, owners: Vec<Arc<Owner>>) {
        self.update_catalogue();
        let mut orders = Vec::new();
        for owner in &owners {
            let key = (owner.holder, owner.deployer, name(&owner.object).into());
            self.followed.entry(key).or_default().push(owner.clone());
        }
        self.prepare();
        // Some have a repository to fetch.
        for some in owners.chunks(SIDE_BY_SIDE) {
            let asked: Vec<_> =
                on_every_core(|| some.par_iter().with_max_len(1).map(|owner| self.orders(owner)).collect());
            for (owner, asked) in some.iter().zip(asked) {
                if self.done.units.len() + orders.len() + asked.len() > MOST_UNITS {
                    let reason =
                        format!("the input deploys more than the limit of {MOST_UNITS} charts, overlays and releases");
                    self.waiting.clear();
                    return self.done.refused.push((owner.clone(), RenderFailure::aborted(reason), 0));
                }
                let (own, failures): (Vec<_>, Vec<_>) = asked.into_iter().partition_result();
                let inputs = if failures.is_empty() { 0 } else { self.digest_of_folders(owner, &own) };
                self.done.refused.extend(failures.into_iter().map(|failure| (owner.clone(), failure, inputs)));
                orders.extend(own.into_iter().map(|order| (Some(owner.clone()), order)));
                self.done.owners.push(owner.clone());
            }
        }
        self.render(orders);
    }

    /// Of the files in the folders that `owner` names and no order renders, where two commits are compared.
    fn digest_of_folders(&self, owner: &Owner, orders: &[Order]) -> u64 {
        let disk = &self.renderer.context.files;
        let named = start::paths_in(&owner.object).into_iter().filter(|_| self.renderer.root().is_some());
        // A folder of another repository may have a namesake here, and every repository has a root.
        let folders = named
            .filter_map(|path| owner.repository.find(None, "", &path).ok())
            .filter(|(root, folder)| root != folder);
        let files = folders.flat_map(|(_, folder)| disk.under(&folder, "", |_| true).unwrap_or_default());
        let rendered: HashSet<_> = orders.iter().filter_map(|order| order.recipe.folder()).collect();
        let others = files.filter(|file| !file.ancestors().any(|folder| rendered.contains(folder)));
        FixedState::default().hash_one(others.map(|file| disk.bytes(&file).ok()).collect_vec())
    }

    /// Before any program runs.
    fn prepare(&self) {
        self.renderer.progress.prepare.get().inspect(|prepare| prepare());
        // It reads the facts on every core, which a worker must not wait for.
        self.renderer.context.target();
    }

    fn orders(&self, owner: &Owner) -> Orders {
        let (units, context) = (&self.done.units, &self.renderer.context);
        let parent = if let Holder::Unit(parent) = owner.holder { Some(parent) } else { None };
        let above = parent
            .into_iter()
            .flat_map(|parent| lineage(units, parent))
            .filter_map(|one| units[one].owner.as_ref())
            .collect_vec();
        // Flux and Argo CD commonly deploy the folder that holds their own object, and the others beside it.
        let is_again = |above: &&Arc<Owner>| {
            let beside =
                self.followed.get(&(above.holder, owner.deployer, name(&owner.object).into())).into_iter().flatten();
            let mut namesakes = beside
                .filter(|other| other.namespace.as_ref().zip(owner.namespace.as_ref()).is_none_or(|(a, b)| a == b));
            namesakes.any(|other| Arc::ptr_eq(other, above) || other.deploys_the_same(owner))
        };
        if above.iter().any(is_again) {
            return Vec::new();
        }
        let lookup = self.catalogue.seen_by(owner, units);
        match owner.deployer {
            _ if above.len() >= MOST_NESTED => {
                vec![Err(RenderFailure::unsupported(format!("nesting past {MOST_NESTED} levels")))]
            }
            Deployer::Kustomization => vec![flux::kustomization::order(&lookup, &context.files)],
            Deployer::HelmRelease => vec![flux::release::order(&lookup)],
            Deployer::Application => argo::application::orders(&owner.object, "", &owner.repository, context),
            Deployer::ApplicationSet => argo::set::orders(&lookup, context),
            Deployer::Template => {
                let (objects, gap) = template::process(&owner.object, &context.options.parameters);
                vec![Ok(Order {
                    gaps: gap.into_iter().collect(),
                    ..Order::new(Recipe::Objects(objects, owner.file.clone()), None)
                })]
            }
        }
    }

    fn update_catalogue(&mut self) {
        for file in self.renderer.facts.iter().filter(|_| self.catalogued.is_none()) {
            self.catalogue.add(Holder::File(usize::MAX), &file.text_with(&Catalogue::SIGNS).unwrap_or_default());
        }
        for (position, file) in self.found.files.iter().enumerate().filter(|_| self.catalogued.is_none()) {
            self.catalogue.paths.push(file.path().map(real_path));
            self.catalogue.add(Holder::File(position), &file.text_with(&Catalogue::SIGNS).unwrap_or_default());
        }
        for (position, unit) in self.done.units.iter().enumerate().skip(self.catalogued.unwrap_or(0)) {
            unit.documents().iter().for_each(|document| self.catalogue.add(Holder::Unit(position), &document.text));
        }
        self.catalogued = Some(self.done.units.len());
    }

    fn name(&mut self, owner: Option<&Owner>, order: &Order) -> String {
        let stem = owner.map_or(order.label.clone(), |owner| {
            let scope = owner.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
            format!("{} {scope}{}{}", text(&owner.object["kind"]), name(&owner.object), order.label)
        });
        // Each cluster of a repository has its own namesake.
        let place = owner.and_then(|owner| match owner.holder {
            Holder::Unit(parent) => self.done.units[parent].path().map(|path| self.renderer.shown(path)),
            Holder::File(_) => owner.file.as_deref().map(|path| self.renderer.shown(path)),
        });
        let stem = place.map_or(stem.clone(), |place| format!("{stem} of {place}"));
        let count = self.names.entry(stem.clone()).or_default();
        *count += 1;
        if *count == 1 { format!("{stem} (rendered)") } else { format!("{stem}, number {count} (rendered)") }
    }

    fn render(&mut self, orders: Vec<(Option<Arc<Owner>>, Order)>) {
        let (renderer, first) = (self.renderer, self.done.units.len());
        let mut units = Vec::new();
        for (owner, mut order) in orders {
            let name = self.name(owner.as_deref(), &order);
            if let (Recipe::Chart(release), Some(more)) = (&mut order.recipe, renderer.more_values.get(&name)) {
                release.values.push(Values::Inline(more.clone()));
            }
            let parent = owner
                .as_ref()
                .and_then(|owner| if let Holder::Unit(parent) = owner.holder { Some(parent) } else { None });
            order.secrets.extend(parent.into_iter().flat_map(|parent| self.done.units[parent].order.secrets.clone()));
            let is_fetched =
                order.recipe.folder().is_some_and(|folder| renderer.context.files.bounds.is_fetched(folder));
            let unit = Unit { is_fetched, ..Unit::new(name, owner, order) };
            units
                .extend(Some(unit).filter(|unit| {
                    !unit.path().is_some_and(|path| renderer.context.options.exclusions.excludes(path))
                }));
        }
        if units.is_empty() {
            return;
        }
        self.prepare();
        self.make(&mut units);
        overlap::keep_last_source(&mut units);
        // Several objects of one file may deploy one folder in the same way.
        let mut seen = HashSet::default();
        units.retain(|unit| {
            let owner = unit.owner.as_deref().filter(|_| unit.failure().is_none());
            owner.is_none_or(|owner| {
                seen.insert((owner.holder, unit.digest, owner.installer(), unit.order.choice.clone()))
            })
        });
        self.done.units.append(&mut units);
        self.add_upgrades(first);
        (first..self.done.units.len()).for_each(|position| self.post_build(position));
        for position in first..self.done.units.len() {
            self.take_in(position);
        }
    }

    fn make(&self, units: &mut [Unit]) {
        let Renderer { context, progress, only_finds_needs, .. } = self.renderer;
        let manner = make::Manner { context, root: self.renderer.root(), only_finds_needs: *only_finds_needs };
        progress.known.fetch_add(units.len(), Ordering::Relaxed);
        on_every_core(|| {
            units.par_iter_mut().with_max_len(1).for_each(|unit| {
                let variables = unit
                    .owner
                    .as_ref()
                    .and_then(|owner| Variables::of(&self.catalogue.seen_by(owner, &self.done.units)));
                make::make(unit, variables, manner, self.is_spared);
                let above =
                    unit.parent().into_iter().flat_map(|parent| lineage(&self.done.units, parent)).collect_vec();
                for value in unit.unread.iter_mut().filter(|value| value.file.is_none()) {
                    let releases = above.iter().filter_map(|at| {
                        if let Recipe::Chart(own) = self.done.units[*at].recipe() { Some(own) } else { None }
                    });
                    unread::find_in_outer_files(
                        value,
                        releases.flat_map(|release| release.values_files().rev()),
                        &context.files,
                    );
                }
                progress.done.fetch_add(1, Ordering::Relaxed);
            });
        });
    }

    /// Adds what an upgrade would render otherwise than the install, for the units from `first` on.
    fn add_upgrades(&mut self, first: usize) {
        let mut upgrades = Vec::new();
        for (position, install) in self.done.units.iter_mut().enumerate().skip(first) {
            let Some(release) = install.upgrade.take() else { continue };
            let (label, name) = (
                format!("{}, as an upgrade", install.order.label),
                install.name.replace(" (rendered)", ", as an upgrade (rendered)"),
            );
            let order =
                Order { recipe: Recipe::Chart(release), label, upgrades: Some(position), ..install.order.clone() };
            upgrades.push(Unit { is_fetched: install.is_fetched, ..Unit::new(name, install.owner.clone(), order) });
        }
        if upgrades.is_empty() {
            return;
        }
        self.make(&mut upgrades);
        for mut upgrade in upgrades {
            let install = &self.done.units[upgrade.order.upgrades.unwrap_or(first)];
            overlap::keep_what_upgrade_adds(&mut upgrade, install);
            if let Some(Err(failure)) = &mut upgrade.output {
                failure.gap.is_partial = true;
                failure.gap.reason.insert_str(0, "as an upgrade, ");
            }
            if upgrade.failure().is_some() || !upgrade.documents().is_empty() {
                self.done.units.push(upgrade);
            }
        }
    }

    fn post_build(&mut self, position: usize) {
        let Some(owner) =
            self.done.units[position].owner.clone().filter(|owner| owner.object["spec"].get("postBuild").is_some())
        else {
            return;
        };
        self.update_catalogue();
        let Some(variables) = Variables::of(&self.catalogue.seen_by(&owner, &self.done.units)) else { return };
        let unit = &mut self.done.units[position];
        if let Some(Ok(documents)) = &unit.output {
            let substituted = variables.substitute(documents).map(|(substituted, gaps)| {
                unit.order.gaps.extend(gaps);
                substituted.into()
            });
            unit.output = Some(substituted);
            self.renderer.context.hide(variables.secrets.iter().cloned());
            unit.order.secrets.extend(variables.secrets);
            // These replace what the catalogue has read of this unit, as the last of equals counts.
            unit.documents().iter().for_each(|document| self.catalogue.add(Holder::Unit(position), &document.text));
        }
    }

    /// Notes what a unit has used up, and the owners among its manifests.
    fn take_in(&mut self, position: usize) {
        let own = self.done.units[position].path().map(Path::to_path_buf);
        let inherited = self.done.units[position].owner.as_ref().map(|owner| owner.repository.clone());
        let Some(repository) = inherited.or_else(|| own.as_ref().map(|path| self.repository(path))) else { return };
        let unit = &self.done.units[position];
        for document in unit.documents().iter().filter(|document| Deployer::may_be_in(&document.text)) {
            self.waiting.extend(owners(
                &document.text,
                Holder::Unit(position),
                &document.written,
                &repository,
                unit.order.namespace.as_deref(),
            ));
        }
        // What is broken in itself is told of its owner, and not a second time.
        if unit.owner.is_some() {
            let folders = unit.tree.kustomizations.iter().filter_map(|file| file.parent().map(Path::to_path_buf));
            let chart = own.filter(|_| matches!(unit.recipe(), Recipe::Chart(_)));
            self.done.consumed.extend(unit.tree.files.iter().cloned().chain(folders).chain(chart));
        }
    }
}

/// A small input gets one thread, and may deploy a whole repository all the same.
fn on_every_core<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().ok());
    match (rayon::current_num_threads() == 1).then(|| POOL.as_ref()) {
        Some(Some(pool)) => pool.install(work),
        _ => work(),
    }
}

/// Takes out those that may deploy something, and that no other such one may deploy. In a circle, the first.
fn outermost(pending: &mut Vec<Candidate>) -> Vec<Candidate> {
    let targeted = pending
        .iter()
        .enumerate()
        .flat_map(|(at, one)| one.targets.iter().map(move |target| (target.as_path(), at)))
        .into_group_map();
    let is_target = |at: usize| {
        pending[at].path.ancestors().filter_map(|above| targeted.get(above)).flatten().any(|other| *other != at)
    };
    let mut chosen: HashSet<_> = (0..pending.len()).filter(|at| pending[*at].may_deploy && !is_target(*at)).collect();
    if chosen.is_empty() {
        chosen.extend(pending.iter().position(|one| one.may_deploy));
    }
    let mut positions = 0..;
    pending.extract_if(.., |_| positions.next().is_some_and(|at| chosen.contains(&at))).collect()
}

fn owners(
    text: &str,
    holder: Holder,
    written: &WrittenIn,
    repository: &Arc<Repository>,
    scope: Option<&str>,
) -> Vec<Arc<Owner>> {
    let file = match written {
        WrittenIn::File(file) | WrittenIn::Template { file: Some(file), .. } => Some(file.clone()),
        _ => None,
    };
    let owner = |object: serde_json::Value| {
        let (deployer, namespace) = (Deployer::of(&object)?, given_namespace(&object).or(scope).map(String::from));
        Some(Arc::new(Owner {
            object,
            deployer,
            holder,
            file: file.clone(),
            is_templated: matches!(written, WrittenIn::Template { .. }),
            repository: repository.clone(),
            namespace,
        }))
    };
    objects_in(text).into_iter().filter_map(owner).collect()
}
