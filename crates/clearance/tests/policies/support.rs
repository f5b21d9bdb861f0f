//! The program's answers on policies.

use clearance_testkit::Run;
pub use clearance_testkit::policies::*;
use serde_json::Value;

pub fn run(arguments: &str, objects: &[Value]) -> Run {
    Run::in_project(env!("CARGO_BIN_EXE_clearance"), &arguments.split(' ').collect::<Vec<_>>(), &stream(objects))
}

pub fn report(facts: &[Value], workload: Value) -> Value {
    run("check - -o json", &[facts, &[workload]].concat()).json()
}

/// `admitted`, and then the result and message of each policy that is not passed.
pub fn said(facts: &[Value], workload: Value) -> String {
    let report = report(facts, workload);
    assert!(!report["findings"].to_string().contains("policy-invalid"), "{}", report["findings"]);
    let verdict = &report["workloads"][0];
    verdict["policies"].as_array().unwrap().iter().fold(verdict["admitted"].to_string(), |all, one| {
        format!("{all}; {}: {}", one["result"].as_str().unwrap(), one["message"].as_str().unwrap())
    })
}

/// What `why` says of the pod `web`.
pub fn explained(facts: &[Value], workload: Value) -> Value {
    run("why pod/web - -o json", &[facts, &[workload]].concat()).json()["workloads"][0].take()
}

pub fn rule_names(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}
