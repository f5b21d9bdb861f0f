//! The chain's answer on a workload among some policies.

use clearance_admission::Request;
use clearance_cluster::{Cluster, Settings};
use clearance_manifest::{Input, Reader};
pub use clearance_testkit::policies::*;
use serde_json::{Value, json};

/// `admitted`, and then the result and message of each policy that is not passed.
pub fn said(facts: &[Value], workload: Value) -> String {
    let input = Input::Bytes { name: "input".into(), bytes: stream(&[facts, &[workload]].concat()).into() };
    let reading = Reader::new("default").read(vec![], vec![input]);
    assert_eq!(reading.errors, []);
    let cluster = Cluster::new(Settings::default(), reading.objects);
    assert_eq!(clearance_policy::invalid_policies(&cluster).next(), None);
    let workload = cluster.workloads.last().unwrap();
    let trace = clearance_policy::chain(&cluster).admit(Request::of_workload(cluster.view_from(workload), workload));
    trace.policies.iter().fold(json!(trace.admitted()).to_string(), |all, one| {
        format!("{all}; {}: {}", json!(one.result).as_str().unwrap(), one.message)
    })
}
