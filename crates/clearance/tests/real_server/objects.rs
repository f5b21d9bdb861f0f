//! Objects of every kind with a slip in them, and changes to stored ones.

use std::{collections::BTreeSet, fs, process::Command};

use clearance_manifest::objects_in;
use clearance_testkit::{ControlPlane, DEFAULT_VERSION, kubectl, seed, test, wait_until};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Dice, Run, assert_balanced, clearance, releases, stream};

const DEFINITION: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [engine]
              x-kubernetes-validations: [{rule: self.size <= self.most}]
              properties:
                engine: {type: string, enum: [memory, a], x-kubernetes-validations: [{rule: self == oldSelf}]}
                size: {type: integer, minimum: 1, default: 1}
                most: {type: integer, default: 3}
                address: {type: string, format: ipv4}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string, pattern: '^[a-z]+$'}}
                shards:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: number}}}
";

fn yaml(text: &str) -> Value {
    objects_in(text).remove(0)
}

/// The pointer of everything in `value` but what identifies an object.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children = match value {
        Value::Object(map) => map.iter().map(|(key, inner)| (key.replace('/', "~1"), inner)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, inner)| (index.to_string(), inner)).collect(),
        _ => Vec::new(),
    };
    let all = children.into_iter().flat_map(|(key, inner)| {
        let own = format!("{at}/{key}");
        pointers(inner, &own).into_iter().chain([own])
    });
    let identity = ["/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"];
    all.filter(|own| !identity.contains(&own.as_str())).collect()
}

fn other_value(dice: &mut Dice, old: &Value) -> Value {
    match old {
        Value::String(text) => {
            let texts = ["", "a", "other", "Not a name", "-1", "150%", "5Gi", "../up", "10.0.0.256", "a.b/c", "Always"];
            let own = [text.to_uppercase(), text.to_lowercase(), format!("{text}-"), text.repeat(40)];
            dice.one(&texts.map(String::from).into_iter().chain(own).collect_vec()).into()
        }
        Value::Number(_) => dice.one(&[-1, 0, 1, 3, 101, 70_000]).into(),
        Value::Bool(flag) => (!flag).into(),
        Value::Array(items) if dice.one_in(2) => items.iter().chain(items.first()).cloned().collect(),
        Value::Array(_) => json!([]),
        _ => json!({}),
    }
}

/// Makes one slip in `object`, and says which. With `may_not_decode`, it may be in a field's name or type.
fn slip(dice: &mut Dice, object: &mut Value, may_not_decode: bool) -> String {
    let pointer = dice.one(&pointers(object, ""));
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let (key, old) = (key.replace("~1", "/"), object.pointer(&pointer).unwrap().clone());
    if let Value::Object(holder) = object.pointer_mut(parent).unwrap()
        && dice.one_in(4)
    {
        holder.shift_remove(&key);
        let new = (may_not_decode && dice.one_in(3)).then(|| dice.one(&[key.to_uppercase(), format!("{key}s")]));
        holder.extend(new.clone().map(|key| (key, old)));
        return format!("{pointer} becomes the key {new:?}");
    }
    let is_retyped = may_not_decode && dice.one_in(5);
    let new = if is_retyped {
        dice.one(&[json!(1), json!("1"), json!(true), json!(1.5), json!(["a"])])
    } else {
        other_value(dice, &old)
    };
    *object.pointer_mut(&pointer).unwrap() = new.clone();
    format!("{pointer} = {new}")
}

struct Trial {
    cluster: ControlPlane,
    release: String,
    /// Each object before its slip, after it, and the slip.
    cases: Vec<(Value, Value, String)>,
}

