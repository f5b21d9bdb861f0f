//! The expressions of a policy: conditions, variables, validations and mutations.

use clearance_cel::{
    Bindings, Budget, CelProgram, Environment, Evaluator, Expected,
    value::{Fallible, Fault, Meter},
};
use serde_json::Value;

use crate::{
    field::{Compiled, PolicyField},
    patch::{apply_configuration, json_patch, json_patch::Missing},
    request::Review,
    verdict::PolicyObjection,
};

const LONGEST_MESSAGE: usize = 5 * 1024;

#[derive(Default)]
pub(crate) struct Body {
    pub variables: Vec<CelProgram>,
    conditions: Vec<CelProgram>,
    validations: Vec<Validation>,
    annotations: Vec<CelProgram>,
    pub patches: Vec<Patch>,
}

struct Validation {
    test: CelProgram,
    message: String,
    message_expression: Option<CelProgram>,
}

pub(crate) struct Patch {
    pub program: CelProgram,
    is_json_patch: bool,
}

/// Where a kind keeps the parts of a body that not all keep alike.
pub(crate) struct Layout<'d> {
    pub conditions: PolicyField<'d>,
    pub validations: PolicyField<'d>,
}

impl Body {
    /// Compiles the fields of `spec`, which are named as in a ValidatingAdmissionPolicy.
    pub fn of(spec: &PolicyField<'_>, environment: Environment) -> Compiled<Self> {
        Self::default().with(
            spec,
            Layout { conditions: spec.get("matchConditions"), validations: spec.get("validations") },
            environment,
        )
    }

    /// Adds to the variables that `environment` already names.
    pub fn with(mut self, spec: &PolicyField<'_>, layout: Layout<'_>, mut environment: Environment) -> Compiled<Self> {
        self.variables.extend(spec.get("variables").each(|variable| {
            let program = variable.get("expression").compile(&environment, Expected::Anything)?;
            environment.variables.push(variable.get("name").required_text()?.into());
            Ok(program)
        })?);
        let anything = |field: &PolicyField<'_>| field.compile(&environment, Expected::Anything);
        let test = |holder: &PolicyField<'_>| holder.get("expression").compile(&environment, Expected::Bool);
        self.conditions = layout.conditions.each(|condition| test(&condition))?;
        self.validations = layout.validations.each(|validation| {
            let message_expression = validation.find("messageExpression").filter(|field| field.value != "");
            let message_expression = message_expression.as_ref().map(anything).transpose()?;
            Ok(Validation {
                test: test(&validation)?,
                message: validation.text("message").trim().into(),
                message_expression,
            })
        })?;
        self.annotations =
            spec.get("auditAnnotations").each(|annotation| anything(&annotation.get("valueExpression")))?;
        self.patches = spec.get("mutations").each(|mutation| {
            let is_json_patch = match mutation.text("patchType") {
                "JSONPatch" => true,
                "ApplyConfiguration" => false,
                _ => return Err(mutation.get("patchType").invalid("expected `ApplyConfiguration` or `JSONPatch`")),
            };
            let holder = mutation.get(if is_json_patch { "jsonPatch" } else { "applyConfiguration" });
            Ok(Patch { program: anything(&holder.get("expression"))?, is_json_patch })
        })?;
        Ok(self)
    }

    /// Gives `message` to the validations that have none.
    pub(crate) fn with_message(mut self, message: &str) -> Self {
        let silent = self.validations.iter_mut().filter(|validation| validation.message.is_empty());
        silent.for_each(|validation| validation.message = message.trim().into());
        self
    }

    /// Whether every condition holds. One that is false decides, whatever is wrong with the others.
    pub fn applies<'a>(&'a self, review: &'a Review<'a>, bindings: Bindings<'a>) -> Result<bool, PolicyObjection> {
        let Some(first) = self.conditions.first() else { return Ok(true) };
        let meter = Meter::default();
        let mut evaluator = Evaluator::new(review, bindings, Budget::Conditions, &meter);
        let mut blamed = &first.place;
        let tests = self
            .conditions
            .iter()
            .map(|condition| evaluator.holds(condition).inspect_err(|_| blamed = &condition.place));
        crate::selector::all(tests).map_err(|fault| PolicyObjection::fault(fault, blamed))
    }

    /// What each validation objects to, in order.
    pub fn objections<'a>(
        &'a self,
        review: &'a Review<'a>,
        bindings: Bindings<'a>,
        budget: Budget,
    ) -> Vec<PolicyObjection> {
        match self.applies(review, bindings) {
            Ok(true) => {}
            other => return other.err().into_iter().collect(),
        }
        let meter = Meter::default();
        let mut evaluator = Evaluator::new(review, bindings, budget, &meter);
        let mut objections: Vec<_> =
            self.validations.iter().filter_map(|validation| validation.objection(&mut evaluator)).collect();
        if budget != Budget::Unlimited {
            // An annotation's value decides nothing, but an error in it does.
            let faults = self.annotations.iter().filter_map(|program| Some((evaluator.run(program).err()?, program)));
            let errors = faults.filter(|(fault, _)| !fault.is_unknown());
            objections.extend(errors.map(|(fault, program)| PolicyObjection::fault(fault, &program.place)));
        }
        objections
    }
}

impl Validation {
    fn objection<'a>(&'a self, evaluator: &mut Evaluator<'a>) -> Option<PolicyObjection> {
        let result = evaluator.holds(&self.test);
        if result == Ok(true) {
            return None;
        }
        let route = evaluator.route();
        if let Err(fault) = result {
            return Some(PolicyObjection { route, ..PolicyObjection::fault(fault, &self.test.place) });
        }
        let computed = self.message_expression.as_ref().and_then(|program| evaluator.run(program).ok());
        let computed = computed.as_ref().and_then(|message| message.as_str()).map(str::trim);
        let message = match computed
            .filter(|message| (1..=LONGEST_MESSAGE).contains(&message.len()) && !message.contains('\n'))
        {
            Some(computed) => computed.into(),
            None if self.message.is_empty() => format!("failed expression: {}", self.test.source.trim()),
            None => self.message.clone(),
        };
        Some(PolicyObjection::failure(message, &self.test.place, route))
    }
}

impl Patch {
    /// The request's object after this patch, or nothing if a `test` of it did not hold.
    pub fn apply<'a>(
        &'a self,
        review: &'a Review<'a>,
        bindings: Bindings<'a>,
    ) -> Result<Option<Value>, PolicyObjection> {
        let meter = Meter::default();
        let patched = || -> Fallible<_> {
            let patch = Evaluator::new(review, bindings, Budget::Policy, &meter).run(&self.program)?.to_json(&meter)?;
            let mut object = review.request.object.clone();
            if !self.is_json_patch {
                apply_configuration::apply(&mut object, patch, &meter)?;
            } else if !json_patch::apply(&mut object, &patch, Missing::Fails, &meter)
                .map_err(|fault| fault.within("JSON Patch"))?
            {
                return Ok(None);
            }
            review.facts.fill_defaults(&mut object);
            Ok(Some(object))
        };
        patched().map_err(|fault: Fault| PolicyObjection::fault(fault, &self.program.place))
    }
}
