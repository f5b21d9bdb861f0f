//! LimitRange.

use clearance_cluster::Cluster;
use clearance_model::{
    amount::Amount,
    json_edit::{each_mut, entry, fill},
    names,
    resources::{is_extended, is_huge_pages},
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::{KindRules, resource_quota};
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules { defaults, validate, ..KindRules::USUAL };

/// From the least to the greatest, with the server's word for each.
const BOUNDS: [(&str, &str); 4] =
    [("min", "min"), ("defaultRequest", "default request"), ("default", "default limit"), ("max", "max")];

fn defaults(_: &Cluster, range: &mut Value) {
    for limit in each_mut(entry(range, "spec"), "limits").filter(|limit| limit["type"] == "Container") {
        for (list, source) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            if let Some(amounts) = limit.get(source).cloned() {
                fill(limit, json!({list: {}}));
                fill(entry(limit, list), amounts);
            }
        }
    }
}

fn validate(range: &Field<'_, '_>) {
    let mut seen = HashSet::default();
    for limit in range.items("spec.limits") {
        let field = limit.at("type");
        let kind = field.required().is(names::qualified).unique(&mut seen, field.text()).text();
        if !kind.contains('/') {
            field.one_of(&["Container", "PersistentVolumeClaim", "Pod"]);
        }
        for key in ["default", "defaultRequest"] {
            limit.at(key).forbidden_if(kind == "Pod", "may not be specified when `type` is 'Pod'");
        }
        if kind == "PersistentVolumeClaim" && !["min", "max"].iter().any(|key| limit.entry(key, "storage").is_set()) {
            limit.missing("either minimum or maximum storage value is required, but neither was provided");
        }
        let form = if matches!(kind, "Pod" | "Container") {
            common::container_resource
        } else {
            resource_quota::resource_name
        };
        let mut resources = HashSet::default();
        for (name, value) in ["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"]
            .into_iter()
            .flat_map(|key| limit.entries(key))
        {
            form(name).inspect(|why| value.invalid_value(name, why));
            if resources.insert(name) {
                order(&limit, name, kind == "Container");
            }
        }
    }
}

fn order(limit: &Field<'_, '_>, name: &str, has_defaults: bool) {
    let amount = |key| limit.entry(key, name).amount().map(Amount::in_thousandths);
    let given: Vec<_> = BOUNDS.into_iter().filter_map(|(key, word)| Some((key, word, amount(key)?))).collect();
    for pair in given.windows(2) {
        if let [(key, word, lower), (_, next, upper)] = pair {
            limit.entry(key, name).invalid_if(
                lower.nanos() > upper.nanos(),
                &format!("{word} value {lower} is greater than {next} value {upper}"),
            );
        }
    }
    let size = |key| amount(key).map(|amount| amount.nanos() as f64);
    if let Some(ratio) = size("maxLimitRequestRatio").map(|nanos| nanos / 1e9) {
        let is_too_wide = size("max").zip(size("min")).is_some_and(|(most, least)| ratio > most / least);
        limit
            .entry("maxLimitRequestRatio", name)
            .invalid_if(ratio < 1.0, "ratio is less than 1")
            .invalid_if(is_too_wide, "ratio is greater than max/min");
    }
    let differs = size("default")
        .or(size("max").filter(|_| has_defaults))
        .zip(size("defaultRequest"))
        .is_some_and(|(one, other)| one != other);
    limit.entry("defaultRequest", name).invalid_if(
        differs && (is_extended(name) || is_huge_pages(name)),
        "default value must equal to defaultRequest value",
    );
}
