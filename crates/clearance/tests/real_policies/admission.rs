//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy against a real API server.

use clearance_testkit::{Client, ControlPlane, Dice, assert_balanced, seed, test, wait_until};
use serde_json::{Value, json};

use crate::pods::{comparable, explained, lines, ours, random_pod};

/// A policy for the pods that have its name as a label, and its binding.
fn bound(kind: &str, name: &str, mut spec: Value) -> [Value; 2] {
    let version = if kind.starts_with("Mutating") { "v1beta1" } else { "v1" };
    let named = |kind: &str, spec| json!({"apiVersion": format!("admissionregistration.k8s.io/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec});
    spec["matchConstraints"] = json!({
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "objectSelector": {"matchLabels": {name: "on"}},
    });
    [named(kind, spec), named(&format!("{kind}Binding"), json!({"policyName": name, "validationActions": ["Deny"]}))]
}

fn labelled(dice: &mut Dice, names: &[&str]) -> Value {
    let mut pod = random_pod(dice, "shop");
    names.iter().for_each(|name| pod["metadata"]["labels"][name] = "on".into());
    pod
}

/// Creates a policy that refuses, and waits for it. The server has then loaded the earlier ones of its kind too.
fn await_policies(client: &Client, dice: &mut Dice, kind: &str, spec: Value) {
    bound(kind, "last", spec).iter().for_each(|object| _ = client.create(object).expect_success());
    let pod = labelled(dice, &["last"]);
    wait_until("the policies are in force", || client.dry_run().create(&pod).message().contains("absent"));
}

fn validating(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

#[test]
fn expressions_compile_hold_fail_and_err_as_on_the_server() {
    const KIND: &str = "ValidatingAdmissionPolicy";
    let cluster = ControlPlane::builder().start();
    let (client, dice) = (cluster.client(), &mut Dice::new(seed(15)));
    client.create_namespace("shop", &json!({"env": "prod"}));
    let (mut facts, mut pods) = (vec![client.get("/api/v1/namespaces/shop").expect_success()], Vec::new());

    let (written, mut disagreements) = (lines(include_str!("expressions.txt")), Vec::new());
    let of_pods: Vec<_> = written.iter().filter(|line| line.contains("object.")).collect();
    let mut specs: Vec<_> = written.iter().map(|line| validating(line)).collect();
    specs.extend((0..60).map(|_| {
        let [first, second, third] = [(); 3].map(|()| dice.one(&of_pods));
        let mut spec = validating(&format!("variables.first == true {} ({second})", dice.one(&["&&", "||", "!="])));
        spec["variables"] = json!([{"name": "first", "expression": first}]);
        spec["failurePolicy"] = dice.one(&["Fail", "Ignore"]).into();
        spec["matchConditions"] =
            Vec::from_iter(dice.one_in(2).then(|| json!({"name": "third", "expression": third}))).into();
        spec
    }));
    for (number, spec) in specs.iter().enumerate() {
        let name = format!("p{number}");
        let [policy, binding] = bound(KIND, &name, spec.clone());
        let created = client.create(&policy);
        if created.is_success() {
            client.create(&binding).expect_success();
            facts.extend([policy, binding]);
            let count = if spec.to_string().contains("object.") { 8 } else { 1 };
            pods.extend((0..count).map(|_| (spec, labelled(dice, &[&name]))));
        } else if ours(&["check"], &[policy])["findings"][0]["rule"] != "policy-invalid" {
            disagreements.push(format!("{spec}\n  only we compile it: {}", created.message()));
        }
    }
    await_policies(&client, dice, KIND, validating("object.absent == 1"));

    let (specs, pods): (Vec<_>, Vec<_>) = pods.into_iter().unzip();
    let (sender, mut admitted) = (client.impersonating("jo", &["system:masters"]).dry_run(), 0);
    for ((spec, pod), ours) in specs.iter().zip(&pods).zip(explained(&facts, &pods)) {
        let theirs = sender.create(pod);
        let is_error = theirs.message().contains("resulted in error") || theirs.message().contains("cost budget");
        let agrees = ours["admitted"] == theirs.is_success()
            && match ours["refusal"]["message"].as_str() {
                Some(_) if is_error => ours["policies"][0]["result"] == "error",
                message => theirs.message().ends_with(message.unwrap_or_default()),
            };
        if !agrees && !disagreements.iter().any(|known| known.starts_with(&spec.to_string())) {
            disagreements.push(format!("{spec}\n  theirs: {}\n  ours: {}", theirs.message(), ours["policies"]));
        }
        admitted += usize::from(theirs.is_success());
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert_balanced(pods.len(), admitted);
}

fn mutating(expression: &str) -> Value {
    let mutation = match expression.starts_with("Object") {
        true => json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}),
        false => json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}),
    };
    json!({"mutations": [mutation], "reinvocationPolicy": "Never"})
}

#[test]
fn mutations_make_the_pod_that_the_server_makes() {
    const KIND: &str = "MutatingAdmissionPolicy";
    let builder = ControlPlane::builder().flag("--feature-gates=MutatingAdmissionPolicy=true");
    let cluster = builder.flag("--runtime-config=admissionregistration.k8s.io/v1beta1=true").start();
    let (client, dice) = (cluster.client(), &mut Dice::new(seed(15)));
    client.create_namespace("shop", &json!({}));
    let (mut facts, mut names) = (Vec::new(), Vec::new());
    for (number, expression) in lines(include_str!("mutations.txt")).into_iter().enumerate() {
        let mut spec = mutating(expression);
        spec["failurePolicy"] = dice.one(&["Fail", "Fail", "Ignore"]).into();
        names.push(format!("p{number:02}"));
        facts.extend(bound(KIND, &names[number], spec));
    }
    facts.iter().for_each(|fact| _ = client.create(fact).expect_success());
    await_policies(&client, dice, KIND, mutating("Object{spec: Object.spec{hostname: object.absent}}"));

    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let pod = |_| {
        let chosen = dice.some(&names, 3);
        labelled(dice, &chosen)
    };
    let (pods, mut admitted): (Vec<_>, _) = ((0..200).map(pod).collect(), 0);
    let mut answers: Vec<_> = pods.iter().zip(explained(&facts, &pods)).collect();
    answers.retain(|(_, ours)| !ours["assumptions"].to_string().contains("the order of their names"));
    assert!((pods.len() / 2..pods.len()).contains(&answers.len()), "{}", answers.len());
    for (pod, ours) in answers {
        let theirs = client.dry_run().create(pod);
        assert_eq!(ours["admitted"], theirs.is_success(), "{pod}\n{}\n{}", theirs.message(), ours["refusal"]);
        if theirs.is_success() {
            assert_eq!(comparable(&ours["pod"]), comparable(&theirs.body), "{pod}");
            admitted += 1;
        }
    }
    assert_balanced(pods.len(), admitted);
}
