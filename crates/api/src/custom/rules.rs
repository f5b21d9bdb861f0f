//! The rules of `x-kubernetes-validations`.

use clearance_cel::{
    Bindings, Budget, Evaluator,
    notation::duration,
    value::{Fallible, Fault, Meter, Opaque, Val},
};
use clearance_model::{json::entries, route::Route};
use serde_json::Value;

use super::schema::{CustomSchema, SchemaRule};
use crate::{Flaw, FlawKind, decoding::from_base64, way::Way};

/// With `may_keep`, a value that is as in `old` passes the rules that do not compare the two.
pub(super) fn flaws(schema: &CustomSchema, object: &Value, old: Option<&Value>, may_keep: bool) -> Vec<Flaw> {
    let meter = Meter::default();
    let evaluator = Evaluator::new(&(), Bindings::new(&[], &Value::Null), Budget::Policy, &meter);
    let mut run = Run { evaluator, may_keep, flaws: Vec::new() };
    run.value(schema, object, old, &Way::Root);
    run.flaws
}

struct Run<'a> {
    evaluator: Evaluator<'a>,
    may_keep: bool,
    flaws: Vec<Flaw>,
}

impl<'a> Run<'a> {
    fn value(&mut self, schema: &'a CustomSchema, value: &'a Value, old: Option<&'a Value>, way: &Way<'_>) {
        if !schema.has_rules || value.is_null() {
            return;
        }
        let old = old.filter(|old| !old.is_null()).map(|old| if is_same(schema, old, value) { value } else { old });
        for rule in &schema.rules {
            let compares = rule.source.contains("oldSelf");
            let is_kept = self.may_keep && old.is_some_and(|old| std::ptr::eq(old, value));
            if if compares { old.is_some() || rule.has_optional_old } else { !is_kept } {
                let (kind, reason) = match self.complaint(rule, schema, value, old.filter(|_| compares)) {
                    Ok(None) => continue,
                    Ok(Some(why)) if compares && old.is_some() => {
                        (FlawKind::Immutable, format!("Invalid value: {why}"))
                    }
                    Ok(Some(why)) => (FlawKind::Invalid, format!("Invalid value: {why}")),
                    Err(Fault::Unknown(why)) => (FlawKind::Undecided, format!("a rule of its definition, which {why}")),
                    Err(fault) => {
                        (FlawKind::Invalid, format!("Invalid value: {fault} evaluating rule: {}", rule.message))
                    }
                };
                let steps = rule.field_path.split(['.', '[', ']', '\'']).filter(|step| !step.is_empty());
                self.flaws.push(Flaw::new(kind, steps.fold(way.route(), Route::to), reason));
            }
        }
        if let (Value::Array(items), Some(inner)) = (value, &schema.inner) {
            for (index, (item, old)) in items.iter().zip(schema.counterparts(items, old)).enumerate() {
                self.value(inner, item, old, &Way::Index(way, index));
            }
        }
        for (key, field, inner) in entries(value).filter_map(|(key, field)| Some((key, field, schema.at(key)?))) {
            self.value(inner, field, old.and_then(|old| old.get(key)), &Way::Key(way, key));
        }
    }

    fn complaint(
        &mut self,
        rule: &'a SchemaRule,
        schema: &CustomSchema,
        value: &'a Value,
        old: Option<&'a Value>,
    ) -> Fallible<Option<String>> {
        let [program, message] = rule.programs();
        let program = program.as_ref().map_err(|why| Fault::Unknown(format!("cannot be run: {why}")))?;
        let meter = self.evaluator.meter;
        let (own, old) = (typed(schema, value, meter)?, old.map(|old| typed(schema, old, meter)).transpose()?);
        let old = if rule.has_optional_old { Val::optional(old) } else { old.unwrap_or(Val::Null) };
        if matches!(self.evaluator.run_rule(program, own.clone(), old.clone())?, Val::Bool(true)) {
            return Ok(None);
        }
        let computed = message
            .as_ref()
            .ok()
            .and_then(|program| Some(self.evaluator.run_rule(program, own, old).ok()?.as_str()?.to_owned()));
        let written = || {
            if rule.message.is_empty() { format!("failed rule: {}", rule.source.trim()) } else { rule.message.clone() }
        };
        Ok(Some(computed.filter(|text| !text.trim().is_empty()).unwrap_or_else(written)))
    }
}

/// Sets and maps have no order.
fn is_same(schema: &CustomSchema, one: &Value, other: &Value) -> bool {
    match (one, other) {
        _ if one == other => true,
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let [one, other] = [one, other].map(|items| {
                let mut items: Vec<_> = items.iter().collect();
                items.sort_by_cached_key(|item| schema.identity(item));
                items
            });
            schema
                .inner
                .as_ref()
                .is_some_and(|inner| one.iter().zip(other).all(|(one, other)| is_same(inner, one, other)))
        }
        (Value::Object(one), Value::Object(other)) if one.len() == other.len() => one.iter().all(|(key, own)| {
            other
                .get(key)
                .is_some_and(|theirs| schema.at(key).map_or(own == theirs, |inner| is_same(inner, own, theirs)))
        }),
        _ => false,
    }
}

/// The value with the types that its schema gives it. A null field is an absent one.
fn typed<'a>(schema: &CustomSchema, value: &'a Value, meter: &Meter) -> Fallible<Val<'a>> {
    meter.spend(1)?;
    let inner = |schema: Option<&CustomSchema>, value: &'a Value| {
        schema.map_or_else(|| Val::of(value), |own| typed(own, value, meter))
    };
    let opaque = match (value, schema.format.as_str()) {
        (Value::Array(items), _) => {
            return Val::list(items.iter().map(|item| inner(schema.inner.as_deref(), item)).collect::<Fallible<_>>()?);
        }
        (Value::Object(fields), _) => {
            let fields = fields.iter().filter(|(_, field)| !field.is_null());
            return Val::map(
                fields
                    .map(|(key, field)| Ok((Val::borrowed(key), inner(schema.at(key), field)?)))
                    .collect::<Fallible<_>>()?,
            );
        }
        (Value::Number(number), _) if schema.r#type == "number" => {
            return Ok(Val::Float(number.as_f64().unwrap_or_default()));
        }
        (Value::String(text), "duration") => duration::parse(text).map(Opaque::Duration),
        (Value::String(text), "date-time") => text.parse().ok().map(Opaque::Timestamp),
        (Value::String(text), "date") => format!("{text}T00:00:00Z").parse().ok().map(Opaque::Timestamp),
        (Value::String(text), "byte") => from_base64(text).map(Opaque::Bytes),
        _ => return Val::of(value),
    };
    opaque.map(Val::from).ok_or_else(|| Fault::lacks(format_args!("this form of a {}", schema.format)))
}
