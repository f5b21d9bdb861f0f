//! An ExpansionTemplate, which makes the object that a controller would make, to judge that too.

use clearance_cel::value::json;
use clearance_model::{Text, route::Place};
use serde_json::Value;

use super::{constraint::action_named, matching::ApplyTo};
use crate::{
    field::{Compiled, PolicyField},
    request::PolicyRequest,
    verdict::Action,
};

pub(super) struct Expansion {
    pub name: Text,
    applies_to: Vec<ApplyTo>,
    /// The keys that lead to the template.
    pub source: Vec<String>,
    pub api_version: String,
    pub kind: String,
    /// In place of each constraint's own.
    pub action: Option<Action>,
    pub place: Place,
}

impl Expansion {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let spec = document.get("spec");
        let made = spec.get("generatedGVK");
        Ok(Self {
            name: document.name().into(),
            applies_to: spec.get("applyTo").read()?,
            source: spec.get("templateSource").required_text()?.split('.').map(Into::into).collect(),
            api_version: format!("{}/{}", made.text("group"), made.get("version").required_text()?)
                .trim_start_matches('/')
                .into(),
            kind: made.get("kind").required_text()?.into(),
            action: Some(spec.text("enforcementAction")).filter(|name| !name.is_empty()).map(action_named),
            place: spec.place,
        })
    }

    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.applies_to.iter().any(|kinds| kinds.is_for(request))
    }

    /// Nothing if the object has no template.
    pub fn expanded(&self, request: &PolicyRequest<'_>) -> Option<Value> {
        let template = self.source.iter().try_fold(request.object, |value, key| value.get(key))?;
        let mut metadata = template["metadata"].as_object().cloned().unwrap_or_default();
        let name = format!("{}-{}", json::text(request.object, &["metadata", "name"]), self.kind).to_lowercase();
        metadata.extend([("name".into(), name.into()), ("namespace".into(), request.namespace.into())]);
        let mut made = template.as_object()?.clone();
        made.extend(
            [
                ("apiVersion", self.api_version.clone().into()),
                ("kind", self.kind.clone().into()),
                ("metadata", metadata.into()),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        Some(made.into())
    }
}
