//! Edits keep every byte that they need not change.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use clearance_manifest::{Input, Reader, Unsafe, objects_in, to_yaml};
use clearance_model::{
    edit::{Change, Edit},
    route,
    route::Route,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const HEAD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

/// Edits the first workload of `text`.
fn edit(text: &str, changes: &[(Route, Change)]) -> Result<String, Unsafe> {
    let reading = Reader::new("default").read(vec![], vec![Input::Bytes { name: "in".into(), bytes: text.into() }]);
    assert_eq!(reading.errors, [], "{text}");
    let workload = &reading.objects.workloads[0];
    let edits: Vec<_> = changes
        .iter()
        .map(|(route, change)| Edit { place: workload.place(route.clone()), change: change.clone() })
        .collect();
    reading.sources.get(workload.origin.source).unwrap().edited(&edits.iter().collect::<Vec<_>>())
}

fn context(container: usize, field: &str) -> Route {
    route!["spec", "containers", container, "securityContext", field]
}

fn drop_all() -> (Route, Change) {
    (context(0, "capabilities").to("drop"), Change::Append(json!("ALL")))
}

#[test]
fn new_fields_follow_the_file_s_indentation_and_line_ends() {
    let before =
        "spec:\n    containers:\n    - name: web # first\n      image: 'web'\n\n    # about volumes\n    volumes: []";
    let added = "      securityContext:\n          capabilities:\n              drop:\n              - ALL\n";
    let after = before.replace("'web'\n", &format!("'web'\n{added}"));
    for line_end in ["\n", "\r\n"] {
        let text = |spec: &str| format!("{HEAD}{spec}").replace('\n', line_end);
        assert_eq!(edit(&text(before), &[drop_all()]), Ok(text(&after)));
    }
}

#[test]
fn flow_style_and_json_stay_what_they_are() {
    let flow = |context: &str| format!("{HEAD}spec: {{containers: [{{name: web{context}}}]}}\n");
    assert_eq!(edit(&flow(""), &[drop_all()]), Ok(flow(", securityContext: {capabilities: {drop: [ALL]}}")));
    let (before, after) = (&objects_in(&flow(""))[0], &objects_in(&edit(&flow(""), &[drop_all()]).unwrap())[0]);
    assert_eq!(edit(&format!("{before:#}"), &[drop_all()]), Ok(format!("{after:#}")));
    assert_eq!(edit(&before.to_string(), &[drop_all()]), Ok(after.to_string()));
}

#[test]
fn a_removal_keeps_the_comment_and_takes_an_emptied_context_along() {
    let spec = |context: &str| format!("{HEAD}spec:\n  containers:\n  - name: web\n{context}    image: web\n");
    let edited = edit(
        &spec("    securityContext:\n      runAsUser: 1000 # the image's\n"),
        &[(context(0, "runAsUser"), Change::Remove)],
    );
    assert_eq!(edited, Ok(spec("    # the image's\n")));
}

#[test]
fn an_edit_inside_an_anchor_changes_nothing_else() {
    let spec = |first: &str, second: &str| {
        format!(
            "{HEAD}spec:\n  containers:\n  - name: a\n    securityContext: &shared\n      runAsUser: {first}\n  - name: b\n    securityContext: {second}\n"
        )
    };
    let user = |container| (context(container, "runAsUser"), Change::Set(json!(2)));
    assert_eq!(edit(&spec("1", "*shared"), &[user(0), user(1)]), Ok(spec("2", "*shared")));
    assert_eq!(
        edit(&spec("1", "*shared"), &[user(0)]),
        Ok(spec("2", "*shared").replace(" *shared", "\n      runAsUser: 1"))
    );
    assert_eq!(edit(&spec("1", "{<<: *shared}"), &[user(0)]), Ok(spec("2", "{<<: *shared, runAsUser: 1}")));
    assert_eq!(edit(&spec("1", "{<<: *shared}"), &[drop_all()]), Err(Unsafe::SideEffect));
}

/// Writes `value` in a style that `choices` pick anew for each collection, with numbered comments.
fn styled(value: &Value, column: usize, choices: &mut impl Iterator<Item = u8>, out: &mut String) {
    let choice = choices.next().unwrap();
    let comment = |out: &mut String, choice: u8| {
        out.push_str(&if choice.is_multiple_of(5) { format!(" # note {}.", out.len()) } else { String::new() })
    };
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(fields) if !choice.is_multiple_of(7) => {
            fields.iter().map(|(key, value)| (format!("{key}:"), value)).collect()
        }
        Value::Array(items) if !choice.is_multiple_of(3) => items.iter().map(|item| ("-".into(), item)).collect(),
        _ => Vec::new(),
    };
    if parts.is_empty() {
        let text = value.to_string().replace("\":", "\": ");
        return match (value.as_str(), choice % 4) {
            (Some(text), 0) => out.push_str(&format!(" |-\n{:column$}  {text}", "")),
            (_, quoting) => {
                out.push_str(&format!(" {}", text.replace('"', ["\"", "'", "", ""][usize::from(quoting)])));
                comment(out, choice / 4);
            }
        };
    }
    let is_compact = out.ends_with('-') && !choice.is_multiple_of(4);
    let column = if is_compact {
        column + 2
    } else {
        column + [2, 4, if value.is_array() { 0 } else { 3 }][usize::from(choice / 8 % 3)]
    };
    for (position, (lead, inner)) in parts.into_iter().enumerate() {
        if position == 0 && is_compact {
            out.push_str(&format!(" {lead}"));
        } else {
            let extra = if choices.next().unwrap().is_multiple_of(9) {
                format!("\n# line {}.", out.len())
            } else {
                String::new()
            };
            out.push_str(&format!("{extra}\n{:column$}{lead}", ""));
        }
        styled(inner, column, choices, out);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn edits_to_mixed_styles_mean_what_they_say_and_keep_every_comment(choices in prop::collection::vec(any::<u8>(), 60), crlf: bool) {
        let mut spec = json!({
            "securityContext": {"supplementalGroups": [1, 2, 3], "fsGroup": 4},
            "containers": [{"name": "a", "image": "a"}, {"securityContext": {"runAsUser": 5, "capabilities": {"drop": ["KILL"]}}, "name": "b"}],
        });
        let mut text = format!("{HEAD}spec:");
        styled(&spec, 0, &mut choices.into_iter().cycle(), &mut text);
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let changes = [
            drop_all(),
            (context(1, "capabilities").to("drop"), Change::Append(json!("ALL"))),
            (route!["spec", "containers", 0usize, "image"], Change::Set(json!("yes"))),
            (route!["spec", "securityContext", "supplementalGroups", 1usize], Change::Remove),
            (route!["spec", "securityContext", "fsGroup"], Change::Remove),
            (context(1, "runAsUser"), Change::Remove),
        ];
        let edited = edit(&text, &changes).map_err(|reason| TestCaseError::fail(format!("{reason}:\n{text}")))?;
        spec["securityContext"] = json!({"supplementalGroups": [1, 3]});
        spec["containers"][0] = json!({"name": "a", "image": "yes", "securityContext": {"capabilities": {"drop": ["ALL"]}}});
        spec["containers"][1]["securityContext"] = json!({"capabilities": {"drop": ["KILL", "ALL"]}});
        prop_assert_eq!(&objects_in(&edited)[0]["spec"], &spec);
        let comments = |text: &str| text.lines().filter_map(|line| Some(line.split_once('#')?.1.to_owned())).collect::<Vec<_>>();
        prop_assert_eq!(comments(&edited), comments(&text));
        prop_assert_eq!(edited.matches('\r').count(), if crlf { edited.matches('\n').count() } else { 0 });
        prop_assert_eq!(edit(&edited, &changes[..3]), Ok(edited.clone()));
    }

    #[test]
    fn any_string_is_written_as_yaml_that_reads_back(text in "(?s).{0,6}|[a-z:#, -]{1,4}|(on|No|null|1e3|0x1f|<<|---)") {
        let value = json!({"key": text, text.clone(): [text]});
        prop_assert_eq!(objects_in(&to_yaml(&value)), [value]);
    }
}
