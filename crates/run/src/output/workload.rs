//! An entry of the JSON report's `workloads`.

use std::{collections::hash_map::Entry, sync::Arc};

use clearance_admission::{
    PolicyResult, Trace,
    pod_security::{Exemption, Violation},
};
use clearance_manifest::Sources;
use clearance_model::{
    Object,
    address::ByAddress,
    level::{Level, Standard},
    operated::Evidence,
    pod::Pod,
    security_context::PodSecurityContext,
    security_policy::PolicyKind,
    workload::Workload,
};
use clearance_rules::survey::Judged;
use foldhash::HashMap;
use serde::{Serialize, Serializer, ser::SerializeSeq};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    node::{HostAccessJson, VolumeJson},
    start::ContainerJson,
};
use crate::verdict::Refusal;

/// The policies' results that several templates have, each rendered once.
pub(super) struct SharedResults<'a>(HashMap<ByAddress<'a, PolicyResult>, Box<RawValue>>);

impl<'a> SharedResults<'a> {
    pub fn of<'c: 'a>(all: impl Iterator<Item = &'a Judged<'c>>) -> serde_json::Result<Self> {
        let mut rendered = HashMap::default();
        for result in all.flat_map(|judged| &judged.trace.policies).filter(|one| Arc::strong_count(one) > 1) {
            if let Entry::Vacant(place) = rendered.entry(ByAddress(&**result)) {
                place.insert(to_raw_value(result)?);
            }
        }
        Ok(Self(rendered))
    }
}

#[derive(Clone, Copy)]
struct PoliciesJson<'a>(&'a [Arc<PolicyResult>], Option<&'a SharedResults<'a>>);

impl Serialize for PoliciesJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0.len()))?;
        for result in self.0 {
            match self.1.and_then(|shared| shared.0.get(&ByAddress(result))) {
                Some(rendered) => list.serialize_element(rendered)?,
                None => list.serialize_element(result)?,
            }
        }
        list.end()
    }
}

/// What the gates say of a template. The larger parts are rendered once for all of its replicas.
pub(super) struct TemplateJson<'a> {
    trace: &'a Trace<'a>,
    policies: PoliciesJson<'a>,
    pod_security: Box<RawValue>,
    security_contexts: Box<RawValue>,
    containers: Box<RawValue>,
    scc: Box<RawValue>,
    psp: Box<RawValue>,
    volumes: Vec<(VolumeJson<'a>, Box<RawValue>)>,
    selinux: Box<RawValue>,
    assumptions: Box<RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkloadJson<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    file: &'a str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    operated: Option<OperatedJson<'a>>,
    admitted: Option<bool>,
    refusal: Option<Refusal<'a>>,
    policies: PoliciesJson<'a>,
    unmodelled: &'a [&'a str],
    pod_security: &'a RawValue,
    scc: &'a RawValue,
    psp: &'a RawValue,
    security_contexts: &'a RawValue,
    containers: &'a RawValue,
    volumes: VolumesJson<'a>,
    selinux: &'a RawValue,
    assumptions: &'a RawValue,
}

/// A template's volumes, with one replica's name for its token volume.
struct VolumesJson<'a>(&'a [(VolumeJson<'a>, Box<RawValue>)], Option<&'a str>);

impl Serialize for VolumesJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0.len()))?;
        for (volume, rendered) in self.0 {
            match self.1.and_then(|name| volume.as_token_named(name)) {
                Some(own) => list.serialize_element(&own)?,
                None => list.serialize_element(rendered)?,
            }
        }
        list.end()
    }
}

