//! One mutator.

use clearance_cel::value::{Fallible, Fault, fail, json};
use clearance_model::{Text, image::ImageReference, route::Place};
use serde_json::Value;

use super::location::{self, Tested};
use crate::{
    field::{Compiled, PolicyField},
    gatekeeper::matching::{ApplyTo, Match, Source},
    request::{PolicyRequest, Review},
    verdict::{Action, Author, Engine},
};

pub(crate) struct Mutator {
    pub kind: Text,
    pub name: Text,
    /// Empty for AssignMetadata, which is for every kind.
    applies_to: Vec<ApplyTo>,
    matching: Match,
    path: Vec<Tested>,
    effect: Effect,
    pub place: Place,
}

enum Effect {
    Set(Value),
    /// The object's `name` or `namespace`.
    Copy(String),
    External,
    Merge(Vec<Value>),
    Prune(Vec<Value>),
    /// The registry, the path, and the tag or digest with its mark. An empty one stays as it is.
    Image([String; 3]),
}

impl Mutator {
    pub fn compile(document: &PolicyField<'_>) -> Compiled<Self> {
        let (spec, kind) = (document.get("spec"), document.text("kind"));
        let parameters = spec.get("parameters");
        let steps = |field: PolicyField<'_>| {
            location::parse(field.required_text()?)
                .ok_or_else(|| field.invalid("not a location such as `spec.containers[name: *].image`"))
        };
        let mut path: Vec<_> =
            steps(spec.get("location"))?.into_iter().map(|step| Tested { step, must_exist: None }).collect();
        parameters.get("pathTests").each(|test| {
            let prefix = steps(test.get("subPath"))?;
            if prefix.len() > path.len() || prefix.iter().zip(&path).any(|(step, tested)| *step != tested.step) {
                return Err(test.get("subPath").invalid("a `subPath` must be a prefix of the `location`"));
            }
            path[prefix.len() - 1].must_exist = Some(test.text("condition") == "MustExist");
            Ok(())
        })?;
        if let Some(last) = path.last_mut().filter(|_| kind == "AssignMetadata") {
            last.must_exist = Some(false);
        }
        let (assign, values) =
            (parameters.get("assign"), json::items(parameters.value, &["values", "fromList"]).to_vec());
        let effect = match kind {
            "AssignImage" => {
                Effect::Image(["assignDomain", "assignPath", "assignTag"].map(|key| parameters.text(key).into()))
            }
            "ModifySet" if parameters.text("operation") == "prune" => Effect::Prune(values),
            "ModifySet" => Effect::Merge(values),
            _ if assign.find("externalData").is_some() => Effect::External,
            _ if assign.find("fromMetadata").is_some() => Effect::Copy(assign.get("fromMetadata").text("field").into()),
            _ => {
                Effect::Set(assign.find("value").ok_or_else(|| assign.invalid("a `value` is required"))?.value.clone())
            }
        };
        let applies_to: Vec<_> = spec.get("applyTo").read()?;
        if applies_to.is_empty() && kind != "AssignMetadata" {
            return Err(spec.get("applyTo").invalid("`applyTo` is required"));
        }
        let (matching, place) = (spec.get("match").read()?, spec.get("location").place);
        Ok(Self { kind: kind.into(), name: document.name().into(), applies_to, matching, path, effect, place })
    }

    /// Gatekeeper's mutating webhook is installed to ignore its own failures.
    pub fn author(&self) -> Author<'_> {
        Author {
            engine: Engine::Gatekeeper,
            policy: &self.name,
            part: &self.kind,
            action: Action::Deny,
            ignores_errors: true,
        }
    }

    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        (self.applies_to.is_empty() || self.applies_to.iter().any(|kinds| kinds.is_for(request)))
            && self.matching.is_for(request)
    }

    /// The object afterwards, if the mutator is for it.
    pub(in crate::gatekeeper) fn applied(&self, review: &Review<'_>, source: Source) -> Fallible<Option<Value>> {
        if !self.is_for(&review.request) || !self.matching.matches(review, source)? {
            return Ok(None);
        }
        let mut object = review.request.object.clone();
        Ok(location::visit(&mut object, &self.path, &|field| self.effect.set(field, &review.request))?
            .then_some(object))
    }
}

impl Effect {
    fn set(&self, field: &mut Value, request: &PolicyRequest<'_>) -> Fallible<()> {
        match (self, &mut *field) {
            (Self::Set(value), _) => *field = value.clone(),
            (Self::Copy(key), _) => *field = if key == "name" { request.name()? } else { request.namespace }.into(),
            (Self::External, _) => return Err(Fault::needs("an external data provider")),
            (Self::Merge(values), Value::Null) => *field = values.clone().into(),
            (Self::Merge(values), Value::Array(items)) => {
                let new: Vec<_> = values.iter().filter(|value| !items.contains(value)).cloned().collect();
                items.extend(new);
            }
            (Self::Prune(values), Value::Array(items)) => items.retain(|item| !values.contains(item)),
            (Self::Prune(_) | Self::Image(_), Value::Null) => {}
            (Self::Image(parts), Value::String(image)) => *image = with_parts(image, parts),
            (_, Value::String(hidden)) if let Err(unknown) = json::revealed(hidden) => return Err(unknown),
            _ => fail!("the field at the location has another type"),
        }
        Ok(())
    }
}

fn with_parts(reference: &str, [registry, path, tag]: &[String; 3]) -> String {
    let old = ImageReference::parse(reference);
    let old_tag = &reference[old.registry.len() + usize::from(!old.registry.is_empty()) + old.path.len()..];
    let [registry, path, tag] = [(registry, &*old.registry), (path, &old.path), (tag, old_tag)]
        .map(|(new, old)| if new.is_empty() { old } else { new });
    format!("{registry}{}{path}{tag}", if registry.is_empty() { "" } else { "/" })
}
