//! A key is given twice, and the last one silently wins.

use clearance_model::{
    route::{Place, Route},
    stray::Mistake,
};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "duplicate-key",
    severity: Severity::Warning,
    properties: &[],
    summary: "A key is given twice, and the last one silently wins",
    explanation: "\
`kubectl` keeps the last value of a repeated key and says nothing, so a reviewer can read one setting while the
cluster gets another. A `<<` merge that comes after a key replaces it too.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  hostPID: false
  containers: [{name: web, image: web}]
  hostPID: true
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  hostPID: false
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = survey.cluster.strays.iter().filter_map(|stray| {
        let Mistake::Repeated { winner } = stray.mistake else { return None };
        // Both would be traced to one line of the template.
        if survey.cluster.scopes.is_rendered(winner.source) {
            let message = format!("`{}` is given twice in the rendered output, and the later value wins", stray.key);
            let help =
                "keep one of them; the other may come from an `include`, or from a value that is printed beside it";
            return Some(Finding::new(&RULE, stray, Route::default(), message).help(help));
        }
        let message = format!("`{}` is given twice, and the value on line {} wins", stray.key, winner.line);
        let finding = Finding::new(&RULE, stray, Route::default(), message).label("this one is ignored");
        Some(
            finding
                .related(Place { origin: winner, route: Route::default() }, "this one counts")
                .help("keep one of them"),
        )
    });
    findings.collect()
}
