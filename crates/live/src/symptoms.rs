//! What a running cluster says against one workload: its events and conditions, and its containers' states.

use std::collections::HashSet;

use clearance_model::{
    json::{items, text},
    workload::WorkloadKind,
};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    api::{Api, Error, found},
    resource::Resource,
};

/// A container in these states is on its way.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symptom {
    /// As `pod/web-0`.
    pub object: String,
    pub reason: String,
    pub message: String,
}

/// What was found, and each request that failed.
#[derive(Debug, Default)]
pub struct Symptoms {
    pub exists: bool,
    pub all: Vec<Symptom>,
    pub failures: Vec<Error>,
}

fn resource(kind: &'static WorkloadKind) -> Resource {
    let plural = format!("{}s", kind.name.to_lowercase()).into();
    Resource { api_version: kind.api_version.into(), kind: kind.name, plural, namespaced: true }
}

/// The kinds from a workload down to its pods.
fn descendants(kind: &str) -> &'static [&'static str] {
    match kind {
        "Pod" | "PodTemplate" => &[],
        "Deployment" | "Rollout" => &["ReplicaSet", "Pod"],
        "DeploymentConfig" => &["ReplicationController", "Pod"],
        "CronJob" => &["Job", "Pod"],
        _ => &["Pod"],
    }
}

impl Symptoms {
    pub async fn read(api: &Api, kind: &'static WorkloadKind, namespace: &str, name: &str) -> Self {
        let (mut symptoms, mut family) = (Self::default(), HashSet::new());
        let Some(Some(own)) = symptoms.keep(found(api.get(&resource(kind).path(namespace, name)).await)) else {
            return symptoms;
        };
        symptoms.exists = true;
        symptoms.add(kind.name, &own, &mut family);
        for kind in descendants(kind.name).iter().copied().filter_map(WorkloadKind::named) {
            for object in symptoms.keep(resource(kind).list(api, namespace, "").await).unwrap_or_default() {
                let is_ours = items(&object["metadata"]["ownerReferences"])
                    .iter()
                    .any(|owner| family.contains(text(&owner["uid"])));
                // What a rollout has scaled down failed in the past.
                if is_ours && object["spec"]["replicas"] != 0 {
                    symptoms.add(kind.name, &object, &mut family);
                }
            }
        }
        let events = symptoms.keep(Resource::fixed("v1", "Event", "events").list(api, namespace, "").await);
        for event in events.unwrap_or_default().iter().filter(|event| event["type"] == "Warning") {
            let about = &event["involvedObject"];
            if family.contains(text(&about["uid"])) {
                symptoms.push(text(&about["kind"]), text(&about["name"]), event);
            }
        }
        Self { all: symptoms.all.into_iter().unique().collect(), ..symptoms }
    }

    fn keep<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.failures.push(error)).ok()
    }

    fn add(&mut self, kind: &str, object: &Value, family: &mut HashSet<String>) {
        let (name, status) = (text(&object["metadata"]["name"]), &object["status"]);
        family.insert(text(&object["metadata"]["uid"]).into());
        let is_bad = |condition: &&Value| {
            matches!(
                (text(&condition["type"]), text(&condition["status"])),
                ("ReplicaFailure" | "Failed", "True") | ("PodScheduled", "False")
            )
        };
        let containers =
            ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|list| items(&status[list]));
        let states = containers.filter(|container| container["ready"] != true).flat_map(|container| {
            let waiting = Some(&container["state"]["waiting"])
                .filter(|state| state.is_object() && !STARTING.contains(&text(&state["reason"])));
            let ends = ["state", "lastState"].map(|which| &container[which]["terminated"]);
            waiting.into_iter().chain(ends.into_iter().filter(|end| end.is_object() && end["exitCode"] != 0))
        });
        let own = Some(status).filter(|status| status["phase"] == "Failed" && status["reason"].is_string());
        for told in own.into_iter().chain(items(&status["conditions"]).iter().filter(is_bad)).chain(states) {
            self.push(kind, name, told);
        }
    }

    fn push(&mut self, kind: &str, name: &str, told: &Value) {
        let status = told["exitCode"].as_i64().map(|code| format!(", exit status {code}")).unwrap_or_default();
        self.all.push(Symptom {
            object: format!("{}/{name}", kind.to_lowercase()),
            reason: format!("{}{status}", text(&told["reason"])),
            message: text(&told["message"]).into(),
        });
    }
}
