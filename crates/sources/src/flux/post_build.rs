//! A Kustomization's `postBuild`: variables as in a shell.

use std::{collections::BTreeSet, sync::LazyLock};

use clearance_manifest::deployed::RenderedDocument;
use clearance_model::{
    json::{entries, items, text},
    pattern::pattern,
    unjudged::Gap,
    wording::ticked,
};
use foldhash::HashMap;
use regex_lite::{Captures, Regex};

use crate::{catalogue::Lookup, json::scalar, unit::Deployer};

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute: disabled";
/// Stands for a variable that only the cluster has.
const STAND_IN: &str = "unknown";

#[derive(Debug, Default)]
pub struct Variables {
    values: HashMap<String, String>,
    /// The objects with more of them that are not in the input, or are encrypted.
    absent: Vec<String>,
    pub secrets: Vec<String>,
}

impl Variables {
    /// `None` where Flux substitutes nothing.
    pub fn of(lookup: &Lookup<'_>) -> Option<Self> {
        let (post_build, mut variables) = (&lookup.owner.object["spec"]["postBuild"], Self::default());
        for reference in items(&post_build["substituteFrom"]) {
            match lookup.data(reference) {
                Some(data) => {
                    variables.secrets.extend(data.values().filter(|_| reference["kind"] == "Secret").cloned());
                    variables.values.extend(data);
                }
                None if reference["optional"] == true && lookup.find(reference).is_none() => {}
                None => variables.absent.push(format!("{} `{}`", text(&reference["kind"]), text(&reference["name"]))),
            }
        }
        variables.values.extend(entries(&post_build["substitute"]).map(|(name, value)| (name.clone(), scalar(value))));
        variables.values.values_mut().for_each(|value| value.retain(|letter| letter != '\n'));
        Some(variables).filter(|variables| !variables.values.is_empty() || !variables.absent.is_empty())
    }

    /// The values, in order.
    pub fn sorted(&self) -> BTreeSet<(&String, &String)> {
        self.values.iter().collect()
    }

    /// The documents with the variables in place, and those that a verdict may lack.
    pub fn substitute(&self, documents: &[RenderedDocument]) -> (Vec<RenderedDocument>, Option<Gap>) {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(: |- )?(\$?)\$\{(#?)([A-Za-z_]\w*)([^}\n]*)\}(\n)?"));
        let mut unknown = BTreeSet::new();
        let substituted = documents.iter().map(|document| {
            if document.text.contains(SWITCH) || !document.text.contains("${") {
                return document.clone();
            }
            let matters = document.text.contains("containers:") || Deployer::may_be_in(&document.text);
            let whole = format!("{}\n", document.text);
            let text = VARIABLE.replace_all(&whole, |found: &Captures<'_>| {
                let [start, escape, length, name, operation, end] =
                    [1, 2, 3, 4, 5, 6].map(|at| found.get(at).map_or("", |part| part.as_str()));
                let value = match self.values.get(name) {
                    _ if !escape.is_empty() => format!("${{{length}{name}{operation}}}"),
                    None if !self.absent.is_empty() => {
                        // A part of a string, such as a host's domain, decides no verdict.
                        unknown.extend((matters && !start.is_empty() && !end.is_empty()).then(|| name.to_owned()));
                        if default_of(operation).is_some() { expand("", operation) } else { STAND_IN.into() }
                    }
                    value if !length.is_empty() => value.map_or(0, String::len).to_string(),
                    value => expand(value.map_or("", String::as_str), operation),
                };
                format!("{start}{value}{end}")
            });
            RenderedDocument { text: text.into(), written: document.written.clone() }
        });
        let substituted = substituted.collect();
        let gap = (!unknown.is_empty()).then(|| Gap {
            is_partial: true,
            reason: format!("the verdict lacks {}, which may be in {}", ticked(&unknown), self.absent.join(" or ")),
            cure: "add a plain copy of that object to the input, with values that stand in for the real ones".into(),
        });
        (substituted, gap)
    }
}

fn default_of(operation: &str) -> Option<&str> {
    [":=", ":-", "=", "-"].iter().find_map(|sign| operation.strip_prefix(sign))
}

/// `value` after what follows a variable's name.
fn expand(value: &str, operation: &str) -> String {
    if let Some(default) = default_of(operation) {
        return if value.is_empty() { default } else { value }.into();
    }
    let after = |signs: &[&str]| signs.iter().find_map(|sign| operation.strip_prefix(sign));
    if let Some(rest) = after(&["//", "/"]) {
        let (old, new) = rest.split_once('/').unwrap_or((rest, ""));
        return value.replacen(old, new, if operation.starts_with("//") { usize::MAX } else { 1 });
    }
    if let Some(range) = after(&[":"]) {
        let mut numbers = range.split(':').map(|number| number.trim().parse().ok());
        return value
            .chars()
            .skip(numbers.next().flatten().unwrap_or(0))
            .take(numbers.next().flatten().unwrap_or(usize::MAX))
            .collect();
    }
    match (operation, after(&["##", "#"]), after(&["%%", "%"])) {
        ("^^", ..) => value.to_uppercase(),
        (",,", ..) => value.to_lowercase(),
        (_, Some(prefix), _) => value.strip_prefix(prefix).unwrap_or(value).into(),
        (_, _, Some(suffix)) => value.strip_suffix(suffix).unwrap_or(value).into(),
        _ => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use clearance_manifest::deployed::WrittenIn;

    use super::*;

    #[test]
    fn variables_are_expanded_as_by_flux() {
        let variables =
            Variables { values: [("A".into(), "a-b-c".into())].into_iter().collect(), ..Variables::default() };
        let text = "${A} $A $${A} ${B} ${B:=d} ${A:-d} ${A:2:1} ${A/-/_} ${A//-/} ${A^^} ${A%-c} ${#A}".into();
        let (documents, gap) = variables.substitute(&[RenderedDocument { text, written: WrittenIn::Unknown }]);
        assert_eq!((&*documents[0].text, gap), ("a-b-c $A ${A}  d a-b-c b a_b-c abc A-B-C a-b 5\n", None));
    }
}
