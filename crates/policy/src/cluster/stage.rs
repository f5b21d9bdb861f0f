//! One engine as a stage.

use std::borrow::Cow;

use clearance_admission::{Body, Draft, PolicyOutcome, Reads, Request, Resource, Ruling, Stage, StageName};
use clearance_cel::value::json;
use clearance_cluster::{Cluster, LISTED_POLICIES, View};
use clearance_model::{Object, pod::MIRROR_ANNOTATION, review::Operation, workload::Workload};
use serde_json::{Value, json};

use super::{concealment, facts::ClusterFacts, prepared, results, sets::Sets};
use crate::{Action, Engine, Mutated, Outcome, Pass, PolicyRequest, PolicyVerdict, kinds::unlisted_engine, webhooks};

pub(super) struct PolicyStage(pub Engine);

/// The owner of a stored pod whose next replica will differ from it only by chance.
fn maker(workload: &Object<Workload>) -> Option<&str> {
    let owner = workload.meta.controller().filter(|_| workload.is_pod() && workload.is_stored())?;
    ["ReplicaSet", "ReplicationController", "DaemonSet", "Job"].contains(&owner.kind.as_str()).then_some(&owner.name)
}

/// An object as its engine gets it. A stored one is judged as if it were sent again.
pub(super) fn shown<'v>(request: &Request<'_, '_>, object: &'v Value) -> Cow<'v, Value> {
    let Some(workload) = request.workload else {
        let mut object = object.clone();
        concealment::of_fact(request.view.cluster, &mut object);
        return Cow::Owned(object);
    };
    if !workload.is_stored() || (matches!(request.object, Body::Given(_)) && workload.built().is_none()) {
        return Cow::Borrowed(object);
    }
    let mut object = object.clone();
    if !request.redacted().is_empty() {
        concealment::hide_left_out(&mut object, "");
    }
    if workload.is_pod() {
        object["status"] = json!({});
        // The scheduler has written the node.
        if let Some(spec) =
            object["spec"].as_object_mut().filter(|_| workload.pod.annotations.get(MIRROR_ANNOTATION).is_none())
        {
            spec.shift_remove("nodeName");
        }
        if let Some(owner) = maker(workload) {
            object["metadata"]["name"] = format!("{owner}-xxxxx").into();
        }
    }
    Cow::Owned(object)
}

/// A request of which only the resource is known.
fn bare(Resource { api_version, kind, plural, subresource }: Resource<'_>) -> PolicyRequest<'_> {
    let (object, old_object) = (&Value::Null, &Value::Null);
    PolicyRequest {
        operation: "CREATE",
        user: None,
        api_version,
        kind,
        resource: plural,
        subresource,
        namespace: "",
        object,
        old_object,
    }
}

pub(super) fn asked<'r>(request: &'r Request<'_, '_>, object: &'r Value, old_object: &'r Value) -> PolicyRequest<'r> {
    let (operation, user) = (request.operation.name(), request.user.as_ref());
    PolicyRequest { operation, user, namespace: request.namespace, object, old_object, ..bare(request.resource) }
}

impl PolicyStage {
    fn is_for(&self, view: View<'_>, resource: Resource<'_>) -> bool {
        Sets::seen_from(view).is_for(self.0, &bare(resource))
    }

    /// Runs `work` on the request, unless no policy is for its kind.
    fn ask<'c, T: Default>(
        &self,
        request: &Request<'c, '_>,
        draft: &mut Draft<'c>,
        work: impl FnOnce(PolicyRequest<'_>) -> T,
    ) -> T {
        if !self.is_for(request.view, request.resource) {
            return T::default();
        }
        draft.load(request);
        let [object, mut old_object] =
            [draft.object(), request.old_object].map(|object| object.map(|object| shown(request, object)));
        if let Some(old) = old_object.as_mut().filter(|_| request.workload.is_some() && request.replaces_redacted()) {
            concealment::hide_left_out(old.to_mut(), "");
        }
        if object.is_none() && request.operation != Operation::Delete {
            return T::default();
        }
        work(asked(request, object.as_deref().unwrap_or(&Value::Null), old_object.as_deref().unwrap_or(&Value::Null)))
    }

    /// What must be assumed in `namespace`, since a listing of the cluster lacks this engine's policies.
    fn gap(&self, cluster: &Cluster, namespace: &str) -> Option<&'static str> {
        let mut forbidden = cluster.snapshot()?.forbidden.iter();
        if !cluster.has_listed(LISTED_POLICIES, "") {
            return Some("no policy of the cluster changes or refuses a pod: this snapshot is too old to hold them");
        }
        forbidden
            .any(|one| unlisted_engine(one) == Some(self.0) && one.except.as_deref() != Some(namespace))
            .then_some("no policy of the cluster changes or refuses a pod, other than those that could be listed")
    }

    fn has_policies(&self, cluster: &Cluster) -> bool {
        Sets::of(cluster).documents.iter().any(|document| document.role.engine() == self.0)
    }
}

