//! ValidatingAdmissionPolicy.

use clearance_cel::{Bindings, Budget};

use super::BoundPolicy;
use crate::{
    request::Review,
    verdict::{Action, Author, Engine, PolicyVerdict},
};

pub(crate) fn validate(policy: &BoundPolicy, review: &Review<'_>, verdicts: &mut Vec<PolicyVerdict>) {
    for binding in &policy.bindings {
        let author = policy.author(Engine::ValidatingAdmissionPolicy, binding);
        match policy.invocations(binding, review) {
            Ok(invocations) => {
                for params in invocations {
                    let objections =
                        policy.body.objections(review, Bindings::new(&policy.body.variables, params), Budget::Policy);
                    verdicts.extend(objections.into_iter().map(|objection| author.verdict(objection)));
                }
            }
            // A binding that cannot be configured refuses, whatever its actions.
            Err(objection) if binding.param_ref.is_some() && objection.outcome == crate::verdict::Outcome::Error => {
                verdicts.push(Author { action: Action::Deny, ..author }.verdict(objection));
            }
            Err(objection) => verdicts.push(author.verdict(objection)),
        }
    }
}
