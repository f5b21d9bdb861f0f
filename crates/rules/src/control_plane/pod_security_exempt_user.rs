use clearance_model::{route, workload::WORKLOAD_KINDS};

use super::pod_security_config::WrittenConfiguration;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "pod-security-exempt-user",
    severity: Severity::Warning,
    properties: &[],
    summary: "A Pod Security exemption by user name does not do what it seems to",
    explanation: "\
A user exemption applies to the user who creates the pod. The pods of a Deployment, DaemonSet or Job are created by a \
controller. So they are not exempt if you exempt the person or pipeline that applies the workload, or the service \
account that it runs as.
Exempting the controller is worse: it exempts the pods of everyone who may create that kind of workload. Exempt a \
namespace instead.",
    flags: &[],
    bad: "\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
exemptions: {usernames: [deployer]}
",
    good: "\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
exemptions: {namespaces: [monitoring]}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let all = WrittenConfiguration::all(survey);
    let users = all
        .iter()
        .flat_map(|written| (0..written.object.exemptions.usernames.len()).map(|index| finding(written, index)));
    users.collect()
}

fn finding(written: &WrittenConfiguration, index: usize) -> Finding {
    let user = written.object.exemptions.usernames[index].as_str();
    let (message, label) = match WORKLOAD_KINDS.iter().find(|kind| kind.controller == Some(user)) {
        Some(kind) => {
            (format!("this exempts the pods of every {} in the cluster", kind.name), "a controller's account")
        }
        None => (
            format!("the exemption of `{user}` does not cover pods that a controller creates"),
            "only bare pods that this user creates are exempt",
        ),
    };
    written
        .finding(&RULE, &route!["exemptions", "usernames", index], message)
        .label(label)
        .help("exempt the workload's namespace instead")
}
