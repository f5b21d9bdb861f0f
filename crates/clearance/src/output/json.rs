//! The report for programs. Each workload and each finding is one line.

use std::io::{self, Write};

use clearance_engine::{
    Text,
    finding::{ObjectName, Severity},
    gates::{
        pod_security::{Exemption, Violation},
        policy,
    },
    model::{
        level::{Level, Standard},
        pod::{Pod, TOKEN_VOLUME},
        policy::Flavour,
        security_context::PodSecurityContext,
    },
    survey::Judged,
};
use clearance_manifest::{Location, Sources};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::{
    node::{HostAccessJson, VolumeJson},
    write_each,
};
use crate::{Located, Report};

/// The version of the report's format. Keys are only ever added within one.
const VERSION: u32 = 1;
/// Bounds the text that is held at a time, however many replicas there are.
const LONGEST_RUN: usize = 32;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let loaded = report.loaded;
    write!(out, "{{\"version\":{VERSION},\n\"workloads\":[\n")?;
    write_workloads(report, out)?;
    for (key, findings) in [("findings", &report.findings), ("waived", &report.waived)] {
        write!(out, "\n],\n\"{key}\":[\n")?;
        write_each(findings, b",\n", out, |finding, out| {
            Ok(serde_json::to_writer(out, &FindingJson::new(finding, &loaded.sources))?)
        })?;
    }
    let errors =
        loaded.errors.iter().map(|error| json!({"file": error.file, "line": error.line, "message": error.message}));
    let unrendered =
        loaded.unrendered.iter().map(|one| json!({"folder": one.folder.to_string_lossy(), "command": one.command()}));
    let summary = json!({
        "kubeVersion": loaded.cluster.kube_version.to_string(),
        "objects": loaded.objects,
        "skipped": loaded.skipped,
        "baselined": report.baselined,
        "unrendered": unrendered.collect::<Vec<_>>(),
    });
    writeln!(out, "\n],\n\"errors\":{},\n\"summary\":{summary}}}", errors.collect::<serde_json::Value>())
}

#[derive(Serialize)]
struct Identity<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    file: &'a str,
    line: u32,
}

/// Writes each workload as its identity and its template's verdict, which is rendered once for a run of replicas.
fn write_workloads(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let token_name = format!("\"name\":\"{TOKEN_VOLUME}\"");
    let workloads: Vec<_> = report.survey.each_reported().collect();
    let runs = workloads.chunk_by(|(_, one), (_, next)| one == next).flat_map(|run| run.chunks(LONGEST_RUN));
    write_each(&runs.collect::<Vec<_>>(), b",\n", out, |run, out| {
        let verdict = serde_json::to_vec(&VerdictJson::new(&report.survey.judged[run[0].1]))?;
        let token_at = memchr::memmem::rfind(&verdict, token_name.as_bytes());
        for (position, (workload, _)) in run.iter().enumerate() {
            out.extend_from_slice(if position == 0 { b"" } else { b",\n" });
            let (file, line) = (report.loaded.sources.name(workload.origin.source), workload.origin.line);
            let (kind, namespace, name) = (workload.kind, workload.namespace(), workload.name());
            serde_json::to_writer(&mut *out, &Identity { kind, namespace, name, file, line })?;
            // The two objects become one: a comma replaces the braces between them.
            out.pop();
            out.push(b',');
            if let Some((at, own_name)) = token_at.zip(workload.token_volume.as_ref()) {
                out.extend_from_slice(&verdict[1..at]);
                out.extend_from_slice(b"\"name\":");
                serde_json::to_writer(&mut *out, own_name)?;
                out.extend_from_slice(&verdict[at + token_name.len()..]);
            } else {
                out.extend_from_slice(&verdict[1..]);
            }
        }
        Ok(())
    })
}

/// What the gates say of a workload.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct VerdictJson<'a> {
    admitted: Option<bool>,
    pod_security: PodSecurityJson<'a>,
    scc: Option<PolicyJson<'a>>,
    psp: Option<PolicyJson<'a>>,
    security_contexts: ContextsJson<'a>,
    volumes: Vec<VolumeJson<'a>>,
    selinux: Option<Vec<HostAccessJson<'a>>>,
    assumptions: Vec<&'static str>,
}

impl<'a> VerdictJson<'a> {
    pub(super) fn new(judged: &'a Judged<'_>) -> Self {
        let (admission, verdict) = (&judged.admission, &judged.admission.pod_security);
        let modes = verdict.policy.modes;
        Self {
            admitted: admission.admitted(),
            pod_security: PodSecurityJson {
                enforce: modes.enforce,
                allowed: verdict.allowed(),
                violations: &verdict.violations,
                least_level: verdict.least_level,
                warn: modes.warn,
                audit: modes.audit,
                exempt: verdict.exemption,
            },
            scc: admission.verdict_of(Flavour::Scc).map(PolicyJson::new),
            psp: admission.verdict_of(Flavour::Psp).map(PolicyJson::new),
            security_contexts: ContextsJson { pod: &admission.pod.spec.security_context, containers: &admission.pod },
            volumes: VolumeJson::all(judged),
            selinux: HostAccessJson::all(judged),
            assumptions: admission.assumptions(),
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
    fn new(verdict: &'a policy::Verdict<'_>) -> Self {
        Self {
            allowed: verdict.allowed(),
            policy: verdict.winner().map(|winner| winner.policy.name()),
            message: verdict.message(),
        }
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

#[derive(Serialize)]
struct PlaceJson<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    label: &'a str,
}

#[derive(Serialize)]
pub(super) struct FindingJson<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    help: &'a str,
    #[serde(flatten)]
    place: PlaceJson<'a>,
    object: &'a ObjectName,
    related: Vec<PlaceJson<'a>>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a Text>,
}

impl<'a> FindingJson<'a> {
    pub(super) fn new(located: &'a Located, sources: &'a Sources) -> Self {
        let place = |at: &'a Location, label: &'a str| PlaceJson {
            file: sources.file(at),
            line: at.line,
            column: at.column,
            label,
        };
        let finding = &located.finding;
        Self {
            rule: finding.rule.name,
            severity: finding.severity,
            message: &finding.message,
            help: &finding.help,
            place: place(&located.location, &finding.label.text),
            object: &finding.object,
            related: located.related().map(|(label, location)| place(location, &label.text)).collect(),
            notes: &finding.notes,
            reason: finding.waiver.as_ref(),
        }
    }
}
