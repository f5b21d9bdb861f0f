//! The edits that a failed pattern spells out.

use clearance_cel::value::Meter;
use clearance_model::route::{Route, Step};
use serde_json::Value;

use super::{
    Anchor, Miss, Pattern, Subject, compare,
    matcher::{Fields, field, revealed, step_to},
    tree::Entry,
};
use crate::kyverno::leaf;

/// The fields to set so that `subject` matches, where null removes one. Empty unless the pattern names every value.
pub(crate) fn cure(pattern: &Pattern, subject: Subject<'_>, start: &Route, meter: &Meter) -> Vec<(Route, Value)> {
    // A route is seldom longer, so it need not grow.
    let mut walk = Walk { route: Route(Vec::with_capacity(12)).join(start), edits: Vec::new(), meter };
    let gathered = match (pattern, subject) {
        (_, Subject::Value(value)) => walk.gather(pattern, value),
        (Pattern::Map(entries), Subject::Mapping(map)) => walk.entries(entries, Some(map)),
        _ => None,
    };
    gathered.map_or_else(Vec::new, |()| walk.edits)
}

struct Walk<'m> {
    route: Route,
    edits: Vec<(Route, Value)>,
    meter: &'m Meter,
}

impl Walk<'_> {
    fn gather(&mut self, pattern: &Pattern, value: &Value) -> Option<()> {
        match (pattern, revealed(value).ok()?) {
            (Pattern::Leaf(leaf), _) => {
                let wanted = literal(&leaf.written, value, &self.route)?;
                self.edits.push((self.route.clone(), wanted));
                Some(())
            }
            (Pattern::List(patterns), Value::Array(list)) => {
                let each = patterns.first().filter(|each| matches!(each, Pattern::Map(_)))?;
                list.iter().enumerate().try_for_each(|(index, item)| self.below(each, item, || index.into()))
            }
            (Pattern::Map(entries), Value::Object(_) | Value::Null) => self.entries(entries, value.as_object()),
            _ => None,
        }
    }

    fn entries(&mut self, entries: &[Entry], map: Option<&Fields>) -> Option<()> {
        entries.iter().try_for_each(|entry| {
            let step = || map.map_or_else(|| entry.key.as_str().into(), |map| step_to(entry, map));
            match (entry.anchor, map.map_or(Ok(None), |map| field(entry, map)).ok()?) {
                (Anchor::Negation, Some(_)) => self.edits.push((self.route.clone().to(step()), Value::Null)),
                (Anchor::None, None) if entry.is_wildcard => return None,
                (Anchor::None, None) => self.below(&entry.pattern, &Value::Null, step)?,
                (Anchor::None | Anchor::Equality, Some(found)) => self.below(&entry.pattern, found, step)?,
                (Anchor::Existence, Some(_)) => return None,
                _ => {}
            }
            Some(())
        })
    }

    /// Goes one step down, if `value` differs from `pattern`.
    fn below(&mut self, pattern: &Pattern, value: &Value, step: impl FnOnce() -> Step) -> Option<()> {
        let differs = match pattern.is_any() {
            true => value.is_null(),
            false => compare(pattern, Subject::Value(value), self.meter)
                .is_err_and(|miss| !matches!(miss, Miss::Skips { .. })),
        };
        if differs {
            self.route.0.push(step());
            self.gather(pattern, value)?;
            self.route.0.pop();
        }
        Some(())
    }
}

/// The one value that `pattern` names, or the first of its alternatives, in the type that the field has.
fn literal(pattern: &Value, found: &Value, route: &Route) -> Option<Value> {
    if found.is_array() || found.is_object() {
        return None;
    }
    let Value::String(text) = pattern else { return Some(pattern.clone()) };
    let text = text.split('|').next()?.trim();
    if text.is_empty() || text.contains(['*', '?', '&', '<', '>', '!']) || leaf::range(text, "-").is_some() {
        return None;
    }
    let holds_text = |step: &Step| matches!(step, Step::Key(key) if ["labels", "annotations", "nodeSelector", "env", "resources"].contains(&key.as_str()));
    let is_text = found.is_string() || route.0.iter().any(holds_text);
    Some(
        text.parse::<Value>()
            .ok()
            .filter(|typed| !is_text && (typed.is_boolean() || typed.is_i64()))
            .unwrap_or_else(|| text.into()),
    )
}
