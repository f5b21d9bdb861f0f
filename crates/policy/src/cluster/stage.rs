//! One engine as a stage.

use std::borrow::Cow;

use clearance_engine::{
    admission::{self, Draft, Reads, Ruling, Stage, StageName, policies::LISTED_POLICIES},
    cluster::{Cluster, View},
    model::{
        Object,
        pod::MIRROR_ANNOTATION,
        review::Operation,
        workload::{WORKLOAD_KINDS, Workload, WorkloadKind},
    },
};
use serde_json::{Value, json};

use super::{concealment, facts::ClusterFacts, prepared, results, sets::Sets};
use crate::{
    Engine, Mutated, Outcome, Pass, PolicyRequest, PolicyVerdict, data::json, facts::guessed_plural,
    kinds::unlisted_engine, webhooks,
};

pub(super) struct PolicyStage(pub Engine);

/// Which of a workload's two requests is being judged.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Controller,
    Pod,
}

/// The owner of a stored pod whose next replica will differ from it only by chance.
fn maker(workload: &Object<Workload>) -> Option<&str> {
    let owner = workload.meta.controller().filter(|_| workload.is_pod() && !workload.meta.uid.is_empty())?;
    ["ReplicaSet", "ReplicationController", "DaemonSet", "Job"].contains(&owner.kind.as_str()).then_some(&owner.name)
}

