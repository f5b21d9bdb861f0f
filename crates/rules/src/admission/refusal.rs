//! The finding for a pod that no SCC or PodSecurityPolicy admits.

use clearance_admission::scc::{Holder, Holders, Objection, SccOutcome, SccVerdict};
use clearance_model::{
    Object,
    edit::Fix,
    pod::REQUIRED_SCC_ANNOTATION,
    route,
    security_policy::{PolicyKind, SecurityPolicy},
    wording::{shell_word, ticked},
};
use clearance_node::start;
use itertools::Itertools;

use crate::{
    finding::{Finding, Rule},
    survey::Judged,
};

/// The closest usable policy first, its objections at their lines, then the least policy that would admit the pod.
pub(super) fn finding(rule: &'static Rule, judged: &Judged<'_>, policy_kind: PolicyKind) -> Option<Finding> {
    let verdict = judged.trace.verdict_of(policy_kind).filter(|verdict| verdict.allowed() == Some(false))?;
    let (workload, title) = (judged.workload, judged.title());
    let pin = || workload.pod_route(&route!["metadata", "annotations", REQUIRED_SCC_ANNOTATION]);
    if let SccOutcome::Failed(reason) = &verdict.outcome {
        let finding = Finding::new(rule, workload, pin(), format!("{title} is refused: {reason}"));
        return Some(finding.help("create or correct that SCC, or pass the cluster's SCCs with `--with`"));
    }

    let closest = verdict.closest();
    let objections = closest.first().map_or(&[][..], |candidate| &candidate.objections);
    let mut finding = match closest.first().zip(objections.split_first()) {
        Some((candidate, (first, others))) => {
            let fields = ticked(objections.iter().map(|objection| objection.cause.field_name()).unique());
            let message = format!(
                "no usable {policy_kind} admits {title}; the closest is `{}`, which refuses {fields}",
                candidate.policy.name()
            );
            let finding =
                Finding::new(rule, workload, workload.pod_route(&first.cause.route), message).label(first.to_string());
            others.iter().fold(finding, |finding, other| {
                finding.related(workload.pod_place(&other.cause.route), other.to_string())
            })
        }
        None => Finding::new(
            rule,
            workload,
            workload.pod_route(&route!["spec", "serviceAccountName"]),
            format!("{title} may use no {policy_kind}"),
        )
        .label("not usable by user or serviceaccount"),
    };
    if closest.len() > 1 {
        finding = finding.note(format!(
            "these are usable too, and also refuse it: {}",
            ticked(closest[1..].iter().map(|one| one.policy.name()))
        ));
    }
    if let Some(name) = verdict.submitted.required_scc() {
        finding = finding.related(workload.place(pin()), format!("only `{name}` is tried"));
    }
    let least = verdict.least_admitting(judged.view);
    if let Some(note) = least.and_then(|least| deployer_note(judged, policy_kind, least)) {
        finding = finding.note(note);
    }
    let fix =
        objections.iter().map(|objection| objection.cause.fix(workload)).collect::<Option<Vec<_>>>().and_then(Fix::all);
    let harm = closest.first().filter(|_| fix.is_some()).and_then(|closest| {
        let harm = start::guard_under(judged.view, workload, verdict, closest.policy, objections).err()?;
        Some(format!("with the edits for `{}`, {harm}", closest.policy.name()))
    });
    let fix = fix.filter(|_| harm.is_none());
    finding.notes.extend(harm);
    let edits = fix.as_ref().map(|_| advice(objections));
    let reachable = edits.is_none().then(|| judged.least_reachable(verdict)).flatten();
    let grant = |start: &str, least, effect| {
        let (advice, command) = grant(judged, verdict, least, effect);
        (format!("{start}{advice}"), command)
    };
    let (help, command) = match (edits, least, reachable) {
        (Some(edits), Some(least), _) => grant(&format!("{edits}; or "), least, "admits it"),
        (Some(edits), None, _) => (edits, None),
        (None, _, Some((least, objections))) if objections.is_empty() => grant("", least, "admits it"),
        (None, _, Some((least, objections))) => {
            grant(&format!("{}; and ", advice(&objections)), least, "then admits it")
        }
        (None, _, None) => (format!("no {policy_kind} in the cluster admits this pod: it needs one of its own"), None),
    };
    Some(finding.help(help).command(command).fix(fix))
}

/// The edits that answer `objections`. One that several containers need is said once.
fn advice(objections: &[Objection]) -> String {
    let all = objections.iter().filter_map(|one| one.cause.advice()).collect_vec();
    let counts = all.iter().counts();
    let worded = |advice: &String| match counts[advice] {
        1 => advice.clone(),
        count => format!("{advice} (in {count} places)"),
    };
    all.iter().unique().map(worded).join(", and ")
}

/// The advice to grant `least`, and the command for it.
fn grant(
    judged: &Judged<'_>,
    verdict: &SccVerdict<'_>,
    least: &Object<SecurityPolicy>,
    effect: &str,
) -> (String, Option<String>) {
    let (name, account, policy_kind) = (least.name(), judged.workload.pod.service_account(), verdict.policy_kind);
    let advice = format!("let service account `{account}` use `{name}`, the least {policy_kind} that {effect}");
    if policy_kind == PolicyKind::Psp {
        return (advice, None);
    }
    let is_pinned_to_other = verdict.submitted.required_scc().is_some_and(|pinned| pinned != name);
    let pin = if is_pinned_to_other { ", and name it in `openshift.io/required-scc`" } else { "" };
    let [name, account, namespace] = [name, account, judged.workload.namespace()].map(shell_word);
    (advice + pin, Some(format!("oc adm policy add-scc-to-user {name} -z {account} -n {namespace}")))
}

/// The usual surprise: it works as a bare pod, and not as a Deployment.
fn deployer_note(judged: &Judged<'_>, policy_kind: PolicyKind, least: &Object<SecurityPolicy>) -> Option<String> {
    let user = judged.view.settings.user.as_ref().filter(|user| judged.trace.creator.as_ref() != Some(user))?;
    let holders =
        Holders::new(judged.view, policy_kind, judged.workload.namespace(), [(Holder::Creator, user.clone())]);
    holders.access(least).ok()??;
    Some(format!(
        "{} may use `{}`, but a controller creates this pod, so only its service account counts",
        user.name,
        least.name()
    ))
}
