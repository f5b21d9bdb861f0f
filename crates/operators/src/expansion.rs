//! Follows a recipe for one resource: evaluates its expressions, and merges its fields into the template.

use clearance_cel::{
    Bindings, Budget, Evaluator, Inputs,
    value::{Fallible, Fault, Meter, Val, fail},
};
use clearance_model::{
    json::{at_route, items, text, without_nulls},
    operated::{CopiedField, Leeway},
    recipe::{RecipeField, RecipeUnknown, RecipeWorkload},
    route,
    route::{Route, Step},
};
use clearance_policy::patch::{
    json_patch::{self, Missing},
    strategic,
};
use serde_json::{Value, json};

use crate::{
    compiled::{Compiled, expression},
    field_path,
};

/// The resource, as expressions see it.
pub(crate) struct Subject<'s>(pub &'s Value);

impl Inputs for Subject<'_> {
    fn object(&self) -> &Value {
        self.0
    }
}

/// Where `item` and `entry` are in the resource.
#[derive(Clone, Default)]
pub(crate) struct Position {
    pub item: Route,
    entry: Route,
}

/// A pod on its way through a recipe's fields.
pub(crate) struct PodDraft {
    pod: Value,
    /// In `to`, a container stands by its name, since a patch may still move it.
    copied: Vec<CopiedField>,
}

impl PodDraft {
    pub fn new(template: &Value) -> Self {
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"], "spec": template["spec"]});
        Self { pod: without_nulls(pod), copied: Vec::new() }
    }

    /// The pod template, and the fields that are copied into it.
    pub fn finish(mut self) -> (Value, Vec<CopiedField>) {
        self.copied.retain_mut(|copied| match &mut copied.to.0[..] {
            [_, Step::Key(list), name, ..] if list.ends_with("ontainers") => {
                let position =
                    items(&self.pod["spec"][list.as_str()]).iter().position(|one| *name == text(&one["name"]).into());
                position.map(|position| *name = Step::Index(position)).is_some()
            }
            _ => true,
        });
        let [metadata, spec] = ["metadata", "spec"].map(|key| self.pod.get_mut(key).map(Value::take));
        (without_nulls(json!({"metadata": metadata, "spec": spec})), self.copied)
    }

    /// Merges `value` into the field at `to`, in the named container if there is one.
    fn merge(&mut self, container: Option<&(&str, String)>, to: &Route, value: Value, meter: &Meter) -> Fallible<()> {
        if value.is_null() {
            return Ok(());
        }
        let mut patch = to.0.iter().rev().fold(value, |inner, step| match step {
            Step::Key(key) => json!({key.as_str(): inner}),
            Step::Index(_) => inner,
        });
        let Some(fields) = patch.as_object_mut() else { fail!("a pod or a container must be a mapping") };
        match container {
            Some((list, name)) => {
                fields.insert("name".into(), name.as_str().into());
                patch = json!({"spec": {*list: [patch]}});
            }
            None => fields.retain(|key, _| key == "metadata" || key == "spec"),
        }
        strategic::apply_appending(&mut self.pod, patch, meter)
    }
}

pub(crate) struct Expansion<'a> {
    compiled: &'a Compiled,
    resource: &'a Value,
    evaluator: Evaluator<'a>,
}

impl<'a> Expansion<'a> {
    pub fn new(compiled: &'a Compiled, subject: &'a Subject<'a>, params: &'a Value, meter: &'a Meter) -> Self {
        let evaluator = Evaluator::new(subject, Bindings::new(&compiled.variables, params), Budget::Unlimited, meter);
        Self { compiled, resource: subject.0, evaluator }
    }

