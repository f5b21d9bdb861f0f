//! Functions that are tables of cases, such as those that parse quantities. The machine tries every case on each call.
//!
//! One that reads only its arguments is renamed, and called through `recall`.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet, quality::FixedState};
use itertools::Itertools;
use regorus::unstable::{Module, Rule, RuleHead};

use super::tree::{self, Edit, signature, words};
use crate::gatekeeper::rego::borrowed;

/// With fewer, looking a result up costs as much as working it out.
const FEWEST_CASES: usize = 4;

fn name(rule: &Rule) -> &str {
    let (Rule::Default { refr, .. }
    | Rule::Spec {
        head: RuleHead::Func { refr, .. } | RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. },
        ..
    }) = rule;
    words(refr.span().text()).next().unwrap_or_default()
}

/// The names through which anything but its arguments may reach a function.
fn impure<'m>(module: &'m Module, rules: &HashMap<&'m str, Vec<&'m Rule>>) -> HashSet<&'m str> {
    let is_keyword = |path: &str| path.starts_with("future.") || path.starts_with("rego.");
    let imported =
        module.imports.iter().filter(|import| !is_keyword(import.refr.span().text())).filter_map(
            |import| match &import.r#as {
                Some(alias) => Some(alias.text()),
                None => words(import.refr.span().text()).filter(|word| !word.is_empty()).last(),
            },
        );
    let mut impure: HashSet<_> = imported.chain(["input", "data"]).collect();
    loop {
        let is_impure =
            |rule: &&Rule| signature(rule).is_none() || words(rule.span().text()).any(|word| impure.contains(word));
        let more = rules.iter().filter(|(name, all)| !impure.contains(*name) && all.iter().any(is_impure));
        match more.map(|(name, _)| *name).collect_vec() {
            more if more.is_empty() => return impure,
            more => impure.extend(more),
        }
    }
}

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let rules: HashMap<_, _> =
        module.policy.iter().map(|rule| &**rule).into_group_map_by(|rule| name(rule)).into_iter().collect();
    let (impure, digest, mut edits) = (impure(module, &rules), FixedState::default().hash_one(code), Vec::new());
    for (name, cases) in rules.iter().filter(|(name, cases)| cases.len() >= FEWEST_CASES && !impure.contains(*name)) {
        let signatures = cases.iter().filter_map(|case| signature(case)).collect_vec();
        let Ok(count @ 1..) = signatures.iter().map(|(_, count)| *count).all_equal_value() else { continue };
        edits.extend(signatures.iter().map(|(own, _)| (tree::range(code, own.span()), format!("__plain_{name}"))));
        let arguments = tree::parameters(count);
        let recalled = format!("{}([\"{digest:x} {name}\", {arguments}]", borrowed::FUNCTION);
        let fresh = format!("[__result | not {recalled}, null); __result := __plain_{name}({arguments})]");
        edits.push((code.len()..code.len(), format!("\n{name}({arguments}) := {recalled}, {fresh})[0]")));
    }
    edits
}
