//! The API server's answer to a dry run differs from the model's.

use clearance_admission::stages::dry_run;
use clearance_cluster::DryRunAnswer;
use clearance_model::{route, wording::ticked};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey, Traced},
};

pub static RULE: Rule = Rule {
    name: "server-differs",
    severity: Severity::Warning,
    properties: &[],
    summary: "A dry run on the live cluster disagrees with `clearance`",
    explanation: "\
`check --cluster --ask-server` reports this. The example assumes a webhook that refuses pods without the label `team`.
It is an error where only the server refuses, and a note where the server only changes the pod, as a mesh's injector does.
The node's gates then judge the pod that came back.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {team: shop}}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

const MOST_FIELDS: usize = 8;

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    survey.reported().filter_map(difference).chain(survey.traces().filter_map(of_object)).collect()
}

/// The answer on a manifest that is no pod.
fn of_object(traced: Traced<'_, '_>) -> Option<Finding> {
    let (object, title) = (traced.object(), traced.title());
    let finding = |message| Finding::new(&RULE, &object, route!["metadata", "name"], message);
    let own = traced.trace.own_refusal().filter(|(stage, _)| *stage != dry_run::NAME);
    match (dry_run::answer_on_object(traced.trace.view.cluster, object.origin)?, own) {
        (DryRunAnswer::Refused(message), None) => Some(
            finding(format!("the server refuses {title}: {message}"))
                .severity(Severity::Error)
                .help("change the object as the message asks"),
        ),
        (DryRunAnswer::Admitted(_), Some((stage, _))) => Some(
            finding(format!("the server takes {title}, which {stage} refuses here"))
                .help("the cluster lacks the facts in your files, or a webhook changes the object"),
        ),
        (DryRunAnswer::Withheld(reason), None) => Some(
            finding(format!("the server gave no verdict on {title}: {reason}"))
                .severity(Severity::Note)
                .help("a dry run needs the namespace, and the permission to write there"),
        ),
        _ => None,
    }
}

fn difference(judged: &Judged<'_>) -> Option<Finding> {
    let (workload, title, trace) = (judged.workload, judged.title(), &judged.trace);
    let finding = |message| Finding::new(&RULE, workload, workload.pod_route(&route!["spec"]), message);
    let own = trace.refusals().find(|(stage, _)| *stage != dry_run::NAME);
    Some(match (dry_run::answer(judged.view.cluster, workload)?, own) {
        (DryRunAnswer::Withheld(reason), _) => finding(format!("the server gave no verdict on {title}: {reason}"))
            .help("a dry run needs the namespace, the service account, and the permission to create pods there"),
        (DryRunAnswer::Refused(message), None) => finding(format!("the server refuses {title}: {message}"))
            .severity(Severity::Error)
            .help("change the workload as the message asks"),
        (DryRunAnswer::Admitted(_), Some((stage, _))) => {
            finding(format!("the server admits {title}, which {stage} refuses here"))
                .help("the cluster lacks the facts in your files, or a webhook changes the pod; see `why --ask-server`")
        }
        (DryRunAnswer::Admitted(_), None) if !trace.set_by_server.is_empty() => {
            let fields = &trace.set_by_server;
            let more = if fields.len() > MOST_FIELDS {
                format!(" and {} more", fields.len() - MOST_FIELDS)
            } else {
                String::new()
            };
            finding(format!("the server changes {title} further: {}{more}", ticked(fields.iter().take(MOST_FIELDS))))
                .severity(Severity::Note)
                .help("the node's gates have judged the pod that came back")
        }
        _ => return None,
    })
}
