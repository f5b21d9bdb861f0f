//! An entry of the JSON report's `workloads`.

use std::{ops::Range, sync::Arc};

use clearance_engine::{
    admission::{PolicyResult, Trace},
    gates::pod_security::{Exemption, Violation},
    model::{
        Object,
        level::{Level, Standard},
        pod::{Pod, TOKEN_VOLUME},
        policy::Flavour,
        security_context::PodSecurityContext,
        workload::Workload,
    },
    survey::Judged,
};
use clearance_manifest::Sources;
use serde::{Serialize, Serializer};

use super::{
    node::{HostAccessJson, VolumeJson},
    start::ContainerJson,
};
use crate::verdict::Refusal;

/// What the gates say of a template, rendered once for all of its replicas.
pub(super) struct Rendered {
    /// A JSON object of the keys that [`Own`] lacks.
    shared: Vec<u8>,
    /// Where that names the token volume, which has another name in each replica.
    token_names: Vec<Range<usize>>,
}

/// What replicas differ in.
#[derive(Serialize)]
struct Own<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    file: &'a str,
    line: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shared<'a> {
    admitted: Option<bool>,
    refusal: Option<Refusal<'a>>,
    policies: &'a [Arc<PolicyResult>],
    unmodelled: &'a [&'a str],
    pod_security: PodSecurityJson<'a>,
    scc: Option<PolicyJson<'a>>,
    psp: Option<PolicyJson<'a>>,
    security_contexts: ContextsJson<'a>,
    containers: Vec<ContainerJson<'a>>,
}

impl Rendered {
    pub fn new(judged: &Judged<'_>, trace: &Trace<'_>) -> serde_json::Result<Self> {
        let (pod, verdict) = (&trace.admission.pod, &trace.admission.pod_security);
        let modes = verdict.policy.modes;
        let admission = Shared {
            admitted: trace.admitted(),
            refusal: Refusal::of(trace),
            policies: &trace.record.policies,
            unmodelled: &trace.record.unmodelled,
            pod_security: PodSecurityJson {
                enforce: modes.enforce,
                allowed: verdict.allowed(),
                violations: &verdict.violations,
                least_level: verdict.least_level,
                warn: modes.warn,
                audit: modes.audit,
                exempt: verdict.exemption,
            },
            scc: PolicyJson::of(trace, Flavour::Scc),
            psp: PolicyJson::of(trace, Flavour::Psp),
            security_contexts: ContextsJson { pod: &pod.spec.security_context, containers: pod },
            containers: ContainerJson::all(judged),
        };
        let (mut shared, mut token_names) = (Vec::with_capacity(4096), Vec::new());
        write_unclosed(&admission, &mut shared)?;
        shared.extend_from_slice(br#","volumes":["#);
        for (position, volume) in VolumeJson::all(judged).iter().enumerate() {
            shared.extend_from_slice(if position == 0 { b"" } else { b"," });
            let name = shared.len() + br#"{"name":"#.len();
            token_names.extend(volume.is_token().then(|| name..name + TOKEN_VOLUME.len() + 2));
            serde_json::to_writer(&mut shared, volume)?;
        }
        shared.extend_from_slice(br#"],"selinux":"#);
        serde_json::to_writer(&mut shared, &HostAccessJson::all(judged))?;
        shared.extend_from_slice(br#","assumptions":"#);
        serde_json::to_writer(&mut shared, &trace.assumptions())?;
        shared.push(b'}');
        Ok(Self { shared, token_names })
    }

    /// Writes the entry of one replica.
    pub fn write(&self, workload: &Object<Workload>, sources: &Sources, out: &mut Vec<u8>) -> serde_json::Result<()> {
        let (file, line) = (sources.name(workload.origin.source), workload.origin.line);
        let own = Own { kind: workload.kind, namespace: workload.namespace(), name: workload.name(), file, line };
        write_unclosed(&own, out)?;
        out.push(b',');
        // The entry has its opening brace already.
        let mut copied = 1;
        for name in &self.token_names {
            out.extend_from_slice(&self.shared[copied..name.start]);
            serde_json::to_writer(&mut *out, workload.token_volume.as_deref().unwrap_or(TOKEN_VOLUME))?;
            copied = name.end;
        }
        out.extend_from_slice(&self.shared[copied..]);
        Ok(())
    }
}

/// Writes an object to which more keys will be added.
fn write_unclosed(object: &impl Serialize, out: &mut Vec<u8>) -> serde_json::Result<()> {
    serde_json::to_writer(&mut *out, object)?;
    out.pop();
    Ok(())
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
    fn of(trace: &'a Trace<'_>, flavour: Flavour) -> Option<Self> {
        let verdict = trace.admission.verdict_of(flavour)?;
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
