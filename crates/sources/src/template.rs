//! OpenShift Templates, processed as by `oc process`.

use std::{collections::BTreeMap, convert::Infallible, sync::LazyLock};

use clearance_model::{
    json::{entries, given, given_namespace, items, text},
    overlay_scope::STAND_IN,
    pattern::pattern,
    unjudged::Gap,
    wording::ticked,
};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::json::{map_strings, overlay, scalar};

/// The Template's objects, and what is missing for them to be the real ones.
pub fn process(template: &Value, arguments: &BTreeMap<String, String>) -> (Vec<Value>, Option<Gap>) {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\$\{\{(\w+)\}\}$"));
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\}"));
    let (mut values, mut missing) = (BTreeMap::new(), Vec::new());
    for parameter in items(&template["parameters"]) {
        let name = text(&parameter["name"]);
        let mut value = arguments.get(name).cloned().unwrap_or_else(|| scalar(&parameter["value"]));
        let is_generated = given(&parameter["generate"]).is_some();
        if value.is_empty() && (is_generated || parameter["required"] == true) {
            missing.extend((!is_generated).then_some(name));
            value = STAND_IN.into();
        }
        values.insert(name, value);
    }
    let mut substitute = |written: &str| {
        let typed = WHOLE.captures(written).and_then(|found| values.get(&found[1]));
        let part = |found: &Captures<'_>| values.get(&found[1]).map_or(found[0].to_owned(), String::clone);
        Ok::<_, Infallible>(match typed {
            Some(value) => serde_json::from_str(value).unwrap_or_else(|_| value.as_str().into()),
            None if written.contains("${") => PART.replace_all(written, part).into(),
            None => written.into(),
        })
    };
    let objects = items(&template["objects"]).iter().flat_map(|object| {
        let mut object = object.clone();
        // A Template is for any project, so a namespace stays only if a parameter gives it.
        if given_namespace(&object).is_some_and(|name| !name.contains("${")) {
            object["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("namespace"));
        }
        // A label of the Template wins over the object's own.
        entries(&template["labels"])
            .for_each(|(key, value)| overlay(&mut object, &json!({"metadata": {"labels": {key: value}}})));
        map_strings(&object, &mut substitute)
    });
    let gap = (!missing.is_empty()).then(|| Gap {
        is_partial: true,
        reason: format!("it has no value for the required parameters {}", ticked(missing)),
        cure: "give each with `--param NAME=VALUE`".into(),
    });
    (objects.collect(), gap)
}
