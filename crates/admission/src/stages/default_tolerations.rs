//! DefaultTolerationSeconds: a pod stays for five minutes on a node that has failed.

use clearance_model::{
    json::{items, text},
    json_edit::{entry, push},
};
use serde_json::{Value, json};

use crate::{Draft, Request, Ruling, Stage, StageName};

/// Each taint, and the API server's flag for its time.
const TAINTS: [(&str, &str); 2] = [
    ("node.kubernetes.io/not-ready", "default-not-ready-toleration-seconds"),
    ("node.kubernetes.io/unreachable", "default-unreachable-toleration-seconds"),
];

pub(crate) struct DefaultTolerations;

impl Stage for DefaultTolerations {
    fn name(&self) -> StageName {
        StageName("DefaultTolerationSeconds")
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        draft.patch(|pod| {
            let spec = entry(pod, "spec");
            for (key, flag) in TAINTS {
                let covers = |one: &Value| {
                    ["", key].contains(&text(&one["key"])) && ["", "NoExecute"].contains(&text(&one["effect"]))
                };
                if !items(&spec["tolerations"]).iter().any(covers) {
                    let set =
                        request.view.control_plane.server().and_then(|server| server.flag(flag)?.value.parse().ok());
                    let seconds: i64 = set.unwrap_or(300);
                    let toleration =
                        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
                    push(spec, "tolerations", toleration);
                }
            }
        });
        Ruling::Pass
    }
}
