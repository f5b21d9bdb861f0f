//! Goes through a cluster's custom resources, and adds the workloads that come of them.

use std::sync::Arc;

use clearance_cluster::{Cluster, View};
use clearance_manifest::{Listed, Objects, PatchSign};
use clearance_model::{
    Meta, Object, Text,
    api_resource::{group_of, static_kind},
    data::{
        kinds::BuiltInKind,
        pod_makers::{self, Maker},
    },
    fact_kinds::FactKind,
    json::{self, text},
    operated::{Operated, OperatorAccount},
    route::{Origin, SourceId},
    unjudged::Gap,
    workload::Workload,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    accounts::{self, Accounts},
    catalogue,
    compiled::Compiled,
    owned::{self, Ownership},
    resource::{Made, Resource, gap},
    shapes,
};

/// By the kind, namespace and name of a custom resource, the workloads that it owns. Each is there without its namespace
/// too, for a cluster-wide owner.
type Shown<'c> = HashMap<(&'c str, &'c str, &'c str), Vec<&'c Object<Workload>>>;

/// Adds to `cluster` the workloads that operators make of its custom resources, and notes what is left unjudged.
pub fn add_workloads(cluster: &mut Cluster) {
    let (accounts, ownerships) = (Accounts::new(cluster), owned::ownerships(cluster));
    let mut shown = Shown::default();
    for Ownership { position, owners, .. } in ownerships.iter().filter(|one| one.is_direct) {
        let workload = &cluster.workloads[*position];
        for ((kind, name), namespace) in owners.iter().cartesian_product([workload.namespace(), ""]) {
            shown.entry((kind, namespace, name)).or_default().push(workload);
        }
    }
    let custom = cluster.others.iter().filter(|listed| group_of(&listed.api_version).contains('.'));
    let by_kind = custom.into_group_map_by(|listed| (&listed.api_version, &listed.kind)).into_values().collect_vec();
    let mut all: Vec<_> =
        by_kind.par_iter().flat_map(|resources| of_kind(cluster, &accounts, &shown, resources)).collect();
    all.sort_by_key(|(origin, _)| *origin);
    let owners = owners(cluster, &accounts, &ownerships);

    for (position, operated) in owners {
        cluster.workloads[position].body.operated = Some(operated);
    }
    let (mut objects, mut names) = (Objects::default(), HashSet::default());
    for (origin, Made { workloads, objects: facts, mut gaps }) in all {
        if let Some(first) = workloads.first() {
            gaps.extend(facts.iter().filter_map(|fact| add_fact(cluster, first, fact, &mut names, &mut objects).err()));
        }
        gaps.iter_mut().for_each(|gap| gap.is_partial = !workloads.is_empty());
        cluster.pod_makers.insert(origin, gaps.into_iter().unique().collect());
        objects.workloads.extend(workloads);
    }
    if !objects.workloads.is_empty() {
        cluster.add_operated(objects);
    }
}

/// The resource that each owned workload is reported under.
fn owners<'c>(cluster: &'c Cluster, accounts: &Accounts<'c>, ownerships: &[Ownership]) -> Vec<(usize, Arc<Operated>)> {
    let (mut operators, mut known) = (HashMap::default(), HashMap::default());
    let is_listed = |one: &&Ownership| cluster.workloads[one.position].is_stored() || cluster.snapshot().is_some();
    let owner = |Ownership { position, owners, .. }: &Ownership| {
        let ((nearest, _), (kind, name)) = owners.first().zip(owners.last())?;
        let operator = operators.entry(nearest.clone()).or_insert_with(|| {
            let defined = cluster.resources().find(|one| one.kind() == nearest)?;
            let compiled = catalogue::find(&cluster.settings.recipes, defined.group, nearest).ok().flatten();
            accounts.operator(
                cluster.view(),
                (defined.group, defined.plural),
                compiled.as_ref().map(|one| &one.recipe.operator),
            )
        });
        let operated = known.entry((nearest.clone(), kind.clone(), name.clone())).or_insert_with(|| {
            Arc::new(Operated { kind: static_kind(kind), name: name.clone(), operator: operator.clone(), built: None })
        });
        Some((*position, operated.clone()))
    };
    ownerships.iter().filter(is_listed).filter_map(owner).collect()
}

