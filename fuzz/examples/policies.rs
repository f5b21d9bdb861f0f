//! Any text as a policy of each engine: CEL, a Kyverno rule or JMESPath query, and Rego. The first byte chooses.
#![no_main]

use clearance_manifest::{Input, documents_in};
use clearance_run::{Loaded, Report};
use serde_json::{Value, json};

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "own"}, "spec": spec})
}

fn bound(kind: &str, mut spec: Value) -> Vec<Value> {
    spec["matchConstraints"] =
        json!({"resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}]});
    let (version, binding) =
        ("admissionregistration.k8s.io/v1", json!({"policyName": "own", "validationActions": ["Deny"]}));
    vec![object(version, kind, spec), object(version, &format!("{kind}Binding"), binding)]
}

fn kyverno(rule: Value) -> Vec<Value> {
    let mut whole = json!({"name": "first", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}});
    rule.as_object().into_iter().flatten().for_each(|(key, value)| whole[key] = value.clone());
    vec![object("kyverno.io/v1", "ClusterPolicy", json!({"rules": [whole]}))]
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((engine, text)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(text);
    let policies = match engine % 5 {
        0 => bound("ValidatingAdmissionPolicy", json!({"validations": [{"expression": text}]})),
        1 => {
            let patch = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": text}});
            bound("MutatingAdmissionPolicy", json!({"mutations": [patch]}))
        }
        2 => kyverno(documents_in(&text).pop().unwrap_or_default()),
        3 => kyverno(
            json!({"validate": {"deny": {"conditions": [{"key": format!("{{{{{text}}}}}"), "operator": "Equals", "value": 1}]}}}),
        ),
        _ => {
            let template = json!({"crd": {"spec": {"names": {"kind": "Own"}}}, "targets": [{"rego": format!("package own\n{text}")}]});
            vec![
                object("templates.gatekeeper.sh/v1", "ConstraintTemplate", template),
                object("constraints.gatekeeper.sh/v1beta1", "Own", json!({})),
            ]
        }
    };
    let facts = json!({"apiVersion": "v1", "kind": "List", "items": policies}).to_string();
    let pod = Input::Bytes { name: "pod".into(), bytes: include_bytes!("../../examples/shop/log-agent.yaml").into() };
    let facts = Input::Bytes { name: "policies".into(), bytes: facts.into() };
    Report::new(&Loaded::of_files(Default::default(), vec![facts], vec![pod]), &Default::default());
});
