//! Policies on the objects that are no workloads, and the policies that do not compile.

use std::{collections::BTreeSet, sync::Mutex};

use clearance_engine::{
    admission::{
        PolicyResult,
        policies::{BrokenPolicy, Engines},
    },
    cluster::{Cluster, Listed, View},
    model::{Meta, Object},
    route::Origin,
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{catalogue::Catalogue, results, sets::Sets, surroundings::Surroundings};
use crate::{
    Action, Engine, Pass, Request,
    data::json,
    facts::{Sort, group_and_version},
};

const ENGINES: [Engine; 4] = [Engine::MutatingAdmissionPolicy, Engine::ValidatingAdmissionPolicy, Engine::Gatekeeper, Engine::Kyverno];

pub(super) struct Others;

/// A finding names its object's kind by a static string, and there are few kinds.
fn lasting(kind: &str) -> &'static str {
    static KINDS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let Ok(mut kinds) = KINDS.lock() else { return "Object" };
    let known = kinds.get(kind).copied().unwrap_or_else(|| kind.to_owned().leak());
    kinds.insert(known);
    known
}

fn named(value: &Value, origin: Origin) -> Object<()> {
    let text = |key| json::text(value, &["metadata", key]).into();
    let meta = Meta::deserialize(&value["metadata"]).unwrap_or_else(|_| Meta { name: text("name"), namespace: text("namespace"), ..Meta::default() });
    Object { kind: lasting(json::text(value, &["kind"])), meta, origin, body: () }
}

impl Engines for Others {
    fn has_policies(&self, cluster: &Cluster) -> bool {
        !Sets::of(cluster).documents.is_empty()
    }

    fn broken(&self, cluster: &Cluster) -> Vec<BrokenPolicy> {
        let invalid = Sets::all(cluster).flat_map(|set| &set.invalid).unique_by(|invalid| &invalid.place);
        let broken = invalid.filter_map(|invalid| {
            let document = Sets::of(cluster).documents.iter().find(|document| document.origin == invalid.place.origin)?;
            let policy = named(&document.value, document.origin);
            Some(BrokenPolicy { policy, route: invalid.place.route.clone(), message: invalid.message.clone() })
        });
        broken.collect()
    }

    fn judge(&self, view: View<'_>, listed: &Listed) -> Option<Object<Vec<PolicyResult>>> {
        let (policies, facts, group) = (Sets::seen_from(view), Surroundings(view), group_and_version(&listed.api_version).0);
        // A document without a name, such as a Kustomization, is never sent to a server.
        let shelf = Catalogue::shelf(view.cluster, Sort::Kind { group, kind: &listed.kind }).filter(|_| !listed.name.is_empty())?;
        let namespace = shelf.namespace(view.cluster, &listed.namespace);
        let request = Request {
            operation: "CREATE",
            user: view.cluster.settings.user.as_ref(),
            api_version: &listed.api_version,
            kind: &listed.kind,
            resource: &shelf.plural,
            subresource: "",
            namespace,
            object: &Value::Null,
            old_object: &Value::Null,
        };
        ENGINES.into_iter().find(|engine| policies.is_for(*engine, &request))?;
        let mut object = shelf.load(view.cluster, listed.origin, &listed.api_version, namespace);
        let (name, mut verdicts) = (named(&object, listed.origin), Vec::new());
        for engine in ENGINES {
            let mut mutated = policies.mutate(engine, Pass::First, Request { object: &object, ..request }, &facts);
            verdicts.extend(mutated.verdicts.into_iter().filter(|verdict| verdict.action == Action::Deny));
            object = mutated.mutations.pop().map_or(object, |last| last.object);
        }
        verdicts.extend(ENGINES.into_iter().flat_map(|engine| policies.validate(engine, Request { object: &object, ..request }, &facts)));
        let mut found = Vec::new();
        results::record(&mut found, verdicts, None);
        Some(name.with(found))
    }
}
