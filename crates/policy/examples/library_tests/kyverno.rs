//! A `kyverno-test.yaml`, as `kyverno test` runs it. To admission, `pass` and `skip` are the same answer.

use std::path::Path;

use clearance_model::{api_resource::usual_plural, user::User};
use clearance_policy::{Engine, Outcome, Pass, PolicyRequest, PolicyVerdict};
use serde_json::{Value, json};

use crate::{
    Answer, Tally,
    files::{Given, beside, compile, creation, items, objects, text},
};

struct Test<'t> {
    file: &'t Path,
    policies: Vec<Value>,
    variables: Value,
    user: User,
    given: Given,
}

pub fn run(file: &Path, tally: &mut Tally) {
    let document = &objects(file)[0];
    let first = |key| beside(file, &document[key]).pop().unwrap_or_default();
    let (variables, who, resources) = (first("variables"), first("userinfo"), beside(file, &document["resources"]));
    let mut facts = [items(&first("context")["spec"]["resources"]), items(&variables["namespaces"])].concat();
    let bare = resources.iter().map(|resource| json!({"name": namespace_of(resource)}));
    facts.extend(
        items(&variables["namespaceSelector"])
            .iter()
            .cloned()
            .chain(bare)
            .map(|metadata| json!({"kind": "Namespace", "metadata": metadata})),
    );
    let groups = items(&who["userInfo"]["groups"]).iter().map(|group| text(group).into()).collect();
    let test = Test {
        file,
        policies: [beside(file, &document["policies"]), beside(file, &document["exceptions"])].concat(),
        variables,
        user: User { name: text(&who["userInfo"]["username"]).into(), groups },
        given: Given { objects: facts, roles: who, ..Given::default() },
    };
    for result in items(&document["results"]).iter().filter(|result| !test.is_generation(result)) {
        for name in items(&result["resources"]).iter().map(text) {
            let is_named = |one: &&Value| {
                let own = text(&one["metadata"]["name"]);
                text(&result["kind"]).ends_with(text(&one["kind"]))
                    && (name == own || name == format!("{}/{own}", namespace_of(one)))
            };
            for resource in resources.iter().filter(is_named) {
                tally.count(
                    &format!("{} {} {name}", file.display(), text(&result["rule"])),
                    test.answer(result, resource),
                );
            }
        }
    }
}

fn namespace_of(resource: &Value) -> &str {
    resource["metadata"]["namespace"].as_str().unwrap_or("default")
}

fn in_namespace(resource: &Value) -> Value {
    let mut placed = resource.clone();
    placed["metadata"]["namespace"] = namespace_of(resource).into();
    placed
}

fn merge(object: &mut Value, patch: &Value) {
    match patch {
        Value::Object(fields) => fields.iter().for_each(|(key, inner)| merge(&mut object[key], inner)),
        leaf => *object = leaf.clone(),
    }
}

/// `value` without what is empty, which `kyverno test` does not compare.
fn tidy(value: &Value) -> Option<Value> {
    match value {
        Value::Object(map) => Some(map.iter().filter_map(|(key, item)| Some((key.clone(), tidy(item)?))).collect())
            .filter(|map| *map != json!({})),
        Value::Array(items) => Some(items.iter().filter_map(tidy).collect()).filter(|list| *list != json!([])),
        other => (!other.is_null()).then(|| other.clone()),
    }
}

/// Makes each context entry that `values` stands in for a plain variable.
fn stand_in(holder: &mut Value, values: &Value) {
    match holder {
        Value::Object(map) if map.contains_key("match") || map.contains_key("list") => {
            let mut context = items(map.get("context").unwrap_or(&Value::Null)).to_vec();
            context.retain(|entry| values[text(&entry["name"])].is_null());
            let given = values.as_object().into_iter().flatten().filter(|(name, _)| *name != "request");
            context.splice(..0, given.map(|(name, value)| json!({"name": name, "variable": {"value": value}})));
            map.values_mut().for_each(|inner| stand_in(inner, values));
            map.insert("context".into(), context.into());
        }
        Value::Object(map) => map.values_mut().for_each(|inner| stand_in(inner, values)),
        Value::Array(items) => items.iter_mut().for_each(|inner| stand_in(inner, values)),
        _ => {}
    }
}

