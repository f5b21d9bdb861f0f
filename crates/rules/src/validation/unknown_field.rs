//! An object has a field that its kind does not.

use clearance_api::{Flaw, FlawKind};
use clearance_model::{route::Step, stray::Mistake};
use foldhash::HashSet;

use super::flaws;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Survey, Traced},
};

pub static RULE: Rule = Rule {
    name: "unknown-field",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "An object has a field that its kind does not define",
    explanation: "\
`kubectl` and server-side apply refuse the object. Helm 3 drops the field with a warning, and the setting then does
nothing. The finding names the field that was probably meant, or where the field belongs. `fix` corrects wrong
capitalisation.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, imagepullpolicy: Always}]
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, imagePullPolicy: Always}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    // `misplaced-security-field` tells of these.
    let strays = survey
        .cluster
        .strays
        .iter()
        .filter(|stray| matches!(stray.mistake, Mistake::NotHere { .. } | Mistake::Unknown { .. }));
    let told: HashSet<_> =
        strays.map(|stray| (stray.origin.source, stray.origin.offset, Step::Key(stray.key.clone()))).collect();
    let is_told = |(traced, flaw): &(Traced<'_, '_>, &Flaw)| {
        let key = flaw.route.0.last().cloned();
        traced
            .workload()
            .zip(key)
            .is_some_and(|(own, key)| told.contains(&(own.workload.origin.source, own.workload.origin.offset, key)))
    };
    let found = flaws::each(survey, |kind| kind == FlawKind::UnknownField).filter(|found| !is_told(found));
    let finding = |(traced, flaw): (Traced<'_, '_>, &Flaw)| {
        flaws::finding(
            &RULE,
            traced,
            flaw,
            format!("{} has an {flaw}", traced.title()),
            "remove it, or correct its name",
        )
    };
    found.map(finding).collect()
}
