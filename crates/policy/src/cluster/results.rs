//! From the engines' verdicts to what the trace records: one result for each policy.

use std::sync::Arc;

use clearance_admission::{Denial, PolicyOutcome, PolicyResult, Ruling};
use clearance_model::{
    cause::Cause,
    operated::Built,
    route::{Route, Step},
};
use foldhash::{HashMap, HashMapExt};
use serde_json::Value;

use crate::{Action, Engine, Outcome, PolicyVerdict};

const RISK: &str = "the policy asks for this value, and the program may rely on the old one";

fn goes_through(route: &Route, template: &[&str]) -> bool {
    let start = route.0.iter().take(template.len());
    start
        .map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
        .eq(template.iter().copied().map(Some))
}

/// The part of `route` below `template`, if it goes through there.
fn inside(mut route: Route, template: &[&str]) -> Option<Route> {
    goes_through(&route, template).then(|| {
        route.0.drain(..template.len());
        route
    })
}

/// `template` leads from the object that was judged to its pod, if it has one, and `start` from the user's own object to
/// that one.
fn result(verdict: PolicyVerdict, template: Option<&[&str]>, start: &[&str]) -> PolicyResult {
    let place = verdict.route.unwrap_or_default();
    let in_pod = template.filter(|template| goes_through(&place, template));
    let placed = |route: Route| match in_pod {
        Some(template) => inside(route, template),
        None => Some(route.after(start.iter().copied().map(Step::from))),
    };
    let cure = |(route, value): (Route, Value)| {
        Some(if value.is_null() {
            Cause::remove(placed(route)?, RISK)
        } else {
            Cause::set(placed(route)?, value, RISK)
        })
    };
    PolicyResult {
        engine: verdict.engine.stage(),
        policy: verdict.policy,
        result: match verdict.outcome {
            Outcome::Fail => PolicyOutcome::Fail,
            Outcome::Error => PolicyOutcome::Error,
            Outcome::Unknown => PolicyOutcome::Unknown,
        },
        message: verdict.message,
        is_enforced: verdict.action == Action::Deny,
        source: verdict.place,
        causes: placed(place).map(Cause::needed).into_iter().chain(verdict.cure.into_iter().filter_map(cure)).collect(),
        is_of_pod: in_pod.is_some(),
    }
}

/// What the user most needs to hear of: a refusal, then what may be one, then a certain objection.
fn weight(result: &PolicyResult) -> (bool, bool) {
    (result.is_enforced, result.result != PolicyOutcome::Unknown)
}

/// Adds `verdicts` on one object to `results`, which may hold those on the controller that made it.
pub(super) fn record(
    results: &mut Vec<Arc<PolicyResult>>,
    verdicts: Vec<PolicyVerdict>,
    template: Option<&[&str]>,
    start: &[&str],
) {
    if verdicts.is_empty() {
        return;
    }
    let earlier = results.len();
    let key = |result: &PolicyResult| (result.engine, result.policy.clone());
    let mut positions = HashMap::with_capacity(earlier + verdicts.len());
    positions.extend(results.iter().map(|known| key(known)).zip(0..));
    for new in verdicts.into_iter().map(|verdict| result(verdict, template, start)) {
        let position = *positions.entry(key(&new)).or_insert(results.len());
        if position == results.len() {
            results.push(new.into());
            continue;
        }
        let known = Arc::make_mut(&mut results[position]);
        let is_plainer = known.result == PolicyOutcome::Error && new.result == PolicyOutcome::Fail;
        if weight(&new) > weight(known) || weight(&new) == weight(known) && is_plainer {
            *known = new;
        } else if position >= earlier && weight(&new) == weight(known) && new.result == known.result {
            let padded = |message: &str| ["; ", message.trim_end_matches('.'), "; "].concat();
            if !padded(&known.message).contains(&padded(&new.message)) {
                known.message = format!("{}; {}", known.message.trim_end_matches('.'), new.message);
            }
            let is_alike = known.is_of_pod == new.is_of_pod;
            known.causes.extend(new.causes.into_iter().skip(1).filter(|_| is_alike));
        }
    }
}

/// How the stage ends, in the words of its engine.
pub(super) fn ruling(verdicts: &[PolicyVerdict], unknown: fn(String) -> Ruling) -> Ruling {
    let enforced = || verdicts.iter().filter(|verdict| verdict.action == Action::Deny);
    if let Some(PolicyVerdict { engine, policy, part, message, .. }) =
        enforced().find(|verdict| verdict.outcome != Outcome::Unknown)
    {
        let words = match engine {
            Engine::MutatingAdmissionPolicy => {
                format!("policy '{policy}' with binding '{part}' denied request: {message}")
            }
            Engine::ValidatingAdmissionPolicy => {
                format!("ValidatingAdmissionPolicy '{policy}' with binding '{part}' denied request: {message}")
            }
            Engine::Gatekeeper => format!("[{policy}] {message}"),
            Engine::Kyverno if part.is_empty() => format!("Policy {policy} failed: {message}"),
            Engine::Kyverno => format!("{policy}: {part}: {message}"),
        };
        return Ruling::Refuse(Denial::new(Some(policy), words));
    }
    enforced()
        .next()
        .map_or(Ruling::Pass, |verdict| unknown(format!("policy `{}`, which {}", verdict.policy, verdict.message)))
}

/// Where an operator adds to the pod, only an objection to a value that the user wrote is certain.
pub(super) fn doubt_unwritten(verdicts: &mut [PolicyVerdict], built: &Built, template: &[&str]) {
    let Some((_, what)) = built.unknown.first() else { return };
    for verdict in verdicts.iter_mut().filter(|verdict| verdict.outcome != Outcome::Unknown) {
        let field = verdict.route.clone().and_then(|route| inside(route, template));
        if !field.is_some_and(|field| built.is_written(&field)) {
            verdict.message = format!("needs {what}, and without it says: {}", verdict.message);
            (verdict.outcome, verdict.cure) = (Outcome::Unknown, Vec::new());
        }
    }
}
