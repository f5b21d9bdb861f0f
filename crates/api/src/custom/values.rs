//! A custom resource against the keywords of its schema.

use clearance_cel::{strings::regexes, value::Meter};
use clearance_manifest::Node;
use clearance_model::wording::quoted;
use foldhash::HashSet;
use serde_json::Value;

use super::{formats, schema::CustomSchema};
use crate::{Flaw, FlawKind, hints, way::Way};

/// What is as in `old` passes. `written` is the manifest.
pub(super) fn flaws(
    schema: &CustomSchema,
    object: &Value,
    old: Option<&Value>,
    written: Node<'_>,
    checks_int32: bool,
) -> Vec<Flaw> {
    let mut validator = Validator { written, checks_int32, flaws: Vec::new() };
    validator.value(schema, object, old, &Way::Root);
    validator.flaws
}

struct Validator<'t> {
    written: Node<'t>,
    checks_int32: bool,
    flaws: Vec<Flaw>,
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|own| own.fract() == 0.0 && own.abs() < 9.3e18) => {
            "integer"
        }
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

impl Validator<'_> {
    fn invalid(&mut self, way: &Way<'_>, value: &Value, why: impl std::fmt::Display) {
        let shown = if value.is_object() || value.is_array() { String::new() } else { format!("{value}: ") };
        self.flaws.push(Flaw::new(FlawKind::Invalid, way.route(), format!("Invalid value: {shown}{why}")));
    }

    fn value(&mut self, schema: &CustomSchema, value: &Value, old: Option<&Value>, way: &Way<'_>) {
        let (own, wanted) = (type_of(value), if schema.is_int_or_string { "integer,string" } else { &schema.r#type });
        if old == Some(value) || (value.is_null() && schema.nullable) {
            return;
        }
        if !(wanted.is_empty() || wanted.contains(own) || (wanted, own) == ("number", "integer")) {
            let flaw = Flaw::new(
                FlawKind::WrongType,
                way.route(),
                format!("Invalid value: {own:?}: must be of type {wanted}"),
            );
            let node = self.written.along(&flaw.route.0);
            return self.flaws.push(node.map_or(flaw.clone(), |node| hints::for_quotes(flaw, node, wanted)));
        }
        if !schema.choices.is_empty()
            && !schema.choices.iter().any(|one| one == value || (one.is_number() && one.as_f64() == value.as_f64()))
        {
            let names = schema.choices.iter().map(|one| one.as_str().map_or_else(|| one.to_string(), String::from));
            let flaw = Flaw::new(
                FlawKind::Invalid,
                way.route(),
                format!("Unsupported value: {value}: supported values: {}", quoted(names)),
            );
            self.flaws.push(hints::for_choice(
                flaw,
                value.as_str().unwrap_or_default(),
                schema.choices.iter().filter_map(Value::as_str),
            ));
        }
        for (keyword, limit) in &schema.limits {
            breach(keyword, *limit, value).into_iter().for_each(|why| self.invalid(way, value, why));
        }
        match value {
            Value::String(text) => self.text(schema, text, value, way),
            Value::Number(number)
                if self.checks_int32
                    && schema.format == "int32"
                    && number.as_i64().is_some_and(|number| i32::try_from(number).is_err()) =>
            {
                self.invalid(way, value, "must be of type integer with format int32");
            }
            Value::Array(items) => self.items(schema, items, old, way),
            Value::Object(fields) => {
                let is_embedded = schema.is_resource && !matches!(way, Way::Root);
                let of_resource = ["apiVersion", "kind"].into_iter().filter(|_| is_embedded);
                for name in schema
                    .required
                    .iter()
                    .map(|name| name.as_str())
                    .chain(of_resource)
                    .filter(|name| !fields.contains_key(*name))
                {
                    self.flaws.push(Flaw::new(FlawKind::Missing, way.route().to(name), "Required value"));
                }
                for (key, field, inner) in fields.iter().filter_map(|(key, field)| Some((key, field, schema.at(key)?)))
                {
                    self.value(inner, field, old.and_then(|old| old.get(key)), &Way::Key(way, key));
                }
            }
            _ => {}
        }
        self.junctors(schema, value, way);
    }

    fn text(&mut self, schema: &CustomSchema, text: &str, value: &Value, way: &Way<'_>) {
        if !schema.format.is_empty() && !formats::holds(&schema.format, text) {
            self.invalid(way, value, format_args!("must be of type {}", schema.format));
        }
        match (!schema.pattern.is_empty()).then(|| regexes::for_text(&schema.pattern, text, &Meter::default())) {
            Some(Ok(pattern)) if !pattern.is_match(text) => {
                self.invalid(way, value, format_args!("should match '{}'", schema.pattern))
            }
            Some(Err(fault)) => {
                self.flaws.push(Flaw::new(FlawKind::Undecided, way.route(), format!("a pattern that {fault}")))
            }
            _ => {}
        }
    }

    fn items(&mut self, schema: &CustomSchema, items: &[Value], old: Option<&Value>, way: &Way<'_>) {
        let mut seen = HashSet::default();
        for (index, (item, old)) in items.iter().zip(schema.counterparts(items, old)).enumerate() {
            let way = Way::Index(way, index);
            schema.inner.iter().for_each(|inner| self.value(inner, item, old, &way));
            if let Some(key) = schema.identity(item).and_then(|key| seen.replace(key)) {
                self.flaws.push(Flaw::new(FlawKind::Invalid, way.route(), format!("Duplicate value: {key}")));
            }
        }
    }

    fn junctors(&mut self, schema: &CustomSchema, value: &Value, way: &Way<'_>) {
        for (junctor, all) in &schema.junctors {
            if *junctor == "allOf" {
                all.iter().for_each(|one| self.value(one, value, None, way));
                continue;
            }
            let passed =
                all.iter().filter(|one| flaws(one, value, None, self.written, self.checks_int32).is_empty()).count();
            match (*junctor, passed) {
                ("anyOf", 0) => self.invalid(way, value, "must validate at least one schema (anyOf)"),
                ("oneOf", 0 | 2..) => self.invalid(way, value, "must validate one and only one schema (oneOf)"),
                ("not", 1) => self.invalid(way, value, "must not validate the schema (not)"),
                _ => {}
            }
        }
    }
}

fn breach(keyword: &str, limit: f64, value: &Value) -> Option<String> {
    let (size, unit) = match (value, &keyword[3..]) {
        (Value::String(text), "Length") => (text.chars().count() as f64, "chars"),
        (Value::Array(items), "Items") => (items.len() as f64, "items"),
        (Value::Object(fields), "Properties") => (fields.len() as f64, "properties"),
        (_, "Length" | "Items" | "Properties") => return None,
        _ => (value.as_f64()?, ""),
    };
    let (holds, words) = match keyword {
        "minimum" => (size >= limit, "be greater than or equal to"),
        "maximum" => (size <= limit, "be less than or equal to"),
        "exclusiveMinimum" => (size > limit, "be greater than"),
        "exclusiveMaximum" => (size < limit, "be less than"),
        "multipleOf" => ((size / limit - (size / limit).round()).abs() < 1e-9, "be a multiple of"),
        _ if keyword.starts_with("min") => (size >= limit, "have at least"),
        _ => (size <= limit, "have at most"),
    };
    (!holds).then(|| format!("should {words} {limit} {unit}").trim_end().into())
}
