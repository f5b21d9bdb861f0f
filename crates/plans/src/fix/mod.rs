//! The least edits and grants that get workloads admitted and findings cured.
//!
//! One edit can bring another objection to light, so the caller applies what is proposed, judges the result, and asks
//! again. Grants come last, once no edit is left.

mod custom_scc;
pub mod from_error;
mod grants;
pub mod owner_references;
mod trial;

use clearance_admission::{
    pod_security,
    scc::{Objection, SccOutcome, SccVerdict},
    stages,
    stages::validation,
};
use clearance_model::{
    Object, ObjectName,
    cause::{Cause, Cure, risk},
    data::openshift::REQUIRED_SCC,
    edit::Fix,
    level::{Level, Mode, Standard},
    pod::{Pod, REQUIRED_SCC_ANNOTATION, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION, pod_context},
    route,
    route::Origin,
    security_policy::{PolicyKind, SecurityPolicy},
    wording::{shell_word, ticked},
};
use clearance_node::start::{Edits, guard, guard_under};
use clearance_rules::{
    finding::{Finding, Property, Severity},
    survey::{Judged, Survey},
    validation::invalid_pod,
};
use foldhash::HashSet;
pub use grants::{ProposedGrant, grants};

/// How far to go.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Write a new SCC where a workload needs a grant, and not a grant of an existing one.
    pub custom_scc: bool,
    /// Leave out whatever can change how a program runs.
    pub only_safe: bool,
}

/// Edits to one object, for one reason.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub object: ObjectName,
    pub origin: Origin,
    pub summary: String,
    pub fix: Fix,
}

impl Proposal {
    fn of_cause(judged: &Judged<'_>, cause: &Cause) -> Option<Self> {
        let workload = judged.workload;
        Some(Self {
            object: workload.full_name(),
            origin: workload.origin,
            summary: cause.advice()?,
            fix: cause.fix(workload)?,
        })
    }

    /// Keeps a workload on `scc`, whatever else it may use. `None` in a release that cannot do that.
    pub fn pin(judged: &Judged<'_>, scc: &str) -> Option<Self> {
        judged.view.settings.openshift().filter(|release| release.has(REQUIRED_SCC))?;
        let cause = Cause::set(route!["metadata", "annotations", REQUIRED_SCC_ANNOTATION], scc, None);
        Some(Self { summary: format!("pin it to SCC `{scc}`"), ..Self::of_cause(judged, &cause)? })
    }
}

/// The workloads that `findings` report as refused, and that an edit could reach.
fn refused<'s, 'c>(survey: &'s Survey<'c>, findings: &[Finding]) -> impl Iterator<Item = &'s Judged<'c>> + use<'s, 'c> {
    let origins: HashSet<_> = findings
        .iter()
        .filter(|one| one.rule.has(Property::SecurityRefusal))
        .map(|one| one.label.place.origin)
        .collect();
    survey.reported().filter(move |judged| origins.contains(&judged.workload.origin) && !is_managed(judged))
}

/// A controller's pod is a copy of a template that is written elsewhere.
fn is_managed(judged: &Judged<'_>) -> bool {
    judged.workload.is_pod()
        && judged.workload.built().is_none()
        && judged.workload.meta.controller().is_some_and(|owner| owner.kind != "Node")
}

