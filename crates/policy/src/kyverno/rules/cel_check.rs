//! `validate.cel`.

use clearance_cel::{Bindings, Budget, Dialect, Environment};
use clearance_model::{route::Place, version::KubeVersion};

use super::status::Status;
use crate::{
    field::{Compiled, PolicyField},
    kubernetes::{
        body::{Body, Layout},
        params,
        params::{ParamKind, ParamRef},
    },
    request::Review,
    verdict::{Outcome, PolicyObjection},
};

pub(super) struct CelCheck {
    body: Body,
    param_kind: Option<ParamKind>,
    param_ref: Option<ParamRef>,
    place: Place,
}

impl CelCheck {
    pub fn compile(rule: &PolicyField<'_>) -> Compiled<Self> {
        let cel = rule.get("validate").get("cel");
        let param_kind: Option<ParamKind> = cel.get("paramKind").read()?;
        let environment = Environment {
            dialect: Dialect::Kubernetes(KubeVersion::NEWEST),
            has_params: param_kind.is_some(),
            variables: Vec::new(),
        };
        let layout = Layout { conditions: rule.get("celPreconditions"), validations: cel.get("expressions") };
        let body = Body::default().with(&cel, layout, environment)?.with_message(rule.get("validate").text("message"));
        Ok(Self { body, param_kind, param_ref: cel.get("paramRef").read()?, place: cel.place })
    }

    pub fn run(&self, review: &Review<'_>) -> Status {
        let invocations = match params::collect(self.param_kind.as_ref(), self.param_ref.as_ref(), review) {
            Ok(invocations) => invocations,
            Err(fault) => return Status::fault(fault, &self.place),
        };
        let objections =
            |params| self.body.objections(review, Bindings::new(&self.body.variables, params), Budget::Policy);
        match PolicyObjection::decisive(invocations.into_iter().flat_map(objections).collect()) {
            // Kyverno reports an expression's error as the rule's failure.
            Some(error) if error.outcome == Outcome::Error => {
                Status::objects(PolicyObjection { outcome: Outcome::Fail, ..error })
            }
            Some(objection) => Status::objects(objection),
            None => Status::Pass,
        }
    }
}