fn conclude(
    request: &Request<'_, '_>,
    draft: &mut Draft<'_>,
    verdicts: Vec<PolicyVerdict>,
    unknown: fn(String) -> Ruling,
) -> Ruling {
    let ruling = results::ruling(&verdicts, unknown);
    let template = request.shape().map(|shape| shape.template);
    let is_of_cron_job = request.is_made() && request.resource.kind == "Job";
    results::record(
        &mut draft.trace.policies,
        verdicts,
        template,
        if is_of_cron_job { &["spec", "jobTemplate"] } else { &[] },
    );
    ruling
}

impl Stage for PolicyStage {
    fn name(&self) -> StageName {
        self.0.stage()
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        (self.has_policies(cluster) || self.gap(cluster, "").is_some())
            && cluster.control_plane.plugin(self.name().0) != Some(false)
    }

    fn handles(&self, _: &Request<'_, '_>) -> bool {
        true
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let is_for = |shape| self.is_for(view, Resource::of(shape));
        match maker(workload) {
            _ if !std::iter::successors(Some(workload.shape), |shape| shape.child()).any(is_for) => Reads::TYPED,
            Some(_) => Reads::JSON | Reads::TEMPLATE | Reads::OWNER,
            None => Reads::JSON | Reads::IDENTITY,
        }
    }

    fn answers_webhook(&self, cluster: &Cluster, name: &str) -> bool {
        webhooks::engine_of(name) == Some(self.0)
            && if cluster.snapshot().is_some() { self.gap(cluster, "").is_none() } else { self.has_policies(cluster) }
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (policies, facts) = (Sets::seen_from(request.view), ClusterFacts::around(request));
        let is_called_again = self.0 == Engine::Kyverno && draft.is_reinvoked;
        // A webhook is called again only if something else has changed the object since.
        if !policies.mutates(self.0) || is_called_again && !draft.is_changed_by_others() {
            return Ruling::Pass;
        }
        let pass = if draft.is_reinvoked { Pass::Second } else { Pass::First };
        let Mutated { mutations, mut verdicts, depends_on_order } =
            self.ask(request, draft, |asked| policies.mutate(self.0, pass, asked, &facts));
        if is_called_again && !webhooks::is_reinvoked(self.0, &facts) {
            if !mutations.is_empty() {
                draft.assume(
                    "Kyverno is called once, as no webhook of it in the input asks again; that would change more",
                );
            }
            return Ruling::Pass;
        }
        if depends_on_order {
            draft.assume(
                "mutating policies run in the order of their names; a server may take another, with another result",
            );
        }
        for mut mutation in mutations {
            let before = draft.object().unwrap_or(&Value::Null);
            if request.workload.is_none() || !request.redacted().is_empty() {
                concealment::restore(&mut mutation.object, before);
            }
            let is_retyped =
                ["apiVersion", "kind"].iter().any(|key| json::at(&mutation.object, &[key]) != json::at(before, &[key]));
            let taken = if is_retyped {
                Err("its kind has changed".into())
            } else {
                draft.replace(mutation.object.take(), &mutation.policy)
            };
            if let Err(reason) = taken {
                verdicts.push(mutation.undone(format!("what it makes cannot be decoded: {reason}")));
                break;
            }
        }
        // A mutation that fails and is ignored is no objection to the object.
        verdicts.retain(|verdict| verdict.action == Action::Deny || verdict.outcome != Outcome::Error);
        conclude(request, draft, verdicts, Ruling::UnknownChange)
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (policies, facts) = (Sets::seen_from(request.view), ClusterFacts::around(request));
        if let Some(gap) = self.gap(request.view.cluster, request.namespace) {
            draft.assume(gap);
        }
        if self.0 == Engine::Gatekeeper && policies.reads_inventory() && request.view.snapshot().is_none() {
            draft.assume("Gatekeeper's inventory holds no objects but those in the input");
        }
        let is_new_workload = request.operation == Operation::Create && request.workload.is_some();
        let earlier = draft.trace.policies.clone();
        let failed = earlier.iter().filter(|one| one.engine == self.name() && one.result == PolicyOutcome::Fail);
        let failed = failed.map(|one| one.policy.as_str()).collect();
        let mut verdicts = self.ask(request, draft, |asked| {
            if !is_new_workload || !Sets::of(request.view.cluster).reads_prepared {
                return policies.validate(self.0, asked, &facts, &failed);
            }
            let mut object = asked.object.clone();
            prepared::for_creation(&mut object);
            policies.validate(self.0, PolicyRequest { object: &object, ..asked }, &facts, &failed)
        });
        for verdict in
            verdicts.iter_mut().filter(|verdict| verdict.outcome != Outcome::Unknown && draft.trace.is_in_doubt())
        {
            verdict.message = format!("needs what an earlier stage fills in, and without it says: {}", verdict.message);
            (verdict.outcome, verdict.cure) = (Outcome::Unknown, Vec::new());
        }
        if let Some((built, shape)) = request.built().zip(request.shape()) {
            results::doubt_unwritten(&mut verdicts, built, shape.template);
        }
        conclude(request, draft, verdicts, Ruling::Unknown)
    }
}