/// The next edits, given the `findings` that are not waived.
pub fn edits(survey: &Survey<'_>, findings: &[Finding], options: Options) -> Vec<Proposal> {
    let managed: HashSet<_> =
        survey.reported().filter(|judged| is_managed(judged)).map(|judged| judged.workload.origin).collect();
    let is_wanted = |finding: &&Finding| {
        finding.severity > Severity::Note
            && !finding.rule.has(Property::SecurityRefusal)
            && !finding.rule.has(Property::LeftToPeople)
            && !managed.contains(&finding.label.place.origin)
    };
    let cures = findings.iter().filter(is_wanted).filter_map(|finding| {
        let summary = format!("cure {}: {}", finding.rule.name, finding.message);
        Some(Proposal {
            object: ObjectName::clone(&finding.object),
            origin: finding.label.place.origin,
            summary,
            fix: *finding.fix.clone()?,
        })
    });
    let admissions = refused(survey, findings).flat_map(|judged| {
        let Edits { causes, safeguards } = target(judged, options).edits;
        let twins = annotation_twins(&judged.workload.pod, &causes);
        let safeguards = safeguards.into_iter().filter_map(move |(cause, harm)| {
            let proposal = Proposal::of_cause(judged, &cause)?;
            Some(Proposal { summary: format!("{}, or {harm}", proposal.summary), ..proposal })
        });
        causes.into_iter().chain(twins).filter_map(move |cause| Proposal::of_cause(judged, &cause)).chain(safeguards)
    });
    let invalid: HashSet<_> =
        findings.iter().filter(|one| one.rule == &invalid_pod::RULE).map(|one| one.label.place.origin).collect();
    let invalid = survey.reported().filter(|judged| invalid.contains(&judged.workload.origin) && !is_managed(judged));
    let corrections = invalid.flat_map(|judged| {
        let grounds = judged
            .trace
            .refusals()
            .filter(|(stage, _)| *stage == validation::NAME)
            .flat_map(|(_, denial)| &denial.grounds);
        grounds.filter_map(|ground| Proposal::of_cause(judged, &ground.cause))
    });
    cures
        .chain(admissions)
        .chain(corrections)
        .filter(|proposal| !(options.only_safe && proposal.fix.risk.is_some()))
        .collect()
}

/// A seccomp annotation must agree with its field, so it goes when the field changes.
fn annotation_twins(pod: &Pod, causes: &[Cause]) -> Vec<Cause> {
    let starts = causes.iter().flat_map(|cause| (1..=cause.route.0.len()).map(|length| &cause.route.0[..length]));
    let changed: HashSet<_> = starts.collect();
    let own = std::iter::once((pod_context("seccompProfile"), SECCOMP_POD_ANNOTATION.to_owned()));
    let of_containers = pod
        .containers()
        .map(|(slot, one)| (slot.context("seccompProfile"), format!("{SECCOMP_CONTAINER_PREFIX}{}", one.name)));
    own.chain(of_containers)
        .filter(|(field, key)| changed.contains(&field.0[..]) && pod.annotations.get(key).is_some())
        .map(|(_, key)| Cause::remove(route!["metadata", "annotations", key.as_str()], risk::SYSCALLS))
        .collect()
}

/// Where a refused workload can be brought by edits alone.
#[derive(Default)]
struct Reachable<'c> {
    /// What to edit on the way.
    edits: Edits,
    /// What it must then be granted.
    needs: Option<NeededGrant<'c>>,
    /// What edits for a narrower target would do to a container.
    spared: Option<String>,
}

enum NeededGrant<'c> {
    Policy(&'c Object<SecurityPolicy>),
    CustomScc,
    Level(Level),
}

/// Whether an edit cures each cause. None reaches a field that an operator builds.
fn are_editable(judged: &Judged<'_>, causes: &[Cause]) -> bool {
    causes.iter().all(|cause| cause.fix(judged.workload).is_some())
}

fn target<'c>(judged: &Judged<'c>, options: Options) -> Reachable<'c> {
    match &judged.trace.scc {
        Some(verdict) if matches!(verdict.outcome, SccOutcome::Refused) => under_policies(judged, verdict, options),
        Some(verdict) if verdict.allowed() != Some(true) => Reachable::default(),
        _ => under_pod_security(judged),
    }
}

