//! Admission webhooks. What one does is not known, so each that would be called is named.

use compact_str::format_compact;
use serde::Deserialize;
use serde_json::Value;

use super::dry_run;
use crate::{
    Text,
    admission::{
        draft::Draft,
        policies,
        record::{Ruling, StageName},
        request::Request,
        stage::{Reads, Stage},
    },
    cluster::{Cluster, View},
    model::{
        Object, StringMap,
        selector::LabelSelector,
        webhooks::Webhook,
        workload::{WORKLOAD_KINDS, Workload, WorkloadKind},
    },
};

const KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// The label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(in crate::admission) struct Webhooks;

impl Stage for Webhooks {
    fn name(&self) -> StageName {
        StageName("Webhooks")
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        all(cluster.view()).next().is_some() || cluster.forbidden(&KINDS, "").is_some()
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let selects = |webhook: &Webhook| {
            webhook.object_selector != LabelSelector::default()
                && (sees(webhook, workload.shape) || sees(webhook, &WORKLOAD_KINDS[0]))
        };
        if all(view).any(selects) { Reads::LABELS } else { Reads::TYPED }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (view, workload) = (request.view, request.workload);
        if view.forbidden(&KINDS, "").is_some() {
            draft.assume("no webhook changes or refuses a pod: the cluster's could not be listed");
        }
        let labelled = request.namespace.iter().flat_map(|namespace| namespace.meta.labels.iter());
        let namespace: StringMap = labelled.chain([(NAME_LABEL, workload.namespace())]).collect();
        let labels = |object: Option<&Value>| {
            object.map(|object| StringMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default())
        };
        let own = (!workload.is_pod()).then(|| (workload.shape, labels(draft.controller())));
        let pod = (!dry_run::has_judged(view.cluster, workload)).then(|| (&WORKLOAD_KINDS[0], labels(draft.whole())));
        let objects: Vec<_> = own.into_iter().chain(pod).collect();
        for webhook in all(view).filter(|webhook| webhook.namespace_selector.matches(&namespace)) {
            let is_called = objects.iter().any(|(shape, labels)| {
                sees(webhook, shape) && labels.as_ref().is_none_or(|labels| webhook.object_selector.matches(labels))
            });
            if is_called
                && !policies::models_webhook(view.cluster, &webhook.name)
                && !draft.record.unmodelled.contains(&webhook.name.as_str())
            {
                draft.record.unmodelled.push(&webhook.name);
            }
        }
        Ruling::Pass
    }
}

/// In the order in which the API server calls them.
fn all(view: View<'_>) -> impl Iterator<Item = &Webhook> {
    let annex = &view.cluster.annex;
    let configurations = annex.mutating_webhooks.iter(view.source).chain(annex.validating_webhooks.iter(view.source));
    configurations.flat_map(|configuration| &configuration.body.webhooks)
}

fn sees(webhook: &Webhook, shape: &WorkloadKind) -> bool {
    let group = shape.api_version.split_once('/').map_or("", |(group, _)| group);
    webhook.sees_creation(group, &format_compact!("{}s", Text::from_str_to_lowercase(shape.name)))
}