impl Trial {
    fn new(release: String, count: usize, may_not_decode: bool) -> Self {
        let (cluster, mut dice) = (ControlPlane::builder().version(&release).start(), Dice::new(seed(22)));
        ["shop", "other"].iter().for_each(|name| cluster.client().create_namespace(name, &json!({})));
        cluster.client().create(&yaml(DEFINITION)).expect_success();
        wait_until("the definition is served", || cluster.client().answers("/apis/example.com/v1/caches"));
        let has_rules = !release.starts_with("1.24.");
        let texts =
            include_str!("objects.yaml").split("\n---\n").filter(|text| has_rules || !text.contains("kind: Cache"));
        let texts = texts.collect_vec();
        let cases = (0..count).map(|number| {
            // The first has the most fields.
            let text = if dice.one_in(5) { texts[0] } else { dice.one(&texts) };
            let old = yaml(&text.replace("NAME", &format!("case-{number}")));
            let mut new = old.clone();
            let slip = slip(&mut dice, &mut new, may_not_decode && has_rules);
            (old, new, slip)
        });
        Self { cases: cases.collect(), cluster, release }
    }

    fn write(&self, name: &str, objects: impl Iterator<Item = Value>) -> String {
        let file = self.cluster.folder().join(name);
        fs::write(&file, stream(&objects.collect_vec())).unwrap();
        file.to_str().unwrap().into()
    }

    /// `refusal` gives the server's words on an object, if it refuses it.
    fn compare(&self, stored: &[Value], refusal: impl Fn(&Value) -> Option<String>) {
        let facts = self.write("facts.json", stored.iter().cloned().chain([yaml(DEFINITION)]));
        let mut differing = self.cases.iter().filter_map(|(_, new, slip)| {
            let run = clearance(
                &["check", "-", "--with", &facts, "--kube-version", &self.release, "-o", "json"],
                &new.to_string(),
            );
            let (report, theirs) = (run.json(), refusal(new));
            let is_of_one_side = report["findings"].as_array().unwrap().iter().any(|one| one["rule"] == "apply-fails");
            let ours = report["refused"].get(0).or(report["errors"].get(0)).map(|one| &one["message"]);
            (ours.is_some() != theirs.is_some() && !is_of_one_side)
                .then(|| format!("{} {slip}\n  {theirs:?}\n  {ours:?}", new["kind"]))
        });
        let differing = differing.join("\n");
        assert!(differing.is_empty(), "{}:\n{differing}", self.release);
    }
}

fn count(usual: usize) -> usize {
    std::env::var("CLEARANCE_TEST_CASES").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn a_slip_is_refused_exactly_where_the_server_refuses_it() {
    for release in releases(DEFAULT_VERSION) {
        let trial = Trial::new(release, count(300), true);
        let client = trial.cluster.client().dry_run();
        let refusal = |object: &Value| {
            let answer = client.post(&format!("{}?fieldValidation=Strict", client.collection_path(object)), object);
            (!answer.is_success()).then(|| answer.message().to_owned())
        };
        trial.compare(&[], refusal);
        assert_balanced(trial.cases.len(), trial.cases.iter().filter(|(_, new, _)| refusal(new).is_none()).count());
    }
}

#[test]
fn a_change_is_refused_exactly_where_kubectl_apply_fails() {
    for release in releases(DEFAULT_VERSION) {
        let trial = Trial::new(release, count(150), false);
        let apply = |file: String, flags: &[&str]| {
            let mut command = Command::new(kubectl());
            command
                .args(["apply", "-o", "name", "-f", &file])
                .args(flags)
                .env("KUBECONFIG", trial.cluster.kubeconfig());
            Run::from(command.env("KUBECACHEDIR", trial.cluster.folder()).output().unwrap())
        };
        let stored = trial.cases.iter().map(|(old, ..)| old.clone()).collect_vec();
        apply(trial.write("old.json", stored.iter().cloned()), &[]).expect_success();
        let run =
            apply(trial.write("new.json", trial.cases.iter().map(|(_, new, _)| new.clone())), &["--dry-run=server"]);
        let applied: BTreeSet<_> = run.stdout.lines().filter_map(|line| line.rsplit('/').next()).collect();
        trial.compare(&stored, |object| {
            let name = &object["metadata"]["name"];
            let words = || run.stderr.lines().filter(|line| line.contains(&name.to_string())).join(" ");
            (!applied.contains(name.as_str().unwrap())).then(words)
        });
        assert_balanced(trial.cases.len(), applied.len());
    }
}
