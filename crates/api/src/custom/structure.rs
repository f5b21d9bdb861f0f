//! What the API server asks of the schema in a CustomResourceDefinition.

use clearance_cel::{Expected, strings::regexes};
use clearance_manifest::Node;
use clearance_model::fields::{Fields, Held};
use foldhash::HashSet;

use super::{
    prune,
    schema::{CustomSchema, compile},
    values,
};
use crate::{field::Field, way::Way};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 7] =
    ["id", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies", "uniqueItems"];
/// What may not stand inside `allOf`, `anyOf`, `oneOf` or `not`.
const STRUCTURAL: [&str; 6] = ["type", "additionalProperties", "default", "title", "description", "nullable"];

pub(crate) fn validate(root: &Field<'_, '_>, has_status: bool) {
    root.at("type").one_of(&["object"]);
    root.at("nullable").forbidden_if(true, "nullable cannot be true at the root");
    root.at("additionalProperties").forbidden_if(true, "must not be used at the root");
    for key in
        ["allOf", "anyOf", "oneOf", "not", "enum", "default", "minProperties", "maxProperties", "x-kubernetes-map-type"]
    {
        root.at(key)
            .forbidden_if(has_status, "not allowed at the root of the schema if the status subresource is enabled");
    }
    for (name, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        root.entry("properties", name).at("type").one_of(&[kind]);
    }
    for (_, own) in root
        .entry("properties", "metadata")
        .entries("properties")
        .filter(|(name, _)| !matches!(*name, "name" | "generateName"))
    {
        own.forbidden(
            "must not specify anything other than name and generateName, but metadata is implicitly specified",
        );
    }
    schema(root, true, &mut HashSet::default());
}

fn is_mapping(field: &Field<'_, '_>) -> bool {
    field.node.is_some_and(|node| node.held() == Held::Map)
}

/// `has_old` is whether an update can find the old value of this one. `sound` are the patterns and rules seen so far.
fn schema<'t>(own: &Field<'_, 't>, has_old: bool, sound: &mut HashSet<&'t str>) {
    let is = |key| own.at(key).is_true();
    let kind = own.at("type");
    kind.required_if(
        !is("x-kubernetes-int-or-string") && !is("x-kubernetes-preserve-unknown-fields"),
        "must not be empty for specified fields and items",
    );
    if !kind.text().is_empty() {
        kind.one_of(&TYPES);
    }
    for (key, _) in own.node.into_iter().flat_map(Node::fields) {
        let field = own.at(key);
        match key {
            "description" | "type" => {}
            "pattern" if sound.insert(field.text()) => {
                _ = field.invalid_if(!regexes::is_valid(field.text()), "must be a valid regular expression")
            }
            "properties" => own.entries(key).for_each(|(_, inner)| schema(&inner, has_old, sound)),
            "items" if is_mapping(&field) => {
                schema(&field, has_old && own.at("x-kubernetes-list-type").text() == "map", sound)
            }
            "additionalProperties" if !field.is_true() => {
                field.forbidden_if(
                    own.at("properties").count() > 0,
                    "additionalProperties and properties are mutual exclusive",
                );
                Some(&field)
                    .filter(|field| is_mapping(field))
                    .into_iter()
                    .for_each(|field| schema(field, has_old, sound));
            }
            "allOf" | "anyOf" | "oneOf" => own.each(key, |inner| {
                nested(inner, is("x-kubernetes-int-or-string") || own.has("anyOf") && !kind.is_set())
            }),
            "not" => nested(&field, false),
            "default" => default(own, &field),
            "x-kubernetes-preserve-unknown-fields" => {
                _ = field.invalid_if(field.is_set() && !field.is_true(), "must be true or undefined")
            }
            "x-kubernetes-map-type" => {
                _ = field.one_of(&["atomic", "granular"]).invalid_if(kind.text() != "object", "needs `type: object`")
            }
            "x-kubernetes-embedded-resource" if field.is_true() => {
                field.invalid_if(kind.text() != "object", "needs `type: object`");
                own.at("properties").required_if(
                    !is("x-kubernetes-preserve-unknown-fields"),
                    "must not be empty for an embedded resource",
                );
            }
            "x-kubernetes-list-type" => list_type(own, &field),
            "x-kubernetes-list-map-keys" => {
                _ = field.forbidden_if(
                    own.at("x-kubernetes-list-type").text() != "map",
                    "needs `x-kubernetes-list-type: map`",
                )
            }
            "x-kubernetes-validations" => own.each(key, |one| rule(own, one, has_old, sound)),
            _ if UNSUPPORTED.contains(&key) => {
                _ = field.forbidden_if(
                    field.is_true() || field.count() > 0 || !field.text().is_empty(),
                    &format!("{key} is not supported"),
                )
            }
            _ => {}
        }
    }
    if kind.text() == "array" && !is_mapping(&own.at("items")) {
        own.at("items").missing("must be specified, as a schema and not an array");
    }
}

