//! From a change to a workload to the violations that it adds.

use clearance_admission::{Body, Chain, Purpose, Request};
use clearance_cluster::{Cluster, Settings};
use clearance_model::{Object, user::User, workload::Workload};
use clearance_node::{
    ownership,
    ownership::{MissingStorage, PodVolume, protection},
    selinux,
};
use clearance_rules::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};
use itertools::Itertools;

use super::{
    accepted::Accepted,
    options::{OnUnknown, Options},
    review::WorkloadWrite,
};

/// All that decides a review, beside the cluster's facts.
#[derive(Clone, Debug)]
pub struct Enforcement {
    pub options: Options,
    /// The release and the platform are the cluster's own, whatever these say.
    pub settings: Settings,
    /// Each rule that runs, with the severity that replaces its findings' own. Only errors refuse a request.
    pub rules: Vec<(&'static Rule, Option<Severity>)>,
    pub accepted: Accepted,
}

/// One thing to tell a request's author.
pub(super) struct Complaint {
    pub rule: &'static str,
    pub is_error: bool,
    /// What is wrong, and where.
    pub message: String,
    pub help: String,
}

impl WorkloadWrite {
    /// Whether this is an update that leaves alone all that gates read, as a new label or a scale does.
    pub(crate) fn is_inert(&self) -> bool {
        self.old.as_ref().is_some_and(|old| old.pod == self.new.pod && old.claim_templates == self.new.claim_templates)
    }
}

/// Runs the gates. `fresh` holds a newer namespace and newer storage than `cluster`.
pub(super) fn judge<'c>(
    chain: &Chain,
    cluster: &'c Cluster,
    fresh: Option<&'c Cluster>,
    workload: &'c Object<Workload>,
    author: &User,
) -> Judged<'c> {
    let mut request =
        Request { object: Body::Absent, purpose: Purpose::Webhook, ..Request::of_workload(cluster.view(), workload) };
    let newer = fresh.and_then(|fresh| fresh.view().namespace(workload.namespace()));
    (request.user, request.namespace_object) = (Some(author.clone()), newer.or(request.namespace_object));
    let mut judged = Judged::after(chain.admit(request).into(), workload, 1);
    if let Some(fresh) = fresh {
        judged.view = fresh.view();
        judged.volumes = ownership::volumes(judged.view, workload, &judged.pod);
        judged.selinux = selinux::host_accesses(judged.view, &workload.body.pod, &judged.pod, &judged.volumes);
    }
    judged
}

impl Enforcement {
    /// Whether no rule can object to a pod, which spares most reviews the gates. The default rules speak only of an
    /// `fsGroup` or of a protected volume.
    pub(super) fn ignores(&self, cluster: &Cluster, pod: &Object<Workload>) -> bool {
        let is_unprotected = |volume: &PodVolume<'_>| {
            volume.binding.as_ref().is_none_or(|binding| binding.missing.is_none())
                && protection::labelled(pod, volume).is_empty()
                && self
                    .settings
                    .volumes
                    .protected
                    .iter()
                    .all(|entry| protection::selects(entry, pod, volume) == Some(false))
        };
        pod.is_pod()
            && pod.pod.spec.security_context.fs_group.is_none()
            && self.rules.iter().all(|(rule, _)| rule.has(Property::InWebhook))
            && ownership::volumes(cluster.view(), pod, &pod.pod).iter().all(is_unprotected)
    }

    /// The violations of `new` that `old` lacks, and that no baseline or waiver accepts.
    pub(super) fn violations(&self, new: &Judged<'_>, old: Option<&Judged<'_>>, author: &User) -> Vec<Complaint> {
        let workload = new.workload;
        let mut findings = self.findings(new);
        if let Some(old) = old.filter(|_| !findings.is_empty()) {
            let mut standing = self.findings(old).iter().map(|finding| with_values(finding, old)).counts();
            findings.retain(|finding| match standing.get_mut(&with_values(finding, new)) {
                Some(left @ 1..) => {
                    *left -= 1;
                    false
                }
                _ => true,
            });
        }
        findings.retain(|one| one.waiver.is_none() || !self.options.allows_waiver(one.rule.name, workload.namespace()));
        self.accepted.subtract(workload, author, &mut findings);
        let before = old.map(unknowns).unwrap_or_default();
        let unknown = unknowns(new).into_iter().filter(|message| !before.contains(message));
        findings.into_iter().map(violation).chain(unknown.map(|message| self.unknown(message))).collect()
    }

    /// The violation of a review that the facts cannot decide.
    pub(super) fn unknown(&self, message: String) -> Complaint {
        let is_error = self.options.on_unknown == OnUnknown::Deny;
        Complaint { rule: "unknown", is_error, message, help: "create the storage before the workload".into() }
    }

    fn findings(&self, judged: &Judged<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (rule, severity) in &self.rules {
            let Check::Workload(check) = rule.check else { continue };
            findings.extend(check(judged).into_iter().map(|one| {
                let severity = severity.unwrap_or(one.severity);
                one.severity(severity)
            }));
        }
        findings
    }
}

/// A claim that does not exist yet may turn out shared or protected.
fn unknowns(judged: &Judged<'_>) -> Vec<String> {
    let has_group = judged.pod.spec.security_context.fs_group.is_some();
    let may_matter = has_group || !judged.view.settings.volumes.protected.is_empty();
    let missing = judged.volumes.iter().filter(|_| may_matter).filter_map(|volume| volume.binding.as_ref()?.missing);
    let absent = missing.filter_map(|missing| match missing {
        MissingStorage::Claim(name) => Some(("PersistentVolumeClaim", name)),
        MissingStorage::Volume(name) => Some(("PersistentVolume", name)),
        MissingStorage::Class(name) => Some(("StorageClass", name)),
        _ => None,
    });
    absent.map(|(kind, name)| format!("{kind} `{name}` was not found, so its volume is not judged")).collect()
}

/// A finding and its values. Another group, or another volume, in the same field is a new violation.
fn with_values(finding: &Finding, judged: &Judged<'_>) -> impl std::hash::Hash + Eq + use<> {
    let identity = finding.identity();
    let group = judged.pod.spec.security_context.fs_group.filter(|_| identity.field.ends_with("fsGroup"));
    let evidence: Vec<_> = finding.related.iter().map(|label| label.text.clone()).collect();
    (identity, finding.message.clone(), group, evidence)
}

fn violation(finding: Finding) -> Complaint {
    let mut message = format!("{}: {}", finding.label.place.route, finding.message);
    if let Some(evidence) = finding.related.first() {
        message.extend([" (", &evidence.text, ")"]);
    }
    let mut help = finding.help.to_string();
    if finding.waiver.is_some() {
        help.push_str("; the administrator allows no waiver of this rule here");
    }
    Complaint { rule: finding.rule.name, is_error: finding.severity == Severity::Error, message, help }
}