impl Test<'_> {
    fn is_generation(&self, result: &Value) -> bool {
        let policies =
            self.policies.iter().filter(|policy| text(&result["policy"]).ends_with(text(&policy["metadata"]["name"])));
        policies.into_iter().any(|policy| {
            policy["kind"] == "GeneratingPolicy"
                || items(&policy["spec"]["rules"])
                    .iter()
                    .any(|rule| rule["name"] == result["rule"] && !rule["generate"].is_null())
        })
    }

    /// The values that the test gives in place of look-ups, as a tree.
    fn values(&self, result: &Value, resource: &Value) -> Value {
        let own = items(&self.variables["policies"]).iter().filter(|policy| policy["name"] == result["policy"]);
        let holders = own.flat_map(|policy| {
            let for_resource =
                items(&policy["resources"]).iter().filter(|one| one["name"] == resource["metadata"]["name"]);
            items(&policy["rules"]).iter().filter(|rule| rule["name"] == result["rule"]).chain(for_resource)
        });
        let mut tree = json!({});
        for (path, value) in [&self.variables["globalValues"]]
            .into_iter()
            .chain(holders.map(|holder| &holder["values"]))
            .filter_map(Value::as_object)
            .flatten()
        {
            *path.split('.').fold(&mut tree, |inner, key| &mut inner[key]) = value.clone();
        }
        tree
    }

    fn answer(&self, result: &Value, resource: &Value) -> Answer {
        let (values, mut policies) = (self.values(result, resource), self.policies.clone());
        policies
            .iter_mut()
            .filter_map(|policy| policy.pointer_mut("/spec/rules"))
            .for_each(|rules| stand_in(rules, &values));
        let policies = compile(&policies);
        if let Some(invalid) = policies.invalid.first() {
            return Answer::Wrong(format!("{}: {}", invalid.place.route, invalid.message));
        }
        let (mut object, plural) = (in_namespace(resource), usual_plural(text(&resource["kind"])));
        if values["request"]["object"].is_object() {
            merge(&mut object, &values["request"]["object"]);
        }
        let operation = values["request"]["operation"].as_str().unwrap_or("CREATE");
        let old_object = if operation == "CREATE" { &Value::Null } else { &object };
        let request = PolicyRequest { operation, user: Some(&self.user), old_object, ..creation(&object, &plural) };
        let mutated = policies.mutate(Engine::Kyverno, Pass::First, request, &self.given);
        let patched = mutated.mutations.last().map_or(&object, |last| &last.object);
        let verdicts = [
            mutated.verdicts.clone(),
            policies.validate(
                Engine::Kyverno,
                PolicyRequest { object: patched, ..request },
                &self.given,
                &Default::default(),
            ),
        ]
        .concat();
        // Some tests misspell the name of their policy's only rule.
        let has_one_rule = self.policies.iter().map(|policy| items(&policy["spec"]["rules"]).len()).sum::<usize>() == 1;
        let is_own = |verdict: &&PolicyVerdict| {
            let rule = verdict.part.trim_start_matches("autogen-").trim_start_matches("cronjob-");
            text(&result["policy"]).ends_with(&*verdict.policy)
                && (verdict.part.is_empty() || has_one_rule || [rule, &verdict.part].contains(&text(&result["rule"])))
        };
        let expected_patch = beside(self.file, &result["patchedResources"]);
        let is_same =
            |one: &&Value| one["metadata"]["name"] == object["metadata"]["name"] && one["kind"] == object["kind"];
        let is_as_expected = expected_patch
            .iter()
            .find(is_same)
            .or(expected_patch.first().filter(|_| result["result"] == "fail"))
            .map(|expected| tidy(&in_namespace(expected)) == tidy(patched));
        match (verdicts.iter().find(is_own), text(&result["result"]), is_as_expected) {
            (Some(verdict), ..) if verdict.outcome == Outcome::Unknown => Answer::Unknown(verdict.message.clone()),
            (Some(verdict), "fail", _) if verdict.outcome == Outcome::Fail => Answer::Right,
            (Some(verdict), "error", _) if verdict.outcome == Outcome::Error => Answer::Right,
            (None, "pass" | "skip", None | Some(true)) | (None, "fail", Some(false)) => Answer::Right,
            (None, _, Some(false)) => Answer::Wrong(format!("patched to {patched}")),
            (verdict, expected, _) => {
                Answer::Wrong(format!("expected {expected}, got {:?}", verdict.map(|one| (one.outcome, &one.message))))
            }
        }
    }
}
