//! A ConstraintTemplate.

use clearance_cel::{Dialect, Environment, Expected, value::json};
use clearance_model::{Text, route::Place, version::KubeVersion};
use serde_json::{Value, json};

use super::rego::Module;
use crate::{
    field::{Compiled, PolicyField},
    kubernetes::body::{Body, Layout},
};

/// The variables that Gatekeeper gives a template in CEL.
const GIVEN: [(&str, &str); 2] =
    [("params", "params.?spec.?parameters.orValue(null)"), ("anyObject", "object == null ? oldObject : object")];

pub(super) struct Template {
    /// The kind of its constraints.
    pub kind: Text,
    schema: Value,
    pub code: Code,
    pub place: Place,
}

pub(super) enum Code {
    Rego(Box<Module>),
    Cel { body: Body, ignores_errors: bool },
}

impl Template {
    /// Where there is both, CEL is run and Rego is not.
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let (spec, targets) = (document.get("spec"), document.get("spec").get("targets"));
        let target = targets.each(Ok)?.into_iter().next().ok_or_else(|| targets.invalid("a target is required"))?;
        let entries = target.get("code").each(Ok)?;
        let source =
            |engine| entries.iter().find(|entry| entry.text("engine") == engine).map(|entry| entry.get("source"));
        let (code, place) = match source("K8sNativeValidation") {
            Some(source) => (cel(&source)?, source.place),
            None => {
                let holder = source("Rego").unwrap_or(target);
                (Code::Rego(Module::compile(&holder)?.into()), holder.get("rego").place)
            }
        };
        let definition = spec.get("crd").get("spec");
        Ok(Self {
            kind: definition.get("names").get("kind").required_text()?.into(),
            schema: json::at(definition.value, &["validation", "openAPIV3Schema"]).clone(),
            code,
            place,
        })
    }

    /// A constraint's parameters with the defaults of the schema.
    pub fn completed(&self, parameters: &Value) -> Value {
        let mut completed = if parameters.is_null() { json!({}) } else { parameters.clone() };
        fill_defaults(&mut completed, &self.schema);
        if parameters.is_null() && completed == json!({}) { Value::Null } else { completed }
    }
}

fn cel(source: &PolicyField<'_>) -> Compiled<Code> {
    let mut environment =
        Environment { dialect: Dialect::Kubernetes(KubeVersion::NEWEST), has_params: true, variables: Vec::new() };
    let mut body = Body::default();
    for (name, expression) in GIVEN {
        body.variables.push(source.standing_for(&expression.into()).compile(&environment, Expected::Anything)?);
        environment.variables.push(name.into());
    }
    let conditions = source.find("matchConditions").unwrap_or_else(|| source.get("matchCondition"));
    let body = body.with(source, Layout { conditions, validations: source.get("validations") }, environment)?;
    Ok(Code::Cel { body, ignores_errors: source.text("failurePolicy") == "Ignore" })
}

fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, &schema["items"])),
        Value::Object(map) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default").filter(|_| !map.contains_key(key)) {
                    map.insert(key.clone(), default.clone());
                }
                map.get_mut(key).into_iter().for_each(|inner| fill_defaults(inner, property));
            }
        }
        _ => {}
    }
}
