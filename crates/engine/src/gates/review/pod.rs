//! A new pod, as the admission plugins other than NodeRestriction see it.

use itertools::Itertools;
use serde::Deserialize;

use super::{Refusal, require};
use crate::{
    cluster::View,
    gates::{
        admission::admit_as,
        authorization::aggregate,
        node::{Kind, references},
        policy::Outcome,
    },
    model::{
        Meta, Object, StringMap,
        pod::{MIRROR_ANNOTATION, Pod, PodSpec},
        review::{Operation, Write},
        volume::VolumeSource,
        workload::{WORKLOAD_KINDS, Workload},
    },
};

/// The pod that `write` creates, if it creates one.
pub(super) fn created(write: &Write) -> Result<Option<Pod>, Refusal> {
    let target = (write.resource.group.as_str(), write.resource.resource.as_str(), write.subresource.as_str());
    if write.operation != Operation::Create || target != ("", "pods", "") {
        return Ok(None);
    }
    let annotations = write.object["metadata"].get("annotations").map(StringMap::deserialize).transpose()?;
    let annotations = annotations.iter().flat_map(StringMap::iter).filter(|(key, _)| Pod::reads_annotation(key));
    Ok(Some(Pod { annotations: annotations.collect(), spec: PodSpec::deserialize(&write.object["spec"])? }))
}

/// The ServiceAccount plugin's limits on a mirror pod, whoever creates it.
pub(super) fn mirror(view: View<'_>, pod: &Pod) -> Result<(), Refusal> {
    if pod.annotations.get(MIRROR_ANNOTATION).is_none() || view.control_plane.plugin("ServiceAccount") == Some(false) {
        return Ok(());
    }
    let mut has_secret = false;
    references::of_pod(pod, &mut |kind, _, _| has_secret |= kind == Kind::Secret);
    let has_token = pod.spec.volumes.iter().any(|volume| match &volume.source {
        VolumeSource::Projected(sources) => sources.iter().any(|source| source.service_account_token.is_some()),
        _ => false,
    });
    let limits = [
        (references::names_account(pod), "reference service accounts"),
        (has_secret, "reference secrets"),
        (has_token, "use ServiceAccountToken volume projections"),
    ];
    limits.into_iter().try_for_each(|(broken, what)| require(!broken, || format!("a mirror pod may not {what}")))
}

/// The gates that every pod passes: SCC or PodSecurityPolicy, validation, and Pod Security.
pub(super) fn admit(view: View<'_>, write: &Write, pod: Pod) -> Result<(), Refusal> {
    let body = Workload {
        shape: &WORKLOAD_KINDS[0],
        api_version: "v1".into(),
        pod: pod.into(),
        replicas: None,
        claim_templates: Box::default(),
        node_name: <_>::default(),
        token_volume: None,
        generated_claims: StringMap::default(),
    };
    let meta = Meta { name: write.name().into(), namespace: write.namespace.clone(), ..Meta::default() };
    let admission =
        admit_as(view, &Object { kind: "Pod", meta, origin: <_>::default(), body }, Some(write.user.clone()));
    if let Some(forbidden) = admission.unread_namespace {
        return Err(Refusal::Unknown(format!("the verdict depends on {forbidden}")));
    }
    if let Some(verdict) = &admission.policy {
        match verdict.outcome {
            Outcome::Admitted(_) => {}
            Outcome::Unknown(_) => return Err(Refusal::Unknown(verdict.message())),
            _ => return Err(Refusal::Forbidden(verdict.message())),
        }
    }
    if !admission.invalid.is_empty() {
        let fields = admission.invalid.iter().map(|invalid| format!("{}: {}", invalid.route, invalid.reason));
        return Err(Refusal::Invalid(aggregate(&fields.collect_vec())));
    }
    let verdict = &admission.pod_security;
    require(verdict.allowed(), || {
        format!("violates PodSecurity \"{}\": {}", verdict.policy.modes.enforce, verdict.violations.iter().join(", "))
    })
}
