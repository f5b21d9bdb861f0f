//! `clearance migrate … --apply`.

use std::time::Duration;

use anyhow::{Context, bail};
use clearance_live as live;
use clearance_live::StepError;
use clearance_plans::migrate::{Plan, PlanAction, PlanStep};

use super::{Args, Session, Status, console};

/// The time that each API server's authorizer gets to see a step, before the next one relies on it.
const SETTLING: Duration = Duration::from_secs(2);

/// Makes the steps in order, up to the first that is unsafe or needs a person.
pub(super) fn run(args: &Args, session: &Session, plan: &Plan) -> anyhow::Result<Status> {
    if !session.loaded.errors.is_empty() {
        bail!("nothing is applied while input is unreadable");
    }
    // No proof rests on the cluster's own policies.
    let mut missing = session.loaded.cluster.snapshot().into_iter().flat_map(|head| &head.forbidden);
    if let Some(forbidden) = missing.find(|one| clearance_policy::unlisted_engine(one).is_none()) {
        bail!("nothing is applied: a proof needs the whole cluster, and {forbidden} is missing");
    }
    if let Some(name) = args.done.iter().find(|name| !plan.steps.iter().any(|step| step.name == *name)) {
        console::note(format_args!("the plan has no step `{name}`"));
    }
    for (position, step) in plan.steps.iter().enumerate() {
        if position > 0 {
            std::thread::sleep(SETTLING);
        }
        let name = step.name;
        match args.facts.connection.run(async |api| anyhow::Ok(live::apply(&api, step).await))? {
            Err(refusal @ (StepError::Breaks(_) | StepError::Warned(..))) => {
                console::error(format_args!("step `{name}` is refused: {refusal}"));
                return Ok(Status::Findings);
            }
            applied => applied.with_context(|| format!("step `{name}`"))?,
        }
        if needs_a_person(step) && !args.done.iter().any(|done| done == name) {
            console::note(format_args!(
                "step `{name}` has work that the API cannot do; do it, then add `--done {name}`"
            ));
            return Ok(Status::Findings);
        }
        console::note(format_args!("applied step `{name}`"));
    }
    Ok(Status::Clear)
}

fn needs_a_person(step: &PlanStep) -> bool {
    step.actions.iter().any(|action| matches!(action, PlanAction::Manual { .. }))
}
