//! MutatingAdmissionPolicy.

use super::BoundPolicy;
use crate::{
    cel::Bindings,
    request::Review,
    verdict::{Engine, Mutated},
};

/// Bindings match the object as the stage received it. Conditions and patches see what earlier policies made of it.
pub(crate) fn mutate(policy: &BoundPolicy, received: &Review<'_>, mutated: &mut Mutated) {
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
