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
#[derive(Default)]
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

struct PoliciesJson<'a>(&'a [Arc<PolicyResult>], &'a SharedResults<'a>);

impl Serialize for PoliciesJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0.len()))?;
        for result in self.0 {
            match self.1.0.get(&ByAddress(result)) {
                Some(rendered) => list.serialize_element(rendered)?,
                None => list.serialize_element(result)?,
            }
        }
        list.end()
    }
}

/// What the gates say of a template, rendered once for all of its replicas.
pub(super) struct TemplateJson<'a> {
    /// A JSON object with the keys that come before `volumes`, and one with those after it.
    around_volumes: [Vec<u8>; 2],
    volumes: Vec<(VolumeJson<'a>, Vec<u8>)>,
}

#[derive(Serialize)]
struct IdentityJson<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    file: &'a str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    operated: Option<OperatedJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BeforeVolumesJson<'a> {
    admitted: Option<bool>,
    refusal: Option<Refusal<'a>>,
    policies: PoliciesJson<'a>,
    unmodelled: &'a [&'a str],
    pod_security: PodSecurityJson<'a>,
    scc: Option<PolicyJson<'a>>,
    psp: Option<PolicyJson<'a>>,
    security_contexts: ContextsJson<'a>,
    containers: Vec<ContainerJson<'a>>,
}

#[derive(Serialize)]
struct AfterVolumesJson<'a> {
    selinux: Option<Vec<HostAccessJson<'a>>>,
    assumptions: Vec<&'static str>,
}

impl<'a> TemplateJson<'a> {
    pub fn new(
        judged: &'a Judged<'_>,
        trace: &'a Trace<'a>,
        shared: &'a SharedResults<'a>,
    ) -> serde_json::Result<Self> {
        let (pod, verdict) = (&judged.pod, &judged.pod_security);
        let modes = verdict.policy.modes;
        let verdicts = BeforeVolumesJson {
            admitted: trace.admitted(),
            refusal: Refusal::of(trace),
            policies: PoliciesJson(&trace.policies, shared),
            unmodelled: &trace.unmodelled,
            pod_security: PodSecurityJson {
                enforce: modes.enforce,
                allowed: verdict.allowed(),
                violations: &verdict.violations,
                least_level: verdict.least_level,
                warn: modes.warn,
                audit: modes.audit,
                exempt: verdict.exemption,
            },
            scc: PolicyJson::of(trace, PolicyKind::Scc),
            psp: PolicyJson::of(trace, PolicyKind::Psp),
            security_contexts: ContextsJson { pod: &pod.spec.security_context, containers: pod },
            containers: ContainerJson::all(judged),
        };
        let mut before = Vec::with_capacity(2048);
        serde_json::to_writer(&mut before, &verdicts)?;
        let after = AfterVolumesJson { selinux: HostAccessJson::all(judged), assumptions: trace.assumptions() };
        let volumes = VolumeJson::all(judged).into_iter().map(|one| serde_json::to_vec(&one).map(|bytes| (one, bytes)));
        Ok(Self { around_volumes: [before, serde_json::to_vec(&after)?], volumes: volumes.collect::<Result<_, _>>()? })
    }

    /// Writes the entry of one replica, as one object with the keys of all parts.
    pub fn write(
        &self,
        workload: &'a Object<Workload>,
        sources: &Sources,
        out: &mut Vec<u8>,
    ) -> serde_json::Result<()> {
        let ((kind, name), namespace) = (workload.reported_as(), workload.namespace());
        let (file, line) = (sources.name(workload.origin.source), workload.origin.line);
        let identity = IdentityJson { kind, namespace, name, file, line, operated: OperatedJson::of(workload) };
        let [before, after] = &self.around_volumes;
        serde_json::to_writer(&mut *out, &identity)?;
        out.pop();
        out.push(b',');
        out.extend_from_slice(&before[1..before.len() - 1]);
        out.extend_from_slice(br#","volumes":["#);
        for (position, (volume, rendered)) in self.volumes.iter().enumerate() {
            out.extend((position > 0).then_some(b','));
            match workload.token_volume.as_deref().and_then(|name| volume.as_token_named(name)) {
                Some(own) => serde_json::to_writer(&mut *out, &own)?,
                None => out.extend_from_slice(rendered),
            }
        }
        out.extend_from_slice(b"],");
        out.extend_from_slice(&after[1..]);
        Ok(())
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