/// A schema that only validates values.
fn nested(own: &Field<'_, '_>, may_have_type: bool) {
    for (key, _) in own.node.into_iter().flat_map(Node::fields) {
        match key {
            "type" if may_have_type && own.count() == 1 => {}
            "properties" => own.entries(key).for_each(|(_, inner)| nested(&inner, false)),
            "items" | "not" => nested(&own.at(key), false),
            "allOf" | "anyOf" | "oneOf" => own.each(key, |inner| nested(inner, may_have_type)),
            _ => {
                _ = own.at(key).forbidden_if(
                    STRUCTURAL.contains(&key) || key.starts_with("x-kubernetes-"),
                    "must be undefined to be structural",
                )
            }
        }
    }
}

fn default(own: &Field<'_, '_>, field: &Field<'_, '_>) {
    let Some((written, node)) = own.node.zip(field.node) else { return };
    let (schema, mut unknown) = (CustomSchema::read(written, false), Vec::new());
    let Some(value) = &schema.default else { return };
    prune::complete(&schema, &mut value.clone(), &Way::Root, &mut unknown);
    field.invalid_if(!unknown.is_empty(), "must not have unknown fields");
    if let Some(flaw) = values::flaws(&schema, value, None, node, false).into_iter().find(|flaw| flaw.is_certain()) {
        field.flaw(crate::FlawKind::Invalid, flaw.to_string());
    }
}

fn list_type(own: &Field<'_, '_>, field: &Field<'_, '_>) {
    field.one_of(&["atomic", "set", "map"]).invalid_if(own.at("type").text() != "array", "needs `type: array`");
    let (item, kind) = (own.at("items"), own.at("items.type"));
    item.at("nullable")
        .invalid_if(field.text() != "atomic" && item.at("nullable").is_true(), "cannot be nullable in a set or a map");
    match field.text() {
        "set" => {
            _ = kind.invalid_if(
                kind.text() == "object" && item.at("x-kubernetes-map-type").text() != "atomic",
                "must be atomic as item of a set",
            )
        }
        "map" => {
            kind.invalid_if(kind.text() != "object", "must be object if parent array's x-kubernetes-list-type is map");
            own.at("x-kubernetes-list-map-keys")
                .required_if(true, "must not be empty if x-kubernetes-list-type is map");
            let mut seen = HashSet::default();
            for key in own.items("x-kubernetes-list-map-keys") {
                let property = item.entry("properties", key.unique(&mut seen, key.text()).text());
                let is_scalar = property.node.is_some() && !matches!(property.at("type").text(), "array" | "object");
                let is_there = property.at("default").node.is_some()
                    || item.items("required").any(|name| name.text() == key.text());
                key.invalid_if(!is_scalar, "must name a scalar property of the items");
                key.invalid_if(
                    is_scalar && (!is_there || property.at("nullable").is_true()),
                    "it must have a default or be a required property",
                );
            }
        }
        _ => {}
    }
}

/// A field that `source` reads of `self`, and that the object's schema lacks.
fn undefined_field<'s>(own: &Field<'_, '_>, source: &'s str) -> Option<&'s str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_closed = own.at("type").text() == "object"
        && !own.has("additionalProperties")
        && !own.has("x-kubernetes-preserve-unknown-fields");
    let starts = source
        .match_indices("self.")
        .filter(|(at, _)| is_closed && !source[..*at].ends_with(|c| is_word(c) || "'\".".contains(c)));
    let rests = starts.map(|(at, word)| &source[at + word.len()..]);
    let mut fields = rests.map(|rest| rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len())));
    let is_known = |name: &str| {
        name.contains("__")
            || ["", "apiVersion", "kind", "metadata"].contains(&name)
            || own.entry("properties", name).node.is_some()
    };
    fields.find(|(name, after)| !after.starts_with('(') && !is_known(name)).map(|(name, _)| name)
}

fn rule<'t>(own: &Field<'_, 't>, rule: &Field<'_, 't>, has_old: bool, sound: &mut HashSet<&'t str>) {
    let (source, message) = (rule.at("rule"), rule.at("message"));
    let has_break = |text: &str| text.trim().contains(['\n', '\r']);
    message.invalid_if(has_break(message.text()), "must not contain line breaks");
    message.required_if(has_break(source.text()), "message must be specified if rule contains line breaks");
    rule.at("reason").one_of(&[
        "FieldValueDuplicate",
        "FieldValueForbidden",
        "FieldValueInvalid",
        "FieldValueRequired",
    ]);
    let compares = source.text().contains("oldSelf");
    source.invalid_if(compares && !has_old, "oldSelf cannot be used on the uncorrelatable portion of the schema");
    rule.at("optionalOldSelf").forbidden_if(!compares, "may not be set if oldSelf is not used in rule");
    if source.text().trim().is_empty() {
        source.missing("rule is not specified");
    } else if let Some(name) = undefined_field(own, source.text()) {
        source.invalid(&format!("compilation failed: undefined field '{name}'"));
    } else if sound.insert(source.text())
        && let Err(why) = compile(source.text(), Expected::Bool)
    {
        source.invalid(&why);
    }
}