impl<'a> TemplateJson<'a> {
    pub fn new(judged: &'a Judged<'_>, trace: &'a Trace<'a>) -> serde_json::Result<Self> {
        let (pod, verdict) = (&judged.pod, &judged.pod_security);
        let modes = verdict.policy.modes;
        Ok(Self {
            trace,
            policies: PoliciesJson(&trace.policies, None),
            pod_security: to_raw_value(&PodSecurityJson {
                enforce: modes.enforce,
                allowed: verdict.allowed(),
                violations: &verdict.violations,
                least_level: verdict.least_level,
                warn: modes.warn,
                audit: modes.audit,
                exempt: verdict.exemption,
            })?,
            security_contexts: to_raw_value(&ContextsJson { pod: &pod.spec.security_context, containers: pod })?,
            containers: to_raw_value(&ContainerJson::all(judged))?,
            scc: to_raw_value(&PolicyJson::of(trace, PolicyKind::Scc))?,
            psp: to_raw_value(&PolicyJson::of(trace, PolicyKind::Psp))?,
            volumes: VolumeJson::all(judged)
                .into_iter()
                .map(|one| to_raw_value(&one).map(|raw| (one, raw)))
                .collect::<Result<_, _>>()?,
            selinux: to_raw_value(&HostAccessJson::all(judged))?,
            assumptions: to_raw_value(&trace.assumptions())?,
        })
    }

    pub fn with(self, shared: &'a SharedResults<'a>) -> Self {
        Self { policies: PoliciesJson(self.policies.0, Some(shared)), ..self }
    }

    /// The entry of one replica.
    pub fn entry(&'a self, workload: &'a Object<Workload>, sources: &'a Sources) -> WorkloadJson<'a> {
        WorkloadJson {
            kind: workload.reported_as().0,
            namespace: workload.namespace(),
            name: workload.reported_as().1,
            operated: OperatedJson::of(workload),
            file: sources.name(workload.origin.source),
            line: workload.origin.line,
            admitted: self.trace.admitted(),
            refusal: Refusal::of(self.trace),
            policies: self.policies,
            unmodelled: &self.trace.unmodelled,
            pod_security: &self.pod_security,
            scc: &self.scc,
            psp: &self.psp,
            security_contexts: &self.security_contexts,
            containers: &self.containers,
            volumes: VolumesJson(&self.volumes, workload.token_volume.as_deref()),
            selinux: &self.selinux,
            assumptions: &self.assumptions,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PodSecurityJson<'a> {
    enforce: Standard,
    allowed: bool,
    violations: &'a [Violation],
    least_level: Level,
    warn: Standard,
    audit: Standard,
    exempt: Option<Exemption>,
}

#[derive(Serialize)]
struct PolicyJson<'a> {
    allowed: Option<bool>,
    policy: Option<&'a str>,
    message: String,
}

impl<'a> PolicyJson<'a> {
    fn of(trace: &'a Trace<'_>, policy_kind: PolicyKind) -> Option<Self> {
        let verdict = trace.verdict_of(policy_kind)?;
        Some(Self { allowed: verdict.allowed(), policy: trace.policy_name(), message: verdict.message() })
    }
}

#[derive(Serialize)]
struct ContextsJson<'a> {
    pod: &'a PodSecurityContext,
    #[serde(serialize_with = "contexts_by_name")]
    containers: &'a Pod,
}

fn contexts_by_name<S: Serializer>(pod: &Pod, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pod.containers().map(|(_, container)| (&container.name, &container.security_context)))
}

/// What an operator makes of the custom resource that an entry is named after.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OperatedJson<'a> {
    kind: &'a str,
    name: &'a str,
    known_from: &'static str,
    field: Option<String>,
    operator: Option<String>,
    unknown: Vec<&'a str>,
}

impl<'a> OperatedJson<'a> {
    fn of(workload: &'a Object<Workload>) -> Option<Self> {
        let (operated, built) = (workload.body.operated.as_ref()?, workload.body.built());
        Some(Self {
            kind: workload.shape.name,
            name: built.map_or(workload.name(), |built| clearance_model::json::name(&built.manifest)),
            known_from: match built.map_or(Evidence::Cluster, |built| built.evidence) {
                Evidence::Shape | Evidence::Template => "template",
                Evidence::Recipe => "recipe",
                Evidence::Cluster => "cluster",
            },
            field: built.map(|built| built.part.to_string()),
            operator: operated.operator.as_ref().map(|account| account.user().name.into()),
            unknown: built.into_iter().flat_map(|built| &built.unknown).map(|(_, what)| what.as_str()).collect(),
        })
    }
}
