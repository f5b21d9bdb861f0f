//! The edits that a failed pattern spells out.

use clearance_cel::value::{Meter, Val};
use clearance_model::route::{Route, Step};
use serde_json::Value;

use super::{Anchor, Miss, Pattern, compare, matcher::field};
use crate::kyverno::leaf;

/// The fields to set so that `value` matches, where null removes one. Empty unless the pattern names every value.
pub(crate) fn cure(pattern: &Pattern, value: &Val<'_>, start: &Route, meter: &Meter) -> Vec<(Route, Value)> {
    let mut edits = Vec::new();
    gather(pattern, value, start.clone(), &mut edits, meter).map_or_else(Vec::new, |()| edits)
}

fn gather(
    pattern: &Pattern,
    value: &Val<'_>,
    route: Route,
    edits: &mut Vec<(Route, Value)>,
    meter: &Meter,
) -> Option<()> {
    let nothing = serde_json::Map::new();
    let map = match (pattern, value) {
        (Pattern::Leaf(leaf), _) => {
            edits.push((route.clone(), literal(leaf, value, &route)?));
            return Some(());
        }
        (Pattern::List(patterns), Val::List(list)) => {
            let each = patterns.first().filter(|each| matches!(each, Pattern::Map(_)))?;
            return list.iter().enumerate().try_for_each(|(index, item)| {
                let item = item.ok()?;
                if differs(each, &item, meter) {
                    gather(each, &item, route.clone().to(index), edits, meter)
                } else {
                    Some(())
                }
            });
        }
        (Pattern::Map(_), Val::Map(map)) => map.clone(),
        (Pattern::Map(_), Val::Null) => clearance_cel::value::Map::Json(&nothing),
        _ => return None,
    };
    let Pattern::Map(entries) = pattern else { return None };
    entries.iter().try_for_each(|entry| {
        let (key, found) = field(entry, &map).ok()?;
        let below = || route.clone().to(key.as_ref().and_then(Val::as_str).unwrap_or(&entry.key));
        match (entry.anchor, found) {
            (Anchor::Negation, Some(_)) => edits.push((below(), Value::Null)),
            (Anchor::None, None) if entry.is_wildcard => return None,
            (Anchor::None, None) if differs(&entry.pattern, &Val::Null, meter) => {
                gather(&entry.pattern, &Val::Null, below(), edits, meter)?;
            }
            (Anchor::None | Anchor::Equality, Some(found)) if differs(&entry.pattern, &found, meter) => {
                gather(&entry.pattern, &found, below(), edits, meter)?;
            }
            (Anchor::Existence, Some(_)) => return None,
            _ => {}
        }
        Some(())
    })
}

fn differs(pattern: &Pattern, value: &Val<'_>, meter: &Meter) -> bool {
    let is_any = matches!(pattern, Pattern::Leaf(leaf) if leaf == "*");
    if is_any {
        return value.is_null();
    }
    compare(pattern, value, meter).is_err_and(|mismatch| !matches!(mismatch.miss, Miss::Skips { .. }))
}

/// The one value that `pattern` names, or the first of its alternatives, in the type that the field has.
fn literal(pattern: &Value, found: &Val<'_>, route: &Route) -> Option<Value> {
    if matches!(found, Val::List(_) | Val::Map(_)) {
        return None;
    }
    let Value::String(text) = pattern else { return Some(pattern.clone()) };
    let text = text.split('|').next()?.trim();
    if text.is_empty() || text.contains(['*', '?', '&', '<', '>', '!']) || leaf::range(text, "-").is_some() {
        return None;
    }
    let holds_text = |step: &Step| matches!(step, Step::Key(key) if ["labels", "annotations", "nodeSelector", "env", "resources"].contains(&key.as_str()));
    let is_text = matches!(found, Val::Str(_)) || route.0.iter().any(holds_text);
    Some(
        text.parse::<Value>()
            .ok()
            .filter(|typed| !is_text && (typed.is_boolean() || typed.is_i64()))
            .unwrap_or_else(|| text.into()),
    )
}
