//! Admission webhooks. What one does is not known, so each that would be called is named.

use std::{collections::HashMap, sync::OnceLock};

use clearance_admission::{Draft, Reads, Request, Ruling, Stage, StageName, stages, stages::dry_run};
use clearance_cel::{Bindings, Budget, CelProgram, Dialect, Environment, Evaluator, Expected, value::Meter};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, StringMap,
    api_resource::group_of,
    route::{Origin, Place, Route},
    selector::LabelSelector,
    webhooks::Webhook,
    workload::Workload,
};
use serde::Deserialize;
use serde_json::Value;

use super::{facts::ClusterFacts, stage};
use crate::request::Review;

const KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// The label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub struct Webhooks;

impl Stage for Webhooks {
    fn name(&self) -> StageName {
        stages::WEBHOOKS
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        all(cluster.view()).next().is_some() || cluster.forbidden(&KINDS, "").is_some()
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.workload.is_some()
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let selects = |webhook: &Webhook| {
            let mut shapes = std::iter::successors(Some(workload.shape), |shape| shape.child());
            shapes.any(|shape| {
                ["CREATE", "UPDATE"]
                    .iter()
                    .any(|verb| webhook.sees(verb, group_of(shape.api_version), shape.plural, true))
            })
        };
        let reads = |webhook: &Webhook| match (
            webhook.match_conditions.is_empty(),
            webhook.object_selector == LabelSelector::default(),
        ) {
            (false, _) => Reads::all_of(workload) | Reads::JSON,
            (true, false) => Reads::LABELS | Reads::JSON,
            (true, true) => Reads::TYPED,
        };
        all(view).filter(|webhook| selects(webhook)).map(reads).fold(Reads::TYPED, |all, one| all | one)
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let view = request.view;
        if request.is_new_pod() && view.forbidden(&KINDS, "").is_some() {
            draft.assume("no webhook changes or refuses a pod: the cluster's could not be listed");
        }
        if dry_run::has_judged(request) {
            return Ruling::Pass;
        }
        let labelled = request.namespace_object.iter().flat_map(|namespace| namespace.meta.labels.iter());
        let namespace: StringMap = labelled.chain([(NAME_LABEL, request.namespace)]).collect();
        let labels =
            draft.object().map(|object| StringMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default());
        for webhook in all(view) {
            let is_called = webhook.sees(
                request.operation.name(),
                request.resource.group(),
                request.resource.plural,
                !request.namespace.is_empty(),
            ) && webhook.namespace_selector.matches(&namespace)
                && labels.as_ref().is_none_or(|labels| webhook.object_selector.matches(labels))
                && !fails_a_condition(webhook, request, draft);
            if is_called && !draft.trace.unmodelled.contains(&webhook.name.as_str()) {
                draft.trace.unmodelled.push(&webhook.name);
            }
        }
        Ruling::Pass
    }
}

/// By their text. One that does not compile is `None`.
#[derive(Default)]
struct Conditions(OnceLock<HashMap<String, Option<CelProgram>>>);

/// A condition that cannot be decided counts as met.
fn fails_a_condition(webhook: &Webhook, request: &Request<'_, '_>, draft: &Draft<'_>) -> bool {
    let (view, Some(object)) = (request.view, draft.object().filter(|_| !webhook.match_conditions.is_empty())) else {
        return false;
    };
    let programs = view.derived::<Conditions>().0.get_or_init(|| {
        let environment =
            Environment { dialect: Dialect::Kubernetes(view.kube_version), has_params: false, variables: Vec::new() };
        let place = Place { origin: Origin::default(), route: Route::default() };
        let configurations =
            view.facts.mutating_webhooks.definitions().iter().chain(view.facts.validating_webhooks.definitions());
        let conditions =
            configurations.flat_map(|one| &one.body.webhooks).flat_map(|webhook| &webhook.match_conditions);
        conditions
            .map(|one| (one.expression.clone(), environment.compile(&one.expression, &place, Expected::Bool).ok()))
            .collect()
    });
    let (object, facts, meter) = (stage::shown(request, object), ClusterFacts::around(request), Meter::default());
    let review = Review::new(stage::asked(request, &object, request.old_object.unwrap_or(&Value::Null)), &facts);
    let mut evaluator = Evaluator::new(&review, Bindings::new(&[], &Value::Null), Budget::Conditions, &meter);
    let mut own = webhook.match_conditions.iter().filter_map(|one| programs.get(&one.expression)?.as_ref());
    own.any(|program| evaluator.holds(program) == Ok(false))
}

/// In the order in which the API server calls them.
fn all(view: View<'_>) -> impl Iterator<Item = &Webhook> {
    let facts = &view.cluster.facts;
    let configurations = facts.mutating_webhooks.iter(view.source).chain(facts.validating_webhooks.iter(view.source));
    configurations.flat_map(|configuration| &configuration.body.webhooks)
}
