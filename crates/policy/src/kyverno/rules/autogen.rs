//! The rules that Kyverno generates for the controllers of pods. It does so by rewriting their text.

use clearance_cel::value::json;
use serde_json::Value;

use crate::kyverno::scope::template_keys;

const CONTROLLERS: [&str; 7] =
    ["DaemonSet", "Deployment", "Job", "StatefulSet", "ReplicaSet", "ReplicationController", "CronJob"];

/// A rule for controllers. Its patterns and patches are still those for a pod, which lies under `template`.
pub(super) struct Generated {
    pub rule: Value,
    pub template: &'static [&'static str],
}

/// The `resources` of `match` or `exclude`, wherever they are.
fn descriptions<'r>(rule: &'r Value, block: &str) -> impl Iterator<Item = &'r Value> {
    let block = json::at(rule, &[block]);
    json::items(block, &["any"])
        .iter()
        .chain(json::items(block, &["all"]))
        .chain([block])
        .map(|filter| &filter["resources"])
}

fn names_pods(description: &Value) -> bool {
    json::items(description, &["kinds"])
        .iter()
        .filter_map(Value::as_str)
        .any(|kind| kind.split(['/', '.']).any(|part| part == "Pod"))
}

/// The controllers for which `policy` gets rules. One rule that cannot be rewritten stops them all.
pub(super) fn controllers(policy: &Value) -> Vec<&'static str> {
    let is_rewritable = |rule: &Value| {
        let mut mutations = json::items(rule, &["mutate", "foreach"]).iter().chain([&rule["mutate"]]);
        rule["generate"].is_null()
            && mutations.all(|mutation| mutation["patchesJson6902"].is_null())
            && descriptions(rule, "match").chain(descriptions(rule, "exclude")).all(|description| {
                ["name", "names", "selector", "annotations"].iter().all(|key| description[key].is_null())
                    && !(names_pods(description) && json::items(description, &["kinds"]).len() > 1)
            })
    };
    if !json::items(policy, &["spec", "rules"]).iter().all(is_rewritable) {
        return Vec::new();
    }
    let chosen = json::at(policy, &["metadata", "annotations", "pod-policies.kyverno.io/autogen-controllers"]).as_str();
    let is_chosen =
        |kind: &&str| chosen.is_none_or(|chosen| chosen == "all" || chosen.split(',').any(|name| name == *kind));
    CONTROLLERS.into_iter().filter(is_chosen).collect()
}

pub(super) fn generate(rule: &Value, controllers: &[&str]) -> Vec<Generated> {
    let excludes_kinds =
        descriptions(rule, "exclude").any(|description| !json::items(description, &["kinds"]).is_empty());
    if !descriptions(rule, "match").any(names_pods) || excludes_kinds && !descriptions(rule, "exclude").any(names_pods)
    {
        return Vec::new();
    }
    let (cron_jobs, others): (Vec<&str>, Vec<&str>) = controllers.iter().partition(|kind| **kind == "CronJob");
    let generated = [("autogen", others), ("autogen-cronjob", cron_jobs)].into_iter().filter_map(|(prefix, kinds)| {
        let template = template_keys(kinds.first()?)?;
        let roots: &[&str] = if rule["validate"]["cel"].is_null() {
            &["request.object", "request.oldObject"]
        } else {
            &["object", "oldObject"]
        };
        let mut rule = json::rewrite_text(rule, &|text| moved(text, roots, &["spec", "metadata"], template));
        rule["name"] = format!("{prefix}-{}", json::text(&rule, &["name"])).chars().take(63).collect::<String>().into();
        for block in ["match", "exclude"] {
            rule.get_mut(block).into_iter().for_each(|block| retarget(block, &kinds));
        }
        Some(Generated { rule, template })
    });
    generated.collect()
}

/// `text` with `template` put between each of `roots` and each of `fields`.
pub(crate) fn moved(text: &str, roots: &[&str], fields: &[&str], template: &[&str]) -> String {
    if !text.contains("bject.") {
        return text.into();
    }
    let (pairs, template) = (itertools::iproduct!(roots, fields), template.join("."));
    pairs.fold(text.into(), |text, (root, field)| {
        text.replace(&format!("{root}.{field}"), &format!("{root}.{template}.{field}"))
    })
}

fn retarget(block: &mut Value, kinds: &[&str]) {
    match block {
        Value::Object(_) if names_pods(block) || block.get("kinds").is_some() && kinds == ["CronJob"] => {
            block["kinds"] = kinds.into()
        }
        Value::Object(map) => map.values_mut().for_each(|inner| retarget(inner, kinds)),
        Value::Array(filters) => filters.iter_mut().for_each(|filter| retarget(filter, kinds)),
        _ => {}
    }
}