/// What comes of the resources of one kind. Those of which nothing comes are left out.
fn of_kind<'c>(
    cluster: &'c Cluster,
    accounts: &Accounts<'c>,
    shown: &Shown<'_>,
    resources: &[&'c Listed],
) -> Vec<(Origin, Made)> {
    let (api_version, kind, group) =
        (&resources[0].api_version, &resources[0].kind, group_of(&resources[0].api_version));
    let compiled = match catalogue::find(&cluster.settings.recipes, group, kind) {
        Ok(compiled) => compiled,
        Err(reason) => {
            let broken = || unjudged(gap(format!("its recipe is wrong: {reason}"), "correct the recipe"));
            return resources.iter().map(|listed| (listed.origin, broken())).collect();
        }
    };
    let maker = pod_makers::find(api_version, kind).map(|(_, maker)| maker);
    let is_other = maker == Some(Maker::Renderer)
        || (maker.is_none() && (shapes::is_about_pods(group, kind) || pod_makers::makes_none(group, kind)))
        || BuiltInKind::named(kind).any(|own| own.group() == group)
        || FactKind::find(group, kind).is_some();
    let Some(stored) = (compiled.is_some() || !is_other).then(|| cluster.kind(group, kind)).flatten() else {
        return Vec::new();
    };
    // Overlays may each install the operator in their own way.
    let view_of = |source: SourceId| View { cluster, source: Some(source) };
    let sources = resources.iter().map(|listed| listed.origin.source).dedup().collect_vec();
    let recipe = compiled.as_ref().map(|one| &one.recipe.operator);
    let operator = |source: SourceId| (source, accounts.operator(view_of(source), (group, &stored.plural), recipe));
    let operators: HashMap<_, _> = sources.into_par_iter().map(operator).collect();
    let is_searched = compiled.is_none() && resources.iter().any(|listed| listed.may_hold_pods);
    let schema = is_searched.then(|| schema(cluster, api_version, &stored.plural)).flatten().unwrap_or_default();
    // A recipe that puts every pod into another namespace is that of a cluster-wide kind.
    let is_namespaced = stored.is_namespaced
        && compiled.as_ref().is_none_or(|one| one.recipe.makes.iter().any(|own| own.namespace.is_null()));
    let of_one = |listed: &&'c Listed| {
        let (view, operator) = (view_of(listed.origin.source), operators.get(&listed.origin.source).cloned().flatten());
        let namespace = if is_namespaced { stored.namespace(cluster, &listed.namespace) } else { "" };
        let owned = shown.get(&(kind.as_str(), namespace, listed.name.as_str())).into_iter().flatten().copied();
        let owned = owned.filter(|one| cluster.scopes.shows(view.source, one.origin.source));
        let one = One {
            view,
            listed,
            namespace,
            operator,
            compiled: compiled.as_deref(),
            schema: &schema,
            shown: owned.collect(),
        };
        Some((listed.origin, one.made(maker.is_some())?))
    };
    resources.par_iter().filter_map(of_one).collect()
}

/// One resource, with all that is known of its kind.
struct One<'o, 'c> {
    view: View<'c>,
    listed: &'c Listed,
    namespace: &'c str,
    operator: Option<OperatorAccount>,
    compiled: Option<&'o Compiled>,
    schema: &'o Value,
    shown: Vec<&'o Object<Workload>>,
}

