//! Rego against `opa`, where our library would differ from it.

use std::{collections::BTreeSet, fs, process::Command};

use clearance_testkit::{Dice, Run, assert_balanced, conda_program, seed, test};
use serde_json::json;

use crate::pods::{explained, random_pod};

#[test]
fn the_same_rules_hold() {
    let (code, parameters) = (include_str!("rules.rego"), json!({"one": 1, "map": {"key": "value"}}));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("own.rego"), code).unwrap();
    fs::write(folder.path().join("input.json"), json!({"parameters": parameters}).to_string()).unwrap();
    let mut opa = Command::new(conda_program("opa", "1.17.0", "opa"));
    opa.args("eval --v0-compatible --format=raw -d own.rego -i input.json data.own.holds".split(' '));
    let theirs = Run::from(opa.current_dir(folder.path()).output().unwrap()).json();
    let theirs: BTreeSet<_> = theirs.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect();

    let named = |api_version: &str, kind: &str, spec| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "own"}, "spec": spec});
    let template = json!({"crd": {"spec": {"names": {"kind": "Own"}}}, "targets": [{"rego": code}]});
    let facts = [
        named("templates.gatekeeper.sh/v1", "ConstraintTemplate", template),
        named("constraints.gatekeeper.sh/v1beta1", "Own", json!({"parameters": parameters})),
    ];
    let answer = explained(&facts, &[random_pod(&mut Dice::new(seed(15)), "shop")]).remove(0);
    let ours: BTreeSet<_> = answer["policies"][0]["message"].as_str().unwrap().split("; ").collect();
    assert_eq!(ours, theirs);
    // One rule makes up a name for each product that is not exact.
    let (written, made_up): (Vec<&str>, Vec<_>) = theirs.iter().partition(|name| code.contains(&format!("\"{name}\"")));
    assert_balanced(code.matches("\nholds").count(), written.len());
    assert!(made_up.len() > 100, "{made_up:?}");
}
