//! A change makes a workload need a looser level or a wider SCC.

use clearance_admission::pod_security;
use clearance_model::{
    level::{Level, Standard},
    route,
    security_policy::PolicyKind,
};

use crate::{
    change::counterparts,
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "change-needs-more",
    severity: Severity::Warning,
    properties: &[],
    summary: "A change makes a workload need a looser level or a wider SCC",
    explanation: "\
`check --against` reports a workload that needs a looser Pod Security level, or a more permissive SCC, than before the
change, even if it is still admitted. A new workload is reported unless the `restricted` level and, on OpenShift, a
`restricted` SCC admit it. To see the finding, change the good example to the bad one.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  hostPID: true
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Change(check),
};

fn check(before: &Survey<'_>, after: &Survey<'_>) -> Vec<Finding> {
    let findings = counterparts(before, after)
        .filter(|(_, new)| new.is_reported())
        .flat_map(|(old, new)| [level(old, new), scc(old, new)]);
    findings.flatten().collect()
}

fn finding(new: &Judged<'_>, needs: String, had: Option<String>) -> Finding {
    let message = match had {
        Some(had) => format!("{} now needs {needs}, where `{had}` was enough", new.title()),
        None => format!("{} is new, and needs {needs}", new.title()),
    };
    let violations = pod_security::evaluate(
        &new.pod,
        Standard { level: Level::Baseline, ..Standard::default() },
        new.view.kube_version,
    );
    let route = violations
        .first()
        .and_then(|violation| violation.causes.first())
        .map_or(route!["spec"], |cause| cause.route.clone());
    Finding::new(&RULE, new.workload, new.workload.pod_route(&route), message)
        .help("confirm that this is intended; `clearance why` shows the fields")
}

fn level(old: Option<&Judged<'_>>, new: &Judged<'_>) -> Option<Finding> {
    let (had, needs) = (old.map(|old| old.pod_security.least_level), new.pod_security.least_level);
    (needs < had.unwrap_or(Level::Restricted))
        .then(|| finding(new, format!("level `{needs}`"), had.map(|had| had.to_string())))
}

fn scc(old: Option<&Judged<'_>>, new: &Judged<'_>) -> Option<Finding> {
    let least = |judged: &Judged<'_>| {
        let scc = judged.trace.verdict_of(PolicyKind::Scc)?.least_admitting(judged.view)?;
        Some((scc.permissiveness(), scc.name().to_owned()))
    };
    let (had, (score, name)) = (old.and_then(least), least(new)?);
    let is_wider =
        had.as_ref().map_or(old.is_none() && !name.starts_with("restricted"), |(old_score, _)| score > *old_score);
    is_wider.then(|| finding(new, format!("SCC `{name}`"), had.map(|(_, name)| name)))
}
