//! A structural schema, without its descriptions.

use std::{collections::BTreeMap, sync::OnceLock};

use clearance_cel::{CelProgram, Dialect, Environment, Expected};
use clearance_manifest::Node;
use clearance_model::{
    Text,
    fields::{Fields, Held},
    json::items,
    route::{Origin, Place, Route, Step},
    version::KubeVersion,
};
use serde::Deserialize;
use serde_json::Value;

use crate::hints::Layout;

const LIMITS: [&str; 9] = [
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

#[derive(Default)]
pub(super) struct CustomSchema {
    pub r#type: Text,
    pub format: Text,
    pub pattern: Text,
    pub nullable: bool,
    pub default: Option<Value>,
    pub choices: Vec<Value>,
    /// By their keywords. An exclusive bound has `exclusiveMinimum` or `exclusiveMaximum` as its own.
    pub limits: Vec<(&'static str, f64)>,
    pub required: Vec<Text>,
    pub properties: BTreeMap<Text, CustomSchema>,
    /// Of a list's items, or of the values of a map.
    pub inner: Option<Box<CustomSchema>>,
    /// `allOf`, `anyOf`, `oneOf` and `not`.
    pub junctors: Vec<(&'static str, Vec<CustomSchema>)>,
    pub keeps_unknown: bool,
    /// It has `apiVersion`, `kind` and `metadata`.
    pub is_resource: bool,
    pub is_int_or_string: bool,
    pub list_type: Text,
    pub list_keys: Vec<Text>,
    pub rules: Vec<SchemaRule>,
    /// Whether it, or anything inside it, has a rule.
    pub has_rules: bool,
}

/// An entry of `x-kubernetes-validations`.
pub(super) struct SchemaRule {
    pub source: String,
    pub message: String,
    pub message_expression: String,
    pub field_path: Text,
    pub has_optional_old: bool,
    programs: OnceLock<[Result<CelProgram, String>; 2]>,
}

pub(super) fn compile(source: &str, expected: Expected) -> Result<CelProgram, String> {
    let environment =
        Environment { dialect: Dialect::Schema(KubeVersion::NEWEST), has_params: false, variables: Vec::new() };
    environment.compile(source, &Place { origin: Origin::default(), route: Route::default() }, expected)
}

impl SchemaRule {
    /// The rule, and the expression of its message.
    pub fn programs(&self) -> &[Result<CelProgram, String>; 2] {
        self.programs.get_or_init(|| {
            [compile(&self.source, Expected::Bool), compile(&self.message_expression, Expected::Anything)]
        })
    }
}

impl CustomSchema {
    /// `keeps_all` is for a definition that prunes nothing.
    pub fn read(node: Node<'_>, keeps_all: bool) -> Self {
        let is = |node: Node<'_>, key: &str| node.get(key).is_some_and(|flag| flag.held() == Held::Bool(true));
        let texts = |list: Node<'_>| list.items().filter_map(Node::as_str).map(Text::from).collect();
        let read = |inner| Self::read(inner, keeps_all);
        let rule = |rule: Node<'_>| SchemaRule {
            source: rule.text("rule").into(),
            message: rule.text("message").trim().into(),
            message_expression: rule.text("messageExpression").into(),
            field_path: rule.text("fieldPath").into(),
            has_optional_old: is(rule, "optionalOldSelf"),
            programs: OnceLock::new(),
        };
        let mut schema = Self { keeps_unknown: keeps_all, ..Self::default() };
        for (key, value) in node.fields().filter(|(_, value)| !value.is_null()) {
            let (text, is_true) = (|| Text::from(value.as_str().unwrap_or_default()), value.held() == Held::Bool(true));
            match key {
                "description" => {}
                "type" => schema.r#type = text(),
                "format" => schema.format = text(),
                "pattern" => schema.pattern = text(),
                "nullable" => schema.nullable = is_true,
                "default" => schema.default = Some(value.to_json()),
                "enum" => schema.choices = value.items().map(Node::to_json).collect(),
                "required" => schema.required = texts(value),
                "properties" => {
                    schema.properties = value.fields().map(|(name, own)| (name.into(), read(own))).collect()
                }
                "additionalProperties" | "x-kubernetes-preserve-unknown-fields" if is_true => {
                    schema.keeps_unknown = true
                }
                "additionalProperties" if node.get("items").is_some() => {}
                "items" | "additionalProperties" if value.held() == Held::Map => {
                    schema.inner = Some(read(value).into())
                }
                "not" => schema.junctors.push(("not", vec![read(value)])),
                "x-kubernetes-embedded-resource" => schema.is_resource = is_true,
                "x-kubernetes-int-or-string" => schema.is_int_or_string = is_true,
                "x-kubernetes-list-type" => schema.list_type = text(),
                "x-kubernetes-list-map-keys" => schema.list_keys = texts(value),
                "x-kubernetes-validations" => schema.rules = value.items().map(rule).collect(),
                _ if let Some(key) = ["allOf", "anyOf", "oneOf"].into_iter().find(|own| *own == key) => {
                    schema.junctors.extend(value.items().next().map(|_| (key, value.items().map(read).collect())));
                }
                _ if let Some(key) = LIMITS.into_iter().find(|own| *own == key) => {
                    let mut flags = ["exclusiveMinimum", "exclusiveMaximum"].into_iter();
                    let exclusive = flags.find(|flag| flag[9..].eq_ignore_ascii_case(key) && is(node, flag));
                    schema.limits.extend(f64::deserialize(value).map(|limit| (exclusive.unwrap_or(key), limit)));
                }
                _ => {}
            }
        }
        schema.has_rules = !schema.rules.is_empty()
            || schema.properties.values().chain(schema.inner.as_deref()).any(|own| own.has_rules);
        schema
    }

    /// Of the value at `key` in a mapping.
    pub fn at(&self, key: &str) -> Option<&Self> {
        self.properties.get(key).or(self.inner.as_deref().filter(|_| self.r#type != "array"))
    }

    /// What tells an item of a set or a map from the others.
    pub fn identity(&self, item: &Value) -> Option<String> {
        match self.list_type.as_str() {
            "set" => Some(item.to_string()),
            "map" => Some(
                Value::Object(self.list_keys.iter().map(|key| (key.to_string(), item[key.as_str()].clone())).collect())
                    .to_string(),
            ),
            _ => None,
        }
    }

    /// For each item of `new`, the one of `old` that it replaces. Only a list that is a map tells.
    pub fn counterparts<'v>(&self, new: &[Value], old: Option<&'v Value>) -> Vec<Option<&'v Value>> {
        let old = old.filter(|_| self.list_type == "map").map_or(&[][..], items);
        let known: foldhash::HashMap<_, _> = old.iter().map(|item| (self.identity(item), item)).collect();
        new.iter().map(|item| if known.is_empty() { None } else { known.get(&self.identity(item)).copied() }).collect()
    }
}

impl<'s> Layout<'s> for &'s CustomSchema {
    fn names(self) -> Vec<&'s str> {
        self.properties.keys().map(Text::as_str).collect()
    }

    fn step(self, step: &Step) -> Option<Self> {
        if let Step::Key(key) = step { self.at(key) } else { self.inner.as_deref() }
    }

    fn mapping(self, name: &str) -> Option<Self> {
        self.at(name).and_then(|own| if own.r#type == "array" { own.inner.as_deref() } else { Some(own) })
    }
}