/// The object as its engine gets it. A stored one is judged as if it were sent again.
fn shown<'v>(request: &admission::Request<'_, '_>, subject: Subject, object: &'v Value) -> Cow<'v, Value> {
    let workload = request.workload;
    if workload.meta.uid.is_empty() || request.object.is_some() {
        return Cow::Borrowed(object);
    }
    let mut object = object.clone();
    if !request.redacted().is_empty() {
        concealment::hide_left_out(&mut object, "");
    }
    if subject == Subject::Pod && workload.is_pod() {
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

fn bare<'r>(shape: &'static WorkloadKind, resource: &'r str) -> PolicyRequest<'r> {
    let (api_version, kind, null) = (shape.api_version, shape.name, &Value::Null);
    PolicyRequest {
        operation: "CREATE",
        user: None,
        api_version,
        kind,
        resource,
        subresource: "",
        namespace: "",
        object: null,
        old_object: null,
    }
}

/// Runs `work` on the request for `subject`. Nothing, if the draft does not hold that object.
fn ask<T>(
    request: &admission::Request<'_, '_>,
    draft: &Draft<'_>,
    subject: Subject,
    work: impl FnOnce(PolicyRequest<'_>) -> T,
) -> Option<T> {
    let workload = request.workload;
    let (shape, object, user) = match subject {
        Subject::Controller => (workload.shape, draft.controller()?, request.view.cluster.settings.user.as_ref()),
        Subject::Pod => (&WORKLOAD_KINDS[0], draft.whole()?, request.creator.as_ref()),
    };
    let is_update = request.operation == Operation::Update && shape == workload.shape;
    let (resource, object) = (guessed_plural(shape.name), shown(request, subject, object));
    Some(work(PolicyRequest {
        operation: if is_update { "UPDATE" } else { "CREATE" },
        user,
        namespace: workload.namespace(),
        object: &object,
        old_object: request.old_object.filter(|_| is_update).unwrap_or(&Value::Null),
        ..bare(shape, &resource)
    }))
}

impl PolicyStage {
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

    fn conclude(
        request: &admission::Request<'_, '_>,
        draft: &mut Draft<'_>,
        subject: Subject,
        verdicts: Vec<PolicyVerdict>,
        unknown: fn(String) -> Ruling,
    ) -> Ruling {
        let ruling = results::ruling(&verdicts, unknown);
        let template = if subject == Subject::Pod { &[] } else { request.workload.shape.template };
        results::record(&mut draft.record.policies, verdicts, Some(template));
        ruling
    }

    fn judge(&self, request: &admission::Request<'_, '_>, draft: &mut Draft<'_>, subject: Subject) -> Ruling {
        let (policies, facts) = (Sets::seen_from(request.view), ClusterFacts(request.view));
        if let Some(gap) = self.gap(request.view.cluster, request.workload.namespace()) {
            draft.assume(gap);
        }
        if self.0 == Engine::Gatekeeper && policies.reads_inventory() && request.view.snapshot().is_none() {
            draft.assume("Gatekeeper's inventory holds no objects but those in the input");
        }
        let verdicts = ask(request, draft, subject, |asked| {
            if asked.operation != "CREATE" || !Sets::of(request.view.cluster).reads_prepared {
                return policies.validate(self.0, asked, &facts);
            }
            let mut object = asked.object.clone();
            prepared::for_creation(&mut object);
            policies.validate(self.0, PolicyRequest { object: &object, ..asked }, &facts)
        });
        let mut verdicts = verdicts.unwrap_or_default();
        for verdict in verdicts.iter_mut().filter(|verdict| verdict.outcome != Outcome::Unknown && draft.is_in_doubt())
        {
            verdict.message = format!("needs what an earlier stage fills in, and without it says: {}", verdict.message);
            (verdict.outcome, verdict.cure) = (Outcome::Unknown, Vec::new());
        }
        Self::conclude(request, draft, subject, verdicts, Ruling::Unknown)
    }

    fn change(&self, request: &admission::Request<'_, '_>, draft: &mut Draft<'_>, subject: Subject) -> Ruling {
        let (policies, facts) = (Sets::seen_from(request.view), ClusterFacts(request.view));
        // A webhook is called again only if something else has changed the pod since.
        let is_settled =
            self.0 == Engine::Kyverno && draft.is_reinvoked && draft.whole() == draft.left_by_webhooks.as_ref();
        if is_settled || !policies.mutates(self.0) {
            return Ruling::Pass;
        }
        let pass = if draft.is_reinvoked { Pass::Second } else { Pass::First };
        let Mutated { mutations, mut verdicts, depends_on_order } =
            ask(request, draft, subject, |asked| policies.mutate(self.0, pass, asked, &facts)).unwrap_or_default();
        if self.0 == Engine::Kyverno && draft.is_reinvoked && !webhooks::is_reinvoked(self.0, &facts) {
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
            let before =
                if subject == Subject::Pod { draft.whole() } else { draft.controller() }.unwrap_or(&Value::Null);
            if !request.redacted().is_empty() {
                concealment::restore(&mut mutation.object, before);
            }
            let is_retyped =
                ["apiVersion", "kind"].iter().any(|key| json::at(&mutation.object, &[key]) != json::at(before, &[key]));
            let (object, author) = (mutation.object.take(), &mutation.policy);
            let taken = match subject {
                _ if is_retyped => Err("its kind has changed".into()),
                Subject::Pod => draft.replace(object, author),
                Subject::Controller => draft.replace_controller(object, author),
            };
            if let Err(reason) = taken {
                verdicts.push(mutation.undone(format!("what it makes cannot be decoded: {reason}")));
                break;
            }
        }
        if self.0 == Engine::Kyverno && subject == Subject::Pod && !draft.is_reinvoked {
            draft.left_by_webhooks = draft.whole().cloned();
        }
        // A mutation that fails and is ignored is no objection to the object.
        verdicts.retain(|verdict| verdict.action == crate::Action::Deny || verdict.outcome != Outcome::Error);
        Self::conclude(request, draft, subject, verdicts, Ruling::UnknownChange)
    }
}

impl Stage for PolicyStage {
    fn name(&self) -> StageName {
        self.0.stage()
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        let has_policies = Sets::of(cluster).documents.iter().any(|document| document.role.engine() == self.0);
        (has_policies || self.gap(cluster, "").is_some()) && cluster.control_plane.plugin(self.name().0) != Some(false)
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let is_for = |shape: &'static WorkloadKind| {
            Sets::seen_from(view).is_for(self.0, &bare(shape, &guessed_plural(shape.name)))
        };
        let whole = Reads::LABELS | Reads::ANNOTATIONS | Reads::SPEC;
        match maker(workload) {
            _ if !is_for(&WORKLOAD_KINDS[0]) && (workload.is_pod() || !is_for(workload.shape)) => Reads::TYPED,
            Some(_) => whole | Reads::OWNER,
            None => whole | Reads::IDENTITY,
        }
    }

    fn mutate_controller<'c>(&self, request: &admission::Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        self.change(request, draft, Subject::Controller)
    }

    fn validate_controller<'c>(&self, request: &admission::Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        self.judge(request, draft, Subject::Controller)
    }

    fn mutate<'c>(&self, request: &admission::Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        self.change(request, draft, Subject::Pod)
    }

    fn validate<'c>(&self, request: &admission::Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        self.judge(request, draft, Subject::Pod)
    }
}
