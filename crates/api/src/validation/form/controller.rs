//! What a controller asks of its own name and of its template.

use clearance_model::{StringMap, fields::Fields, selector::LabelSelector, workload::WorkloadKind};
use serde::Deserialize;

use super::{field::Field, names};

pub(super) fn validate<'t, N: Fields<'t>>(shape: &WorkloadKind, controller: &Field<'_, N>, pod: &Field<'_, N>) {
    controller.with("metadata", |metadata| {
        names::metadata(metadata, true);
        // The name goes into a label of each pod, and a CronJob adds a time to it first.
        let most = match shape.name {
            "CronJob" => 52,
            "Job" | "StatefulSet" => 63,
            _ => return,
        };
        let name = metadata.node.text("name");
        if name.len() > most {
            metadata.invalid("name", name, &format!("must be no more than {most} characters"));
        }
    });
    let runs_for_ever =
        matches!(shape.name, "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" | "ReplicationController");
    pod.with("spec", |spec| match spec.node.text("restartPolicy") {
        "" | "Always" if matches!(shape.name, "Job" | "CronJob") => {
            spec.flaw("restartPolicy", "Required value: valid values: \"OnFailure\", \"Never\"");
        }
        _ if !runs_for_ever => {}
        policy => {
            if ["OnFailure", "Never"].contains(&policy) {
                spec.one_of("restartPolicy", &["Always"]);
            }
            if spec.has("activeDeadlineSeconds") {
                spec.flaw(
                    "activeDeadlineSeconds",
                    format!("Forbidden: activeDeadlineSeconds in {} is not Supported", shape.name),
                );
            }
        }
    });
    if runs_for_ever {
        controller.with("spec", |spec| {
            spec.within("replicas", 0..=i64::MAX);
            let selector = spec.node.field("selector").and_then(|selector| LabelSelector::deserialize(selector).ok());
            let labels =
                pod.node.follow(&["metadata", "labels"]).map_or(Ok(StringMap::default()), StringMap::deserialize);
            if selector.zip(labels.ok()).is_some_and(|(selector, labels)| !selector.matches(&labels)) {
                spec.flaw("selector", "Invalid value: `selector` does not match template `labels`");
            }
        });
    }
}
