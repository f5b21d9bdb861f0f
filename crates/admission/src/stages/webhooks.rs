//! Admission webhooks. What one does is not known, so each that would be called is named.

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, StringMap,
    api_resource::group_of,
    selector::LabelSelector,
    webhooks::Webhook,
    workload::{Workload, WorkloadKind},
};
use serde::Deserialize;

use super::dry_run;
use crate::{Draft, Reads, Request, Ruling, Stage, StageName};

const KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// The label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub struct Webhooks;

impl Stage for Webhooks {
    fn name(&self) -> StageName {
        StageName("Webhooks")
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        all(cluster.view()).next().is_some() || cluster.forbidden(&KINDS, "").is_some()
    }

    fn handles(&self, _: &Request<'_, '_>) -> bool {
        true
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let selects = |webhook: &Webhook| {
            webhook.object_selector != LabelSelector::default()
                && [workload.shape, WorkloadKind::POD]
                    .iter()
                    .any(|shape| webhook.sees_creation(group_of(shape.api_version), shape.plural))
        };
        if all(view).any(selects) { Reads::LABELS | Reads::JSON } else { Reads::TYPED }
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
            let is_called = webhook.sees_creation(request.resource.group(), request.resource.plural)
                && webhook.namespace_selector.matches(&namespace)
                && labels.as_ref().is_none_or(|labels| webhook.object_selector.matches(labels));
            if is_called && !draft.trace.unmodelled.contains(&webhook.name.as_str()) {
                draft.trace.unmodelled.push(&webhook.name);
            }
        }
        Ruling::Pass
    }
}

/// In the order in which the API server calls them.
fn all(view: View<'_>) -> impl Iterator<Item = &Webhook> {
    let facts = &view.cluster.facts;
    let configurations = facts.mutating_webhooks.iter(view.source).chain(facts.validating_webhooks.iter(view.source));
    configurations.flat_map(|configuration| &configuration.body.webhooks)
}
