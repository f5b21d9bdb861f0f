//! What the controller writes on a grant: its finalizer, its conditions, and Events.

use http::Method;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use serde_json::{Value, json};

use super::{
    grant::{FINALIZER, GRANTS, MANAGER, SccGrant},
    problem::{KindInNamespace, Problem},
};
use crate::{
    api::{Api, found},
    resource::Resource,
};

pub(super) const READY: &str = "Ready";
pub(super) const GRANTED: &str = "Granted";
pub(super) const ADOPTED: &str = "Adopted";

static EVENTS: Resource = Resource::fixed("v1", "Event", "events");
static STATUSES: Resource = Resource::fixed("clearance.dev/v1alpha1", "SccGrant", "sccgrants/status");

/// What one condition says.
#[derive(Clone, Debug)]
pub(super) enum State {
    Met(&'static str, String),
    /// Not met, and nothing is wrong.
    Unmet(&'static str, String),
    Failed(Problem),
}

impl SccGrant {
    /// Whether the last pass left a binding for this grant, under this `spec` or an earlier one.
    pub(crate) fn was_granted(&self) -> bool {
        self.status.conditions.iter().any(|one| one.type_ == READY && one.reason == GRANTED)
    }

    /// Adds or removes the finalizer.
    pub(crate) async fn set_finalizer(&mut self, api: &Api, is_wanted: bool) -> Result<(), Problem> {
        if self.has_finalizer() == is_wanted {
            return Ok(());
        }
        let others = self.metadata.finalizers.iter().flatten().map(String::as_str).filter(|name| *name != FINALIZER);
        let finalizers: Vec<_> = others.chain(is_wanted.then_some(FINALIZER)).collect();
        let patch = json!({"metadata": {"resourceVersion": self.metadata.resource_version, "finalizers": finalizers}});
        self.patch(api, &GRANTS, "", &patch).await
    }

    /// Sets the conditions, and records an Event for each that has changed.
    pub async fn report(&mut self, api: &Api, states: &[(&'static str, State)]) -> Result<(), Problem> {
        let conditions: Vec<_> = states.iter().map(|(name, state)| self.condition_for(name, state)).collect();
        if conditions == self.status.conditions {
            return Ok(());
        }
        let before = self.status.conditions.clone();
        let metadata = json!({"resourceVersion": self.metadata.resource_version});
        self.patch(api, &STATUSES, "/status", &json!({"metadata": metadata, "status": {"conditions": conditions}}))
            .await?;
        for (condition, (_, state)) in conditions.iter().zip(states) {
            if !before.iter().any(|old| old.type_ == condition.type_ && old.message == condition.message) {
                self.record(api, condition, if matches!(state, State::Failed(_)) { "Warning" } else { "Normal" }).await;
            }
        }
        Ok(())
    }

    fn condition_for(&self, name: &str, state: &State) -> Condition {
        let (status, reason, message) = match state {
            State::Met(reason, message) => ("True", *reason, message.clone()),
            State::Unmet(reason, message) => ("False", *reason, message.clone()),
            State::Failed(problem) => ("False", problem.reason(), problem.to_string()),
        };
        let unchanged = self.status.conditions.iter().find(|old| old.type_ == name && old.status == status);
        Condition {
            type_: name.into(),
            status: status.into(),
            reason: reason.into(),
            message,
            observed_generation: self.metadata.generation,
            last_transition_time: unchanged.map_or(Time(Timestamp::now()), |old| old.last_transition_time.clone()),
        }
    }

    /// A grant that is gone needs no patch.
    async fn patch(&mut self, api: &Api, resource: &Resource, suffix: &str, patch: &Value) -> Result<(), Problem> {
        let path = GRANTS.path(self.namespace(), self.name()) + suffix;
        let place = KindInNamespace { api, resource, namespace: self.namespace(), granting: None };
        let patched =
            found(api.json(Method::PATCH, &path, patch).await).map_err(|error| place.explain("patch", "", error))?;
        if let Some(patched) = patched {
            *self = serde_json::from_value(patched).map_err(|error| Problem::RequestFailed(error.to_string()))?;
        }
        Ok(())
    }

    /// An Event is a courtesy: without it, the condition still says the same.
    async fn record(&self, api: &Api, condition: &Condition, severity: &str) {
        let (namespace, grant, now) = (self.namespace(), self.name(), Time(Timestamp::now()));
        tracing::info!(namespace, grant, reason = condition.reason, "{}", condition.message);
        let event = json!({
            "metadata": {"generateName": "sccgrant-"},
            "involvedObject": {
                "apiVersion": GRANTS.api_version, "kind": GRANTS.kind,
                "namespace": namespace, "name": grant, "uid": self.metadata.uid,
            },
            "type": severity, "reason": condition.reason, "message": condition.message,
            "source": {"component": MANAGER}, "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        if let Err(problem) =
            (KindInNamespace { api, resource: &EVENTS, namespace, granting: None }).create(&event).await
        {
            tracing::warn!(namespace, grant, %problem, "cannot record an Event");
        }
    }
}
