//! Finds the values that make given changes to what a chart renders.
//!
//! One rendering with a different mark in every value that looks like a security context shows which feeds which. A
//! field that comes from no such value is tried with [`guesses`]. Only what a rendering bears out is kept.

use std::sync::LazyLock;

use clearance_manifest::objects_in;
use clearance_model::{
    json::{items, name},
    pattern::pattern,
};
use foldhash::HashSet;
use itertools::Itertools;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::{
    Fetched, HelmRelease, Values, guesses,
    guesses::{Keys, all_values, is_context},
    set_flag,
};
use crate::{
    RenderContext, change,
    change::{ValueChange, ValueStep},
    json::{nested, overlay},
};

/// A field that pods and containers both have, and that no chart sets or takes out.
const MARK: [&str; 2] = ["windowsOptions", "gmsaCredentialSpecName"];
const MARK_PREFIX: &str = "clearance-probe-";
/// The fields that a container takes from its pod.
const INHERITED: [&str; 2] = ["runAsNonRoot", "seccompProfile"];
/// Each try is a rendering.
const MOST_TRIES: usize = 24;

/// A change that is wanted in a rendered object.
#[derive(Clone, Debug)]
pub struct Goal<'g> {
    pub object: &'g Value,
    pub change: ValueChange,
}

struct Search<'s> {
    release: &'s HelmRelease,
    context: &'s RenderContext,
    fetched: Fetched,
    /// The defaults, with the release's own values over them.
    values: Value,
}

/// The values to add to those of `release`. A null removes one.
pub fn find(release: &HelmRelease, goals: &[Goal<'_>], context: &RenderContext) -> Value {
    let Ok(fetched) = release.fetch(context) else { return json!({}) };
    let values = release.merged_values(&fetched.chart, context).unwrap_or_default();
    // Tries are not worth keeping, and may hold the values of Secrets.
    let context = &context.without_cache();
    let search = Search { release, context, fetched, values };
    let (mut found, mut rendered) = search.through_contexts(goals).unwrap_or((json!({}), Vec::new()));
    let met = |rendered: &[Value]| goals.iter().filter(|goal| goal.is_met(rendered)).count();
    let is_openshift = context.api_versions().any(|version| version == "security.openshift.io/v1");
    let mut tried = HashSet::default();
    for goal in goals {
        let mut now = search.values.clone();
        overlay(&mut now, &found);
        let printed = guesses::printed(&search.fetched.chart, &now, goal.object, &goal.change);
        for guess in printed.into_iter().chain(guesses::for_change(&now, goal.object, &goal.change, is_openshift)) {
            if goal.is_met(&rendered) || tried.len() >= MOST_TRIES || !tried.insert(guess.clone()) {
                continue;
            }
            let mut more = found.clone();
            overlay(&mut more, &guess);
            if let Some(after) = search.render(&more, false).filter(|after| met(after) > met(&rendered)) {
                (found, rendered) = (more, after);
            }
        }
    }
    found
}

/// The values that the chart of `release` has by itself; with `subcharts_only`, less its own `values.yaml`.
pub fn defaults(release: &HelmRelease, context: &RenderContext, subcharts_only: bool) -> Value {
    let Ok(Fetched { mut chart, .. }) = release.fetch(context) else { return json!({}) };
    chart.files.retain(|name, _| !subcharts_only || name != "values.yaml");
    chart.defaults()
}

/// Whether `values` say anything at `path`, which is written as for `--set`.
pub fn has_path(values: &Value, path: &str) -> bool {
    path.split('.').try_fold(values, |inner, key| inner.get(key)).is_some()
}

impl Goal<'_> {
    fn namesake<'r>(&self, rendered: &'r [Value]) -> Option<&'r Value> {
        rendered.iter().find(|other| other["kind"] == self.object["kind"] && name(other) == name(self.object))
    }

    fn is_met(&self, rendered: &[Value]) -> bool {
        self.namesake(rendered).is_some_and(|object| self.change.is_made_in(object))
    }

    /// The path of the security context that holds the field, and the keys from there.
    fn context(&self) -> Option<(&[ValueStep], Keys)> {
        let at = self.change.path.iter().position(|step| *step == ValueStep::Key("securityContext".into()))?;
        let (context, rest) = self.change.path.split_at(at + 1);
        let keys = rest.iter().map(|step| if let ValueStep::Key(key) = step { Some(key.clone()) } else { None });
        Some((context, keys.collect::<Option<_>>()?))
    }

    /// The same on every container in place of the pod, or on the pod in place of a container.
    fn stand_ins(&self) -> Option<Vec<Self>> {
        let (context, keys) = self.context().filter(|_| self.change.value.is_some())?;
        keys.first().filter(|field| INHERITED.contains(&field.as_str()))?;
        let holders = match context {
            [pod @ .., ValueStep::Key(_), ValueStep::Item(..), _] => vec![pod.to_vec()],
            [pod @ .., _] => {
                let spec = change::at(self.object, pod)?;
                let lists = ["initContainers", "containers"].into_iter();
                let all = lists.flat_map(|list| (0..items(&spec[list]).len()).map(move |index| (list, index)));
                all.map(|(list, index)| [pod, &[ValueStep::Key(list.into()), ValueStep::Item(index, None)]].concat())
                    .collect()
            }
            [] => return None,
        };
        let field = &self.change.path[context.len() - 1..];
        let moved =
            |holder: Vec<ValueStep>| ValueChange { path: [&holder, field].concat(), value: self.change.value.clone() };
        Some(holders.into_iter().map(|holder| Self { change: moved(holder), ..*self }).collect())
    }
}