impl One<'_, '_> {
    /// `is_well_known` says that the kind makes pods, which the rule `not-judged` tells by itself.
    fn made(self, is_well_known: bool) -> Option<Made> {
        let Self { view, listed, namespace, operator, compiled, schema, shown } = self;
        let is_reported = view.is_reported(listed.origin);
        // Its pods are in the verdict already, under its name.
        if !shown.is_empty()
            && (!is_reported || (listed.is_stored && shown.iter().any(|one| view.is_reported(one.origin))))
        {
            return Some(Made::default());
        }
        let is_whole = !is_patch(view, listed);
        let is_read = is_whole && (compiled.is_some() || listed.may_hold_pods || !shown.is_empty());
        let resource = is_read.then(|| Resource::read(view, listed, namespace, operator.clone())).flatten();
        let made = resource.map(|resource| {
            let has_template = |compiled: &Compiled| compiled.recipe.makes.iter().any(|one| !one.template.is_null());
            // What the cluster shows replaces what a recipe builds. What the user wrote is judged all the same.
            let mut made = match compiled {
                Some(compiled) if has_template(compiled) && !shown.is_empty() => Made::default(),
                Some(compiled) => resource.by_recipe(compiled),
                None => resource.by_shape(schema),
            };
            let stored = resource.by_cluster(&shown, compiled.filter(|compiled| has_template(compiled)));
            made.workloads.extend(stored.workloads);
            made.gaps.extend(stored.gaps);
            made
        });
        if let Some(made) = made.filter(|made| !made.workloads.is_empty() || !made.gaps.is_empty()) {
            return Some(made);
        }
        if compiled.is_some() && !is_whole {
            return Some(unjudged(gap(
                "it looks like a patch".into(),
                "name its file on the command line, or check what it is a patch of",
            )));
        }
        let operator =
            operator.filter(|account| account.is_found && is_reported && !is_well_known && compiled.is_none())?;
        let controller = accounts::may_create(view, &operator, namespace)?;
        let reason = format!(
            "its operator, which runs as {}/{}, may create {}",
            operator.namespace, operator.name, controller.plural
        );
        Some(unjudged(gap(reason, "write a recipe for its kind, or check its pods with `--cluster` once they exist")))
    }
}

/// Whether it has a patch's directives, or a patch's path and a namesake in another file.
fn is_patch(view: View<'_>, listed: &Listed) -> bool {
    let has_namesake = || {
        let kind = view.cluster.kind(group_of(&listed.api_version), &listed.kind);
        let mut all = kind.into_iter().flat_map(|kind| {
            kind.definitions(view.cluster, kind.namespace(view.cluster, &listed.namespace), &listed.name)
        });
        all.any(|one| one.origin.source != listed.origin.source && view.is_reported(one.origin))
    };
    listed.patch_sign == PatchSign::Directive
        || (listed.patch_sign == PatchSign::Named && !listed.name.is_empty() && has_namesake())
}

fn unjudged(gap: Gap) -> Made {
    Made { gaps: vec![gap], ..Made::default() }
}

fn schema(cluster: &Cluster, api_version: &str, plural: &str) -> Option<Value> {
    let (group, version) = api_version.split_once('/')?;
    let definition = cluster.facts.custom_resources.get(None, "", &format!("{plural}.{group}"))?;
    cluster.originals.with_tree(definition.origin, |definition| {
        let mut versions = definition.at(&["spec", "versions"])?.items();
        let own = versions.find(|one| one.get("name").and_then(|name| name.as_str()) == Some(version))?;
        Value::deserialize(own.at(&["schema", "openAPIV3Schema"])?).ok()
    })?
}

/// Adds an object that the operator makes in the namespace of `workload`. It has no file, so it counts as built in.
fn add_fact(
    cluster: &Cluster,
    workload: &Object<Workload>,
    fact: &Value,
    bindings: &mut HashSet<(Text, Text)>,
    objects: &mut Objects,
) -> Result<(), Gap> {
    let wrong = |reason: String| {
        gap(format!("an entry of its recipe's `objects` cannot be read: {reason}"), "correct the recipe")
    };
    let kind = FactKind::find(json::group(fact), text(&fact["kind"]))
        .ok_or_else(|| wrong("its `apiVersion` is wrong".into()))?;
    let mut meta =
        Meta { name: json::name(fact).into(), namespace: workload.meta.namespace.clone(), ..Meta::default() };
    // The operator adds its subjects to a binding that exists, which comes to the same as a second binding.
    if kind.name == "RoleBinding"
        && (!cluster.facts.role_bindings.definitions_of(&meta.namespace, &meta.name).is_empty()
            || !bindings.insert((meta.namespace.clone(), meta.name.clone())))
    {
        meta.name = format!("{}-{}", meta.name, workload.name()).into();
    }
    objects.push_json_fact(kind, meta, Origin::default(), fact).map_err(|error| wrong(error.to_string()))
}
