//! A `suite.yaml`, as `gator verify` runs it.

use std::path::Path;

use clearance_model::{api_resource::usual_plural, user::User};
use clearance_policy::{Engine, Outcome, PolicyRequest, PolicySet, PolicyVerdict};
use serde_json::Value;

use crate::{
    Answer, Tally,
    files::{Given, beside, compile, creation, items, objects, text},
};

/// A template that has both CEL and Rego is run once with each.
pub fn run(file: &Path, tally: &mut Tally) {
    for test in objects(file).iter().flat_map(|suite| items(&suite["tests"])) {
        let written = [beside(file, &test["template"]), beside(file, &test["constraint"])].concat();
        let mut rego_only = written.clone();
        if let Some(Value::Array(code)) = rego_only[0].pointer_mut("/spec/targets/0/code") {
            code.retain(|entry| entry["engine"] == "Rego");
        }
        let variants = if rego_only == written { vec![written] } else { vec![written, rego_only] };
        for (variant, policies) in variants.iter().map(|documents| compile(documents)).enumerate() {
            for case in items(&test["cases"]) {
                tally.count(&format!("{} {} #{variant}", file.display(), case["name"]), answer(file, case, &policies));
            }
        }
    }
}

fn answer(file: &Path, case: &Value, policies: &PolicySet) -> Answer {
    if let Some(invalid) = policies.invalid.first() {
        return Answer::Wrong(invalid.message.clone());
    }
    let document = &beside(file, &case["object"])[0];
    let given = Given { objects: beside(file, &case["inventory"]), ..Given::default() };
    let review = &document["request"];
    let object = if review.is_null() { document } else { &review["object"] };
    let groups = items(&review["userInfo"]["groups"]).iter().map(|group| text(group).into()).collect();
    let (user, resource) =
        (User { name: text(&review["userInfo"]["username"]).into(), groups }, usual_plural(text(&object["kind"])));
    let operation = review["operation"].as_str().unwrap_or("CREATE");
    let request =
        PolicyRequest { operation, user: Some(&user), old_object: &review["oldObject"], ..creation(object, &resource) };
    let verdicts = policies.validate(Engine::Gatekeeper, request, &given, &Default::default());
    match verdicts.iter().find(|verdict| verdict.outcome == Outcome::Unknown) {
        Some(unknown) => Answer::Unknown(unknown.message.clone()),
        None if items(&case["assertions"]).iter().all(|assertion| holds(assertion, &verdicts)) => Answer::Right,
        None => Answer::Wrong(format!(
            "{:?} against {}",
            verdicts.iter().map(|one| &one.message).collect::<Vec<_>>(),
            case["assertions"]
        )),
    }
}

fn holds(assertion: &Value, verdicts: &[PolicyVerdict]) -> bool {
    let Ok(message) = regex::Regex::new(text(&assertion["message"])) else { return false };
    let count = verdicts.iter().filter(|verdict| message.is_match(&verdict.message)).count();
    match &assertion["violations"] {
        Value::Number(expected) => expected.as_u64() == Some(count as u64),
        expected => (count == 0) == (expected == "no" || *expected == false),
    }
}
