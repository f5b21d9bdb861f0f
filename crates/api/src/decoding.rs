//! What the API server refuses while it decodes a built-in kind: wrong types and unknown fields.

use clearance_manifest::{Node, Value};
use clearance_model::{
    data::schemas::{Form, Schema},
    install::ApplySide,
    resources::amount_at,
    route::Step,
    version::KubeVersion,
};
use foldhash::HashSet;

use crate::{Flaw, FlawKind, hints, way::Way};

pub(crate) fn flaws(schema: Schema, object: Node<'_>) -> Vec<Flaw> {
    let mut decoder = Decoder { root: schema, object, flaws: Vec::new() };
    decoder.value(schema, object, &Way::Root, true);
    decoder.flaws
}

/// Those of the field `key` alone.
pub(crate) fn flaws_below(schema: Schema, object: Node<'_>, key: &str) -> Vec<Flaw> {
    let mut decoder = Decoder { root: schema, object, flaws: Vec::new() };
    object.get(key).into_iter().for_each(|node| decoder.value(schema.at(key), node, &Way::Key(&Way::Root, key), true));
    decoder.flaws
}

/// Go reads past line breaks, and past the spare bits of the last letter.
pub(crate) fn from_base64(text: &str) -> Option<Vec<u8>> {
    data_encoding::BASE64_MIME_PERMISSIVE.decode(text.as_bytes()).ok()
}

pub(crate) fn type_name(node: Node<'_>) -> &'static str {
    match node.value() {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::Float(_) => "number",
        Value::String(_) => "string",
        Value::Map => "object",
        Value::List => "array",
    }
}

struct Decoder<'t> {
    root: Schema,
    object: Node<'t>,
    flaws: Vec<Flaw>,
}

impl Decoder<'_> {
    fn value(&mut self, schema: Schema, node: Node<'_>, way: &Way<'_>, is_strict: bool) {
        // A client reads `1.0` as a number, and sends `1`.
        let whole = match node.value() {
            Value::Int(number) => Some(number),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => Some(number as i64),
            _ => None,
        };
        let malformed = match (schema.form, node.value()) {
            (_, Value::Null)
            | (Form::Any, _)
            | (Form::Text | Form::IntOrString, Value::String(_))
            | (Form::Bool | Form::Schemas, Value::Bool(_))
            | (Form::Float, Value::Int(_) | Value::Float(_)) => return,
            (Form::Int64, _) if whole.is_some() => return,
            (Form::Int32 | Form::IntOrString, _) if let Some(number) = whole => {
                i32::try_from(number).is_err().then_some("the number does not fit into an int32")
            }
            (Form::Bytes, Value::String(text)) => from_base64(text).is_none().then_some("illegal base64 data"),
            (Form::Bytes, Value::List) if node.items().all(|one| matches!(one.value(), Value::Int(0..256))) => return,
            (Form::Quantity, _) => amount_at(node).is_err().then_some(
                "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
            ),
            (Form::Time, Value::String(text)) => (clearance_cel::has_format("datetime", text) != Some(true))
                .then_some("not a time in the form of RFC 3339"),
            (Form::Duration, Value::String(text)) => {
                clearance_cel::notation::duration::parse(text).is_none().then_some("invalid duration")
            }
            (Form::Struct(_), Value::Map) => return self.fields(schema, node, way, is_strict),
            (Form::Schemas, Value::Map) => {
                return self.fields(
                    Schema::named("apiextensions/v1.JSONSchemaProps", KubeVersion::NEWEST),
                    node,
                    way,
                    false,
                );
            }
            (Form::Schemas, Value::List) => return,
            (Form::List(_), Value::List) => {
                let items = node.items().enumerate();
                return items
                    .for_each(|(index, item)| self.value(schema.item(), item, &Way::Index(way, index), is_strict));
            }
            (Form::Map(_), Value::Map) => {
                for (key, value) in node.entries() {
                    self.value(schema.item(), value, &Way::Key(way, key.as_str().unwrap_or_default()), is_strict);
                }
                return;
            }
            (form, _) => return self.flaws.push(wrong_type(form, node, way)),
        };
        self.flaws
            .extend(malformed.map(|why| Flaw::new(FlawKind::WrongType, way.route(), format!("Invalid value: {why}"))));
    }

    fn fields(&mut self, schema: Schema, node: Node<'_>, way: &Way<'_>, is_strict: bool) {
        for (key, value) in node.entries() {
            let name = key.as_str().unwrap_or_default();
            let way = Way::Key(way, name);
            match schema.field(name) {
                Some(field) => {
                    self.value(schema.of(field), value, &way, is_strict);
                    if let Some(keys) = field.list_keys.filter(|_| value.items().nth(1).is_some()) {
                        self.repeated_items(keys, value, &way);
                    }
                }
                None if is_strict => self.flaws.push(self.unknown(schema, name, &way)),
                None => {}
            }
        }
    }

    fn unknown(&self, holder: Schema, name: &str, way: &Way<'_>) -> Flaw {
        let flaw = hints::unknown_field(self.root, self.object, way.route());
        let all = if let Form::Struct(own) = holder.form { own.fields() } else { &[] };
        let help = match all.iter().find(|field| field.name == name).map(|field| &field.minors) {
            Some(minors) if *minors.start() > holder.release.0 => {
                format!("it comes with Kubernetes 1.{}", minors.start())
            }
            Some(minors) => format!("remove it: Kubernetes 1.{} did", minors.end() + 1),
            None => return flaw,
        };
        flaw.help(help)
    }

    fn repeated_items(&mut self, keys: &str, list: Node<'_>, way: &Way<'_>) {
        let mut seen = HashSet::default();
        for (index, item) in list.items().enumerate() {
            let part = |key: &str| match if key.is_empty() { Some(item) } else { item.get(key) } {
                Some(value) => value.as_str().or(value.bare_scalar()).unwrap_or_default(),
                None if key == "protocol" => "TCP",
                None => "",
            };
            let mut parts = keys.split(',').map(part);
            if !seen.insert([parts.next(), parts.next(), parts.next()]) {
                let named: Vec<_> = keys.split(',').map(|key| format!("{key}={:?}", part(key))).collect();
                let reason = format!("duplicate entries for key [{}]", named.join(","));
                let flaw =
                    Flaw::new(FlawKind::OnlyWhenApplied(ApplySide::Server), way.route().to(Step::Index(index)), reason);
                self.flaws.push(flaw.help("keep only one of them"));
            }
        }
    }
}

fn wrong_type(form: &Form, node: Node<'_>, way: &Way<'_>) -> Flaw {
    let wanted = match form {
        Form::Bool => "boolean",
        Form::Int32 | Form::Int64 => "integer",
        Form::Float => "number",
        Form::IntOrString => "integer or string",
        Form::Bytes => "base64 string",
        Form::List(_) => "list",
        Form::Map(_) | Form::Struct(_) | Form::Schemas | Form::Any => "mapping",
        Form::Text | Form::Quantity | Form::Time | Form::Duration => "string",
    };
    let reason = format!("cannot unmarshal {} into a field of type {wanted}", type_name(node));
    let flaw = Flaw::new(FlawKind::WrongType, way.route(), reason);
    match (wanted, node.value()) {
        ("list", Value::Map) => flaw.help("start each item with `- `"),
        ("mapping", Value::List) => flaw.help("write `key: value` pairs, with no `- ` before them"),
        _ => hints::for_quotes(flaw, node, wanted),
    }
}