fn under_policies<'c>(judged: &Judged<'c>, verdict: &SccVerdict<'c>, options: Options) -> Reachable<'c> {
    let mut spared = None;
    let mut edits_for = |policy: &SecurityPolicy, objections: &[Objection]| {
        let causes: Vec<_> = objections.iter().map(|objection| objection.cause.clone()).collect();
        if !are_editable(judged, &causes) || trial::provokes_policy(judged, &causes) {
            return None;
        }
        guard_under(judged.view, judged.workload, verdict, policy, objections)
            .map_err(|harm| _ = spared.get_or_insert(harm))
            .ok()
    };
    if let Some(edits) = verdict.closest().first().and_then(|closest| edits_for(closest.policy, &closest.objections)) {
        return Reachable { edits, ..Reachable::default() };
    }
    if options.custom_scc && verdict.policy_kind == PolicyKind::Scc {
        return Reachable { needs: Some(NeededGrant::CustomScc), ..Reachable::default() };
    }
    let reachable = verdict.reachable(judged.view).find_map(|(policy, objections)| {
        Some(Reachable {
            edits: edits_for(policy, &objections)?,
            needs: Some(NeededGrant::Policy(policy)),
            spared: None,
        })
    });
    Reachable { spared, ..reachable.unwrap_or_default() }
}

/// Hardening a workload that stays at a lower level anyway would only risk breaking it.
fn under_pod_security<'c>(judged: &Judged<'c>) -> Reachable<'c> {
    let enforced = judged.pod_security.policy.modes.enforce;
    let (pod, mut spared) = (&judged.pod, None);
    let reachable = Level::STRICTEST_FIRST.into_iter().filter(|level| *level <= enforced.level).find_map(|level| {
        let causes_of = |pod: &Pod| -> Vec<_> {
            let violations = pod_security::evaluate(pod, Standard { level, ..enforced }, judged.view.kube_version);
            violations.into_iter().flat_map(|violation| violation.causes).collect()
        };
        let causes = Some(causes_of(pod)).filter(|causes| are_editable(judged, causes))?;
        let admit = |pod: Pod| {
            let objections = causes_of(&pod).len();
            (pod.into(), objections)
        };
        let edits = guard(judged.view, judged.workload, pod, causes, admit)
            .map_err(|harm| _ = spared.get_or_insert(harm))
            .ok()?;
        Some(Reachable { edits, needs: (level < enforced.level).then_some(NeededGrant::Level(level)), spared: None })
    });
    Reachable { spared, ..reachable.unwrap_or_default() }
}

/// Why a workload is still not admitted, and what is left to do. `None` if all that is known of it passes.
pub fn obstacle(judged: &Judged<'_>, options: Options) -> Option<String> {
    let trace = &judged.trace;
    let obstacle = trace.obstacle().filter(|_| !trace.passes_as_written())?;
    if let Some((_, denial)) = trace.refusals().find(|(stage, _)| *stage == validation::NAME) {
        return Some(format!("it is invalid: {}", denial.message));
    }
    let reason = match trace.refusal() {
        Some((stages::pod_security::NAME, _)) => {
            let violations = &judged.pod_security.violations;
            let takes_grant =
                |violation: &&pod_security::Violation| violation.causes.iter().any(|cause| cause.cure == Cure::Grant);
            let needed: Vec<_> = violations.iter().filter(takes_grant).collect();
            let shown = if needed.is_empty() { violations.iter().collect() } else { needed };
            format!(
                "`{}` forbids {}",
                judged.pod_security.policy.modes.enforce,
                ticked(shown.into_iter().map(|violation| violation.reason))
            )
        }
        _ => obstacle,
    };
    let Reachable { needs, spared, .. } = target(judged, options);
    let reason = spared.map_or(reason.clone(), |harm| format!("{reason}; with the edits for that, {harm}"));
    Some(match needs {
        _ if is_managed(judged) => format!("{reason}; a controller made this pod, so fix its template"),
        Some(NeededGrant::Level(level)) => {
            // The command widens a whole namespace, so it names none that was only assumed.
            let is_named = !judged.workload.meta.namespace_defaulted || judged.view.settings.namespace.is_some();
            let namespace = if is_named { shell_word(judged.workload.namespace()) } else { "NAMESPACE".into() };
            let label = Mode::Enforce.level_label();
            format!("{reason}; its namespace needs: kubectl label --overwrite namespace {namespace} {label}={level}")
        }
        _ => reason,
    })
}
