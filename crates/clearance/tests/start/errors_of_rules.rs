//! `fix --from-error` knows each message of the cluster that a rule quotes.

use clearance_rules::finding::{Check, Property};
use clearance_testkit::test;
use serde_json::Value;

use crate::support::{Desk, text};

/// The rules beside refusals that quote a message, each with the part of its finding that does.
const QUOTING: [(&str, &str); 6] = [
    ("apply-fails", "message"),
    ("kubelet-reserved-label", "label"),
    ("no-node-fits", "message"),
    ("sysctl-needs-consent", "label"),
    ("will-not-start", "message"),
    ("program-will-fail", "message"),
];

fn advice(desk: &Desk, message: &str) -> String {
    desk.write("log", message);
    let run = desk.run("fix --from-error log");
    assert!(run.status < 2 && !run.stdout.contains("no gate"), "{message}: {}{}", run.stdout, run.stderr);
    run.stdout
}

#[test]
fn each_rule_s_own_example_is_understood() {
    let (desk, root) = (Desk::new(&Value::Null), format!("{}/../../examples", env!("CARGO_MANIFEST_DIR")));
    let mut count = 0;
    for rule in clearance_rules::all() {
        let part = QUOTING.iter().find(|(name, _)| *name == rule.name).map(|(_, part)| *part);
        // These two foresee a refusal in words of their own.
        if part.is_none()
            && (!rule.has(Property::Refusal) || ["install-order", "operator-cannot-create"].contains(&rule.name))
        {
            continue;
        }
        desk.write("pod.yaml", rule.bad);
        desk.write("old.yaml", if matches!(rule.check, Check::Update(_)) { rule.good } else { "" });
        let flags = format!("--with old.yaml {}", rule.flags.join(" ").replace("examples", &root));
        let report = desk.report(&flags);
        let each = |key: &str| report[key].as_array().unwrap().iter();
        let refusals =
            each("workloads").map(|one| &one["refusal"]).chain(each("refused")).filter(|one| one.is_object());
        let mut messages: Vec<_> = refusals
            .map(|one| {
                format!(
                    "Pod \"web\" is {}: {}",
                    if one["stage"] == "Validation" { "invalid" } else { "forbidden" },
                    text(&one["message"])
                )
            })
            .collect();
        let findings = each("findings").filter(|one| one["rule"] == rule.name);
        messages.extend(findings.filter_map(|one| Some(text(&one[part?]).to_owned())));
        assert!(!messages.is_empty(), "{}", rule.name);
        messages.iter().for_each(|message| drop(advice(&desk, message)));
        count += messages.len();
    }
    assert!(count > 20);
}

#[test]
fn a_denial_leads_to_selinux_explain_and_data_gets_no_scratch_volume() {
    let desk = Desk::new(&Value::Null);
    let denial = "type=AVC msg=audit(1.1:7): avc:  denied  { read } for  pid=9 comm=\"agent\" name=\"messages\"";
    assert!(advice(&desk, denial).contains("clearance selinux explain"));
    let of_data = advice(&desk, "mkdir: cannot create directory '/var/lib/postgresql/data/pgdata': Permission denied");
    assert!(of_data.contains("fsGroup") && !of_data.contains("emptyDir"), "{of_data}");
    assert!(advice(&desk, r#"node "a" is not allowed to modify node "b""#).contains("--hostname-override"));
}
