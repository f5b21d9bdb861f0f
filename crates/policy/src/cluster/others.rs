//! Policies on the objects that are no workloads, and the policies that do not compile.

use clearance_engine::{
    admission::{
        StageName,
        policies::{BrokenPolicy, Engines, LISTED_POLICIES, PolicyResults},
    },
    cluster::{Cluster, Listed, View},
    model::{Meta, Object},
    route::Origin,
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{catalogue::Catalogue, facts::ClusterFacts, results, sets::Sets};
use crate::{
    Action, Engine, Pass, PolicyRequest,
    data::json,
    facts::{LookupKind, group_and_version},
    kinds::{lasting_kind, unlisted_engine},
};

pub(super) struct Others;

fn named(value: &Value, origin: Origin) -> Object<()> {
    let text = |key| json::text(value, &["metadata", key]).into();
    let meta = Meta::deserialize(&value["metadata"]).unwrap_or_else(|_| Meta {
        name: text("name"),
        namespace: text("namespace"),
        ..Meta::default()
    });
    Object { kind: lasting_kind(json::text(value, &["kind"])), meta, origin, body: () }
}

impl Engines for Others {
    fn has_policies(&self, cluster: &Cluster) -> bool {
        !Sets::of(cluster).documents.is_empty()
    }

    fn covers(&self, cluster: &Cluster, stage: StageName) -> bool {
        let is_it = |engine: Engine| engine.stage() == stage;
        match cluster.snapshot() {
            Some(head) => {
                cluster.has_listed(LISTED_POLICIES, "") && !head.forbidden.iter().filter_map(unlisted_engine).any(is_it)
            }
            None => Sets::of(cluster).documents.iter().any(|document| is_it(document.role.engine())),
        }
    }

    fn broken(&self, cluster: &Cluster) -> Vec<BrokenPolicy> {
        let invalid = Sets::all(cluster).flat_map(|set| &set.invalid).unique_by(|invalid| &invalid.place);
        let broken = invalid.filter_map(|invalid| {
            let document =
                Sets::of(cluster).documents.iter().find(|document| document.origin == invalid.place.origin)?;
            let policy = named(&document.value, document.origin);
            Some(BrokenPolicy { policy, route: invalid.place.route.clone(), message: invalid.message.clone() })
        });
        broken.collect()
    }

    fn judge(&self, view: View<'_>, listed: &Listed) -> Option<Object<PolicyResults>> {
        let (policies, facts, group) =
            (Sets::seen_from(view), ClusterFacts(view), group_and_version(&listed.api_version).0);
        // A document without a name, such as a Kustomization, is never sent to a server.
        let shelf = Catalogue::shelf(view.cluster, LookupKind::Kind { group, kind: &listed.kind })
            .filter(|_| !listed.name.is_empty())?;
        let namespace = shelf.namespace(view.cluster, &listed.namespace);
        let request = PolicyRequest {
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
        Engine::ALL.into_iter().find(|engine| policies.is_for(*engine, &request))?;
        let mut object = shelf.load(view.cluster, listed.origin, &listed.api_version, namespace);
        let (name, mut verdicts) = (named(&object, listed.origin), Vec::new());
        for engine in Engine::ALL {
            let mut mutated =
                policies.mutate(engine, Pass::First, PolicyRequest { object: &object, ..request }, &facts);
            verdicts.extend(mutated.verdicts.into_iter().filter(|verdict| verdict.action == Action::Deny));
            object = mutated.mutations.pop().map_or(object, |last| last.object);
        }
        verdicts.extend(
            Engine::ALL
                .into_iter()
                .flat_map(|engine| policies.validate(engine, PolicyRequest { object: &object, ..request }, &facts)),
        );
        let mut found = Vec::new();
        results::record(&mut found, verdicts, None);
        Some(name.with(found))
    }
}