    fn run(&mut self, source: &str, at: &Position) -> Fallible<Val<'a>> {
        let [item, entry] = [&at.item, &at.entry].map(|route| Val::of(at_route(self.resource, &route.0)));
        let index = if let Some(Step::Index(index)) = at.entry.0.last() { *index } else { 0 };
        let Some(program) = self.compiled.programs.get(source) else { fail!("`{source}` was not compiled") };
        self.evaluator.run_with(program, vec![item?, entry?, Val::count(index)])
    }

    fn holds(&mut self, condition: Option<&String>, at: &Position) -> Fallible<bool> {
        let Some(source) = condition else { return Ok(true) };
        match self.run(source, at)? {
            Val::Bool(holds) => Ok(holds),
            other => fail!("`{source}` is no bool, but a {}", other.type_name()),
        }
    }

    /// `template` with the values of its expressions. A null is left out, and a list in a list gives its items.
    pub fn value(&mut self, template: &Value, at: &Position) -> Fallible<Value> {
        let meter = self.evaluator.meter;
        meter.spend(8)?;
        Ok(match template {
            Value::String(text) if let Some(source) = expression(text) => {
                without_nulls(self.run(source, at)?.to_json(meter)?)
            }
            Value::String(text) => meter.spend_text(text.len()).map(|()| template.clone())?,
            Value::Array(templates) => {
                let mut all = Vec::new();
                for template in templates {
                    match self.value(template, at)? {
                        Value::Array(items) => all.extend(items),
                        item => all.push(item),
                    }
                }
                all.into_iter().filter(|item| !item.is_null()).collect()
            }
            Value::Object(templates) => {
                let mut all = serde_json::Map::new();
                for (key, template) in templates {
                    all.extend(
                        Some(self.value(template, at)?)
                            .filter(|field| !field.is_null())
                            .map(|field| (key.clone(), field)),
                    );
                }
                all.into()
            }
            scalar => scalar.clone(),
        })
    }

    pub fn unknown(&mut self, all: &[RecipeUnknown], at: &Position) -> Fallible<Vec<(Leeway, String)>> {
        let mut holding = Vec::new();
        for one in all {
            holding.extend(self.holds(one.when.as_ref(), at)?.then(|| (one.may, one.what.clone())));
        }
        Ok(holding)
    }

    /// The route in the resource that `path` names.
    fn route(path: &str, at: &Position) -> Fallible<Route> {
        let path = field_path::parse(path).map_err(Fault::Error)?;
        let start = match path.0.first() {
            Some(Step::Key(root)) if root == "item" => at.item.clone(),
            Some(Step::Key(root)) if root == "entry" => at.entry.clone(),
            _ => Route::default(),
        };
        Ok(Route(start.0.into_iter().chain(path.0.into_iter().skip(1)).collect()))
    }

    /// Each place of the resource that `workload` is made for.
    pub fn positions(&mut self, workload: &RecipeWorkload) -> Fallible<Vec<Position>> {
        let mut routes = if workload.each.is_empty() { vec![Route::default()] } else { Vec::new() };
        for path in &workload.each {
            routes.extend(field_path::matches(self.resource, &Self::route(path, &Position::default())?));
        }
        let mut positions = Vec::new();
        for at in routes.into_iter().map(|item| Position { item, entry: Route::default() }) {
            positions.extend(self.holds(workload.when.as_ref(), &at)?.then_some(at));
        }
        Ok(positions)
    }

    pub fn apply(&mut self, field: &RecipeField, at: &Position, draft: &mut PodDraft) -> Fallible<()> {
        let entries = match &field.each {
            Some(path) => field_path::matches(self.resource, &Self::route(path, at)?),
            None => vec![Route::default()],
        };
        for at in entries.into_iter().map(|entry| Position { entry, item: at.item.clone() }) {
            if self.holds(field.when.as_ref(), &at)? {
                for container in self.containers(field, &at, draft)? {
                    self.apply_once(field, &at, container.as_ref(), draft)?;
                }
            }
        }
        Ok(())
    }

    /// The list and name of each container that `field` is for, or one `None` for the pod.
    fn containers(
        &mut self,
        field: &RecipeField,
        at: &Position,
        draft: &PodDraft,
    ) -> Fallible<Vec<Option<(&'static str, String)>>> {
        let (list, name) = match (&field.container, &field.init_container) {
            (Value::Null, Value::Null) => return Ok(vec![None]),
            (Value::Null, name) => ("initContainers", name),
            (name, _) => ("containers", name),
        };
        if name == "*" {
            return Ok(items(&draft.pod["spec"][list])
                .iter()
                .map(|one| Some((list, text(&one["name"]).into())))
                .collect());
        }
        let Value::String(name) = self.value(name, at)? else { fail!("the name of a container must be a string") };
        Ok(vec![Some((list, name))])
    }

    fn apply_once(
        &mut self,
        field: &RecipeField,
        at: &Position,
        container: Option<&(&str, String)>,
        draft: &mut PodDraft,
    ) -> Fallible<()> {
        let (meter, to) = (self.evaluator.meter, field_path::parse(&field.to).map_err(Fault::Error)?);
        let Some(from) = &field.from else {
            return match self.value(&field.json_patch, at)? {
                Value::Null => draft.merge(container, &to, self.value(&field.merge, at)?, meter),
                patch if json_patch::apply(&mut draft.pod, &patch, Missing::Fails, meter)? => Ok(()),
                _ => fail!("a `test` of a JSON patch fails"),
            };
        };
        let from = Self::route(from, at)?;
        let whole = field.only.is_empty().then(|| (from.clone(), to.clone()));
        let of_keys = field.only.iter().map(|key| (from.clone().to(key.as_str()), to.clone().to(key.as_str())));
        for (from, to) in whole.into_iter().chain(of_keys) {
            if field.copy != Some(false) {
                draft.merge(container, &to, Val::of(at_route(self.resource, &from.0))?.to_json(meter)?, meter)?;
            }
            let start = container.map(|(list, name)| route!["spec", *list, name.as_str()]).unwrap_or_default();
            draft.copied.push(CopiedField { from, to: start.join(&to) });
        }
        Ok(())
    }
}
