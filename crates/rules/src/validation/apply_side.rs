//! Only client-side apply, or only server-side apply, refuses an object.

use clearance_api::{Flaw, FlawKind};
use clearance_model::install::ApplySide;

use super::flaws;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Survey, Traced},
};

pub static RULE: Rule = Rule {
    name: "apply-fails",
    severity: Severity::Warning,
    properties: &[Property::Refusal],
    summary: "Only client-side apply, or only server-side apply, refuses the object",
    explanation: "\
Server-side apply refuses a list in which two items have the same key, such as a repeated environment variable or
port. Flux and Helm 4 use server-side apply, and `kubectl` and Argo CD do on request. Client-side apply copies the
object into an annotation, so it fails for an object of more than 256 KiB.
The finding is an error if the input shows that the object is applied in the way that fails.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, env: [{name: MODE, value: a}, {name: MODE, value: b}]}]
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, env: [{name: MODE, value: b}]}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let finding = |(traced, flaw): (Traced<'_, '_>, &Flaw)| {
        let side = if flaw.kind == FlawKind::OnlyWhenApplied(ApplySide::Client) { "client" } else { "server" };
        let finding =
            flaws::finding(&RULE, traced, flaw, format!("{side}-side apply refuses {}: {flaw}", traced.title()), "");
        if flaw.is_certain() {
            finding.severity(Severity::Error).note("its installer applies it that way")
        } else {
            finding
        }
    };
    // Validation refuses most repeated items anyway.
    let is_only_flaw = |(traced, flaw): &(Traced<'_, '_>, &Flaw)| {
        let pod_routes = traced
            .workload()
            .into_iter()
            .flat_map(|own| own.trace.invalid.iter().map(|one| own.workload.pod_route(&one.route)));
        let others =
            traced.trace.flaws.iter().filter(|other| flaws::is_invalid(other.kind)).map(|other| other.route.clone());
        !others.chain(pod_routes).any(|route| route.0.starts_with(&flaw.route.0))
    };
    flaws::each(survey, |kind| matches!(kind, FlawKind::OnlyWhenApplied(_))).filter(is_only_flaw).map(finding).collect()
}
