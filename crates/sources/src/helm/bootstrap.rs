//! An app-of-apps chart that is rendered without the values that it gets when a cluster is set up.

use std::sync::LazyLock;

use clearance_manifest::deployed::shown;
use clearance_model::{json::entries, pattern::pattern, unjudged::Gap, wording::ticked};
use itertools::Itertools;
use regex_lite::Regex;

use super::{Fetched, HelmRelease};
use crate::{context::RenderContext, unit::Deployer};

const MOST_NAMED: usize = 5;

/// `None` if it deploys nothing more, or has every value that it prints or requires on the way.
pub(crate) fn gap(release: &HelmRelease, fetched: &Fetched, has_failed: bool, context: &RenderContext) -> Option<Gap> {
    static NEEDED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:\{\{-?\s*|required\s+"[^"]*"\s+)\$?\.Values\.([\w.]+)\s*(?:\|\s*(?:s?quote|required\b[^}]*?)\s*)?-?\}\}"#,
        )
    });
    static RANGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\brange\b[^}]*?\.Values\.([\w.]+)"));
    let deploying = fetched.chart.all_templates().filter(|(.., text)| Deployer::may_be_in(text));
    let texts =
        deploying.filter(|(chart, ..)| std::ptr::eq(*chart, &fetched.chart)).map(|(.., text)| text).collect_vec();
    texts.iter().find(|text| text.lines().any(Deployer::is_named_by))?;
    let values = release.merged_values(&fetched.chart, context).ok()?;
    let unset = |pattern: &Regex, is_outermost: bool| {
        // Within `if` or `with`, the template expects that a value may be absent.
        let parts =
            texts.iter().map(|text| if is_outermost { &text[..text.find("\nkind:").unwrap_or(0)] } else { text });
        let keys = parts.flat_map(|text| {
            pattern.captures_iter(text).filter_map(move |found| {
                let keys = found.get(1)?.as_str();
                let start = keys.split('.').next()?;
                let is_guarded = ["if", "with"]
                    .iter()
                    .any(|word| ["", "$"].iter().any(|root| text.contains(&format!("{word} {root}.Values.{start}"))));
                (!is_guarded).then_some(keys)
            })
        });
        let is_unset = |keys: &&str| {
            let value = keys.split('.').fold(&values, |outer, key| &outer[key]);
            value.is_null() || *value == ""
        };
        keys.filter(is_unset).collect_vec()
    };
    // A chart that hands all its values on lists those that it expects as blanks.
    let hands_on = texts.iter().any(|text| text.split(".Values").skip(1).any(|rest| rest.starts_with([' ', ')', '}'])));
    let blanks =
        entries(&values).filter(|(_, value)| hands_on && value.is_null()).map(|(key, _)| key.as_str()).collect();
    let lacking = [unset(&NEEDED, false), unset(&RANGED, true), blanks]
        .concat()
        .into_iter()
        .unique()
        .take(MOST_NAMED)
        .collect_vec();
    if lacking.is_empty() && !has_failed && !(hands_on && entries(&values).next().is_none()) {
        return None;
    }
    let such_as = if lacking.is_empty() { String::new() } else { format!(", such as {}", ticked(&lacking)) };
    let folder = shown(release.local_chart()?);
    Some(Gap {
        is_partial: !has_failed,
        reason: format!("it deploys other charts, and lacks values that it gets when a cluster is set up{such_as}"),
        cure: format!(
            "give them in .clearance.yaml, as `charts: {{{folder}: {{environments: {{NAME: {{values: [FILE], set: [KEY=VALUE]}}}}}}}}`"
        ),
    })
}
