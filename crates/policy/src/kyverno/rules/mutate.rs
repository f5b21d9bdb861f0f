//! `mutate`: strategic merges, JSON patches and loops of them.

use clearance_cel::{
    strings::yaml,
    value::{Fallible, fail},
};
use serde_json::{Value, json};

use super::prelude::{Elements, Prelude};
use crate::{
    field::{Compiled, PolicyField},
    kyverno::{overlay, scope::Scope, template::Template},
    patch::{json_patch, json_patch::Missing, strategic},
};

pub(super) enum RuleMutation {
    Merge(Template),
    /// Operations as the text of YAML.
    Patch(Template),
    Loops(Vec<Loop>),
}

pub(super) struct Loop {
    elements: Elements,
    is_descending: bool,
    prelude: Prelude,
    change: RuleMutation,
}

impl RuleMutation {
    /// `template` leads from the object to the pod that a merge was written for.
    pub fn compile(holder: &PolicyField<'_>, template: &[&str]) -> Compiled<Self> {
        if let Some(loops) = holder.find("foreach") {
            return Ok(Self::Loops(loops.each(|each| Loop::compile(&each, template))?));
        }
        match (holder.find("patchStrategicMerge"), holder.find("patchesJson6902")) {
            (Some(merge), _) => {
                let wrapped = template.iter().rev().fold(merge.value.clone(), |inner, key| json!({*key: inner}));
                Template::compile(&merge.standing_for(&wrapped)).map(Self::Merge)
            }
            (None, Some(patch)) => Template::compile(&patch).map(Self::Patch),
            (None, None) => Err(holder.invalid("expected `patchStrategicMerge`, `patchesJson6902` or `foreach`")),
        }
    }

    /// The request's object after this change.
    pub fn applied<'a>(&'a self, scope: &mut Scope<'a>) -> Fallible<Value> {
        let mut object = scope.review.request.object.clone();
        match self {
            // Each loop after the first sees what the earlier ones made.
            Self::Loops(loops) if loops.len() > 1 => {
                for each in loops {
                    let so_far = object.clone();
                    let review = scope.review.of(&so_far);
                    each.apply(&mut object, &mut scope.on(&review))?;
                }
            }
            _ => self.apply(&mut object, scope)?,
        }
        Ok(object)
    }

    fn apply<'a>(&'a self, object: &mut Value, scope: &mut Scope<'a>) -> Fallible<()> {
        let meter = scope.meter;
        match self {
            Self::Merge(template) => {
                let patch = overlay::resolve(template.fill(&mut scope.search())?.to_json(meter)?, object, meter)?;
                patch.map_or(Ok(()), |patch| strategic::apply(object, patch, meter))
            }
            Self::Patch(template) => {
                let text = template.text(&mut scope.search())?;
                let patch =
                    if text.starts_with('[') { yaml::parse_json(&text, meter) } else { yaml::parse(&text, meter) }?;
                if !json_patch::apply(object, &patch, Missing::IsForgiven, meter)? {
                    fail!("failed to patch resource: test failed");
                }
                Ok(())
            }
            Self::Loops(loops) => loops.iter().try_for_each(|each| each.apply(object, scope)),
        }
    }
}

impl Loop {
    fn compile(each: &PolicyField<'_>, template: &[&str]) -> Compiled<Self> {
        let change = RuleMutation::compile(each, template)?;
        // A merge puts its item first, so going backwards keeps the order.
        let is_descending =
            each.find("order").map_or(matches!(change, RuleMutation::Merge(_)), |order| order.value == "Descending");
        Ok(Self { elements: Elements::compile(each)?, is_descending, prelude: Prelude::compile(each)?, change })
    }

    fn apply<'a>(&'a self, object: &mut Value, scope: &mut Scope<'a>) -> Fallible<()> {
        let mut elements: Vec<_> = self.elements.find(scope)?.into_iter().enumerate().collect();
        if self.is_descending {
            elements.reverse();
        }
        elements.into_iter().filter(|(_, element)| !element.is_null()).try_for_each(|(index, element)| {
            scope.with_element(element, index, |scope| {
                if self.prelude.passes(scope)? { self.change.apply(object, scope) } else { Ok(()) }
            })
        })
    }
}
