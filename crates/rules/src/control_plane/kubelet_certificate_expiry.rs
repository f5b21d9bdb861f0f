use clearance_cluster::control_plane::kubeconfig::{KubeletUser, kubelet_users};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "kubelet-certificate-expiry",
    severity: Severity::Error,
    properties: &[],
    summary: "A kubelet's client certificate has expired, or is about to",
    explanation: "\
A kubelet with an expired certificate cannot reach the API server, not even to renew it, and its Node becomes \
NotReady.
A kubelet that rotates its certificate does so before 90% of the certificate's lifetime has passed. So the rule warns \
only when less than 10% of the lifetime, and less than 30 days, is left.",
    flags: &[],
    bad: include_str!("kubeconfigs/expired.yaml"),
    good: include_str!("kubeconfigs/sound.yaml"),
    check: Check::Cluster(check),
};

const THIRTY_DAYS: i64 = 30 * 24 * 60 * 60;

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let now = survey.cluster.settings.now;
    kubelet_users(&survey.cluster.documents).filter_map(|user| finding(&user, now?)).collect()
}

fn finding(user: &KubeletUser<'_>, now: i64) -> Option<Finding> {
    let certificate = user.certificate.as_ref()?;
    let (left, life) = (certificate.not_after - now, certificate.not_after - certificate.not_before);
    let day = &certificate.last_day;
    let (severity, problem, help) = if left < 0 {
        (Severity::Error, format!("expired on {day}"), "issue a new one: the kubelet can no longer renew it")
    } else if now < certificate.not_before {
        (Severity::Warning, "is not valid yet".into(), "compare the clocks of this machine and of the issuer")
    } else if left < THIRTY_DAYS.min(life / 10) {
        (Severity::Warning, format!("expires on {day}"), "renew it, and set `rotateCertificates: true` for the kubelet")
    } else {
        return None;
    };
    let message = format!("the kubelet's client certificate {problem}");
    let finding = Finding::new(&RULE, user.kubeconfig, user.route.clone(), message);
    Some(finding.severity(severity).label(format!("`CN={}`", certificate.common_name)).help(help))
}
