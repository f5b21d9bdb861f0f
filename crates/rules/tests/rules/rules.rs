//! Every rule on its own examples. `INSTA_UPDATE=always` rewrites the snapshots.

use clearance_admission::Earlier;
use clearance_rules as rules;
use clearance_rules::{
    Edits,
    finding::{Check, Rule},
    survey::Survey,
};
use itertools::Itertools;

use crate::support::{describe, load};

/// What `rule` says of `text`. A rule on changes starts from `before`.
fn says(rule: &'static Rule, before: &str, text: &str) -> String {
    let (cluster, sources) = load(rule.flags, text);
    let survey = Survey::new(&cluster, None);
    let findings = match rule.check {
        Check::Change(_) => rules::compare(&Survey::new(&load(rule.flags, before).0, None), &survey, &[rule]),
        Check::Update(_) => {
            let earlier = Earlier { cluster: &load(rule.flags, before).0, sources: Default::default() };
            rules::run(&Survey::new(&cluster, Some(&earlier)), &[rule], Edits::Kept)
        }
        _ => rules::run(&survey, &[rule], Edits::Kept),
    };
    describe(&findings, &sources)
}

/// The examples of the two that are left out need a server and `helm`.
fn own_rules() -> impl Iterator<Item = &'static Rule> {
    rules::all().filter(|rule| !["server-differs", "unread-value"].contains(&rule.name))
}

#[test]
fn each_rule_says_this_of_its_bad_example() {
    assert!(rules::all().map(|rule| rule.name).all_unique());
    for rule in own_rules() {
        let said = says(rule, rule.good, rule.bad);
        assert_ne!(said, "", "{}", rule.name);
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(rule.name, said);
        });
    }
}

#[test]
fn no_rule_speaks_of_its_good_example() {
    for rule in own_rules() {
        let before = if matches!(rule.check, Check::Update(_)) { rule.good } else { rule.bad };
        assert_eq!(says(rule, before, rule.good), "", "{}", rule.name);
        if matches!(rule.check, Check::Change(_) | Check::Update(_)) {
            assert_eq!(says(rule, rule.bad, rule.bad), "", "{} without a change", rule.name);
        }
    }
}

#[test]
fn following_a_rules_edits_on_its_bad_example_ends_the_finding() {
    let mut followed = 0;
    for rule in own_rules().filter(|rule| matches!(rule.check, Check::Workload(_) | Check::Cluster(_))) {
        let (cluster, sources) = load(rule.flags, rule.bad);
        let findings = rules::run(&Survey::new(&cluster, None), &[rule], Edits::Kept);
        let (cured, left): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.fix.is_some());
        let edits = cured.iter().flat_map(|finding| &finding.fix).flat_map(|fix| &fix.edits).collect_vec();
        if let Some(source) = edits.first().and_then(|edit| sources.get(edit.place.origin.source)) {
            let (cluster, _) = load(rule.flags, &source.edited(&edits).unwrap());
            assert_eq!(
                rules::run(&Survey::new(&cluster, None), &[rule], Edits::Kept).len(),
                left.len(),
                "{}",
                rule.name
            );
            followed += 1;
        }
    }
    assert!(followed > 10, "{followed}");
}