impl Search<'_> {
    fn render(&self, more: &Value, is_probe: bool) -> Option<Vec<Value>> {
        let mut release = self.release.clone();
        release.values.push(Values::Inline(more.clone()));
        release
            .flags
            .retain(|flag| !set_flag::of_flag(flag).iter().any(|(path, _)| set_flag::at(more, path).is_some()));
        let documents = release.render(&self.fetched, self.context).ok().or_else(|| {
            // A schema may allow no mark.
            release.flags.push("--skip-schema-validation".into());
            is_probe.then(|| release.render(&self.fetched, self.context).ok())?
        })?;
        let with_pods = documents.iter().filter(|one| {
            one.text.contains("containers") && !one.text.lines().any(|line| line == "kind: CustomResourceDefinition")
        });
        Some(with_pods.flat_map(|document| objects_in(&document.text)).collect())
    }

    fn value(&self, keys: &[String]) -> &Value {
        keys.iter().fold(&self.values, |value, key| &value[key])
    }

    /// The values that may be a security context: by their names, or by those that templates read.
    fn contexts(&self) -> Vec<Keys> {
        static READ: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\.\w+)+"));
        let mut found = Vec::new();
        for (keys, _) in all_values(&self.values) {
            match &keys[..] {
                [.., last] if is_context(last) => found.push(keys),
                [.., outer, last]
                    if is_context(outer)
                        && !["capabilities", "seccompProfile", "seLinuxOptions"].contains(&&**last) =>
                {
                    found.push(keys)
                }
                [.., outer, _] if outer.ends_with("ontainers") => {
                    found.push([keys, vec!["securityContext".into()]].concat())
                }
                _ => {}
            }
        }
        found.retain(|keys| keys.last().is_some_and(|last| is_context(last)) || self.value(keys).is_object());
        for (prefix, chart) in self.fetched.chart.all() {
            for text in chart.templates().map(String::from_utf8_lossy) {
                let read =
                    text.split(".Values").skip(1).filter_map(|rest| READ.find(&rest[..rest.floor_char_boundary(200)]));
                for keys in read.map(|keys| keys.as_str()[1..].split('.').collect_vec()) {
                    let context =
                        keys.iter().position(|key| is_context(key)).map(|at| prefix.iter().chain(&keys[..=at]));
                    found.extend(context.map(|keys| keys.map(|key| key.to_string()).collect()));
                }
            }
        }
        found.extend(guesses::near_field(&self.fetched.chart, &self.values, "securityContext"));
        // A library's templates run with the values of the chart that uses it.
        for (prefix, _) in self.fetched.chart.all().into_iter().filter(|(_, chart)| chart.metadata.is_library()) {
            let own = found.iter().filter(|keys| keys.len() > prefix.len() && keys[..prefix.len()] == prefix[..]);
            let lifted = own.map(|keys| [&keys[..prefix.len().saturating_sub(1)], &keys[prefix.len()..]].concat());
            found.extend(lifted.collect_vec());
        }
        let can_hold = |keys: &Keys| {
            (1..=keys.len()).map(|end| self.value(&keys[..end])).all(|one| one.is_object() || one.is_null())
        };
        found.into_iter().unique().filter(can_hold).collect()
    }

    /// `value` under `keys` of a context, which is turned on if the chart has a switch for it.
    fn setting(&self, context: &Keys, keys: &[String], value: Value) -> Value {
        let mut fields = nested(keys, value);
        if self.value(context)["enabled"] == false {
            fields["enabled"] = json!(true);
        }
        nested(context, fields)
    }

    /// The values, and what they render to.
    fn through_contexts<'g>(&self, goals: &[Goal<'g>]) -> Option<(Value, Vec<Value>)> {
        let (contexts, mut marks) = (self.contexts(), json!({}));
        for (number, context) in contexts.iter().enumerate() {
            overlay(
                &mut marks,
                &self.setting(context, &MARK.map(String::from), json!(format!("{MARK_PREFIX}{number}"))),
            );
        }
        let marked = self.render(&marks, true)?;
        let setting = |goal: &Goal<'g>| {
            let (context, keys) = goal.context()?;
            let mark = change::at(goal.namesake(&marked)?, context)?[MARK[0]][MARK[1]].as_str()?;
            let feeder = contexts.get(mark.strip_prefix(MARK_PREFIX)?.parse::<usize>().ok()?)?;
            Some((goal.clone(), self.setting(feeder, &keys, goal.change.value.clone().unwrap_or_default())))
        };
        let of_goal = |goal: &Goal<'g>| {
            setting(goal).map(|one| vec![one]).or_else(|| goal.stand_ins()?.iter().map(setting).collect())
        };
        let mut settings = goals.iter().filter_map(of_goal).concat();
        // A chart may read a value and still overrule a part of it.
        while !settings.is_empty() {
            let mut values = json!({});
            settings.iter().for_each(|(_, setting)| overlay(&mut values, setting));
            let tried = settings.len();
            let Some(rendered) = self.render(&values, false) else {
                // Its schema may refuse some of them.
                settings = settings
                    .into_iter()
                    .take(MOST_TRIES)
                    .filter(|(_, one)| self.render(one, false).is_some())
                    .collect();
                if settings.len() == tried {
                    return None;
                }
                continue;
            };
            settings.retain(|(goal, _)| goal.is_met(&rendered));
            if settings.len() == tried {
                return Some((values, rendered));
            }
        }
        None
    }
}
