//! MutatingAdmissionPolicy.

use clearance_cel::Bindings;

use super::BoundPolicy;
use crate::{
    request::Review,
    verdict::{Engine, Mutated},
};

/// Runs `policies` in their order, and then backwards to see whether that matters.
pub(crate) fn mutate<'p>(policies: impl Iterator<Item = &'p BoundPolicy>, review: &Review<'_>) -> Mutated {
    let (policies, original) = (policies.collect::<Vec<_>>(), review.request.object);
    let (mut forwards, mut backwards) = (Mutated::default(), Mutated::default());
    policies.iter().for_each(|policy| apply(policy, review, &mut forwards));
    if policies.len() > 1 && !forwards.mutations.is_empty() {
        policies.iter().rev().for_each(|policy| apply(policy, review, &mut backwards));
        forwards.depends_on_order = forwards.latest(original) != backwards.latest(original)
            || forwards.verdicts.len() != backwards.verdicts.len();
    }
    forwards
}

/// Bindings match the object as the stage received it. Conditions and patches see what earlier policies made of it.
fn apply(policy: &BoundPolicy, received: &Review<'_>, mutated: &mut Mutated) {
    let original = received.request.object;
    for binding in &policy.bindings {
        let author = policy.author(Engine::MutatingAdmissionPolicy, binding);
        let invocations = policy.invocations(binding, received).unwrap_or_else(|objection| {
            mutated.verdicts.push(author.verdict(objection));
            Vec::new()
        });
        for params in invocations {
            let bindings = Bindings::new(&policy.body.variables, params);
            let applies = policy.body.applies(&received.of(mutated.latest(original)), bindings);
            if applies.unwrap_or_else(|objection| {
                mutated.verdicts.push(author.verdict(objection));
                false
            }) {
                for patch in &policy.body.patches {
                    let result = patch.apply(&received.of(mutated.latest(original)), bindings);
                    mutated.record(author, &patch.program.place, original, result);
                }
            }
        }
    }
}
