//! Whose fault it is that something was not rendered in full, and so how much that weighs.

use std::path::Path;

use clearance_manifest::deployed::{Anchor, Provenance, Rendered, shown};
use clearance_model::{
    json::entries,
    overlay_scope::STAND_IN,
    unjudged::{Gap, Shortfall, ShortfallKind},
};
use itertools::Itertools;

use crate::{
    charts::UnreadValue,
    failure::{FailureCause, RenderFailure},
    unit::{Holder, Owner, Unit, lineage},
};

/// What `owner` was itself rendered without, from the nearest unit to the outermost.
fn gaps_above<'u>(units: &'u [Unit], owner: &Owner) -> impl Iterator<Item = (&'u Unit, &'u Gap)> {
    let parent = if let Holder::Unit(parent) = owner.holder { Some(parent) } else { None };
    let above = parent.into_iter().flat_map(|parent| lineage(units, parent)).map(|at| &units[at]);
    above.flat_map(|unit| unit.order.gaps.iter().map(move |gap| (unit, gap)))
}

/// Whether it is an app-of-apps without the values that it gets when a cluster is set up.
pub(crate) fn lacks_bootstrap_values(unit: &Unit) -> bool {
    unit.has_only_defaults() && !unit.order.gaps.is_empty()
}

/// Whether a value that we have made up may have gone into `unit`.
pub(crate) fn has_stand_ins(units: &[Unit], unit: &Unit) -> bool {
    let is_below_gap = |owner: &Owner| gaps_above(units, owner).next().is_some();
    !unit.order.gaps.is_empty() || unit.owner.as_deref().is_some_and(is_below_gap)
}

/// Of an `owner` that gave nothing. `own_gap` is what its rendering lacked.
pub(crate) fn of_failure(
    units: &[Unit],
    owner: &Owner,
    own_gap: Option<&Gap>,
    failure: &RenderFailure,
    inputs: u64,
) -> Shortfall {
    let because = |gap: &Gap| Gap {
        is_partial: false,
        reason: format!("{failure}. That may be because {}", gap.reason),
        cure: gap.cure.clone(),
    };
    let is_its_own = matches!(failure.cause, FailureCause::Broken | FailureCause::RefusedValues);
    // Nothing says that a chart is ever deployed without the values that it asks for.
    let of_root = gaps_above(units, owner).find(|(unit, _)| lacks_bootstrap_values(unit));
    let has_stand_in = || owner.object["spec"].to_string().contains(STAND_IN) || failure.gap.reason.contains(STAND_IN);
    let lacking = own_gap.or(gaps_above(units, owner).map(|(_, gap)| gap).next().filter(|_| has_stand_in()));
    let (kind, gap) = match (of_root, lacking) {
        (Some((root, gap)), _) if is_its_own => {
            let reason = format!(
                "{} lacks the values that it gets when a cluster is set up",
                root.order.label.trim_start_matches("./")
            );
            (ShortfallKind::Incomplete, because(&Gap { reason, ..gap.clone() }))
        }
        (Some(_), _) => (ShortfallKind::Incomplete, failure.gap.clone()),
        _ if failure.gap.is_partial => (ShortfallKind::Incomplete, failure.gap.clone()),
        (_, Some(gap)) if is_its_own => (ShortfallKind::Unrendered, because(gap)),
        _ if is_its_own => (ShortfallKind::Failed, failure.gap.clone()),
        _ => (ShortfallKind::Unrendered, failure.gap.clone()),
    };
    Shortfall { kind, gap, inputs }
}

pub(crate) fn of_gap(gap: &Gap, unit: &Unit) -> Shortfall {
    Shortfall { kind: ShortfallKind::Incomplete, gap: gap.clone(), inputs: inputs(unit) }
}

pub(crate) fn inputs(unit: &Unit) -> u64 {
    unit.digest ^ u64::from(unit.has_new_facts)
}

/// `keys` lead to it where it is written.
fn of_unread(value: &UnreadValue, keys: Vec<String>) -> Shortfall {
    let reason = format!("chart `{}` never reads the value `{}`", value.chart, value.keys.join("."));
    let cure = value.nearest.as_ref().map_or("remove it, or move it to where the chart reads it".into(), |nearest| {
        format!("did you mean `{nearest}`?")
    });
    Shortfall { kind: ShortfallKind::UnreadValue(keys), gap: Gap { is_partial: true, reason, cure }, inputs: 0 }
}

/// The unread values of `unit` that are in no file of their own.
pub(crate) fn of_inline_values(unit: &Unit) -> impl Iterator<Item = Shortfall> {
    unit.unread.iter().filter(|value| value.file.is_none()).map(|value| {
        let holder = unit.values_at().unwrap_or_default().split('/').skip(1).map(String::from);
        of_unread(value, holder.chain(value.keys.clone()).collect())
    })
}

/// A source without manifests, which only carries what is to be told of a place in `file`.
fn about_file(file: &Path, keys: &[String], shortfall: Shortfall) -> Rendered {
    Rendered {
        name: format!("{} {} (rendered)", shown(file), keys.join(".")),
        provenance: Provenance {
            anchor: Some(Anchor { file: file.into(), object: None, keys: keys.into() }),
            ..Provenance::default()
        },
        shortfalls: vec![("Values", shown(file), shortfall)],
        ..Rendered::default()
    }
}

/// The values in files that none of the charts which get them reads.
pub(crate) fn of_values_files(units: &[&Unit], is_own: impl Fn(&Path) -> bool) -> Vec<Rendered> {
    let readers = units.iter().filter(|unit| unit.order.upgrades.is_none()).flat_map(|unit| &unit.tree.files).counts();
    let unread = units
        .iter()
        .flat_map(|unit| &unit.unread)
        .filter_map(|value| Some(((value.file.as_ref()?, value.outer_keys.as_ref().unwrap_or(&value.keys)), value)));
    let by_place = unread.into_group_map().into_iter().sorted_by_key(|(place, _)| *place);
    let by_none = by_place.filter(|((file, _), values)| {
        is_own(file) && (values[0].outer_keys.is_some() || readers.get(file) == Some(&values.len()))
    });
    by_none.map(|((file, keys), values)| about_file(file, keys, of_unread(values[0], keys.clone()))).collect()
}

pub(crate) fn of_unrendered_values(file: &Path, values: &serde_json::Value) -> Rendered {
    let gap = Gap {
        is_partial: false,
        reason: "no chart is rendered with this file".into(),
        cure: "name it in an environment of its chart in .clearance.yaml, or in `exclude` if nothing deploys it".into(),
    };
    let first = entries(values).map(|(key, _)| key.clone()).take(1).collect_vec();
    let inputs = std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), (file, values));
    about_file(file, &first, Shortfall { kind: ShortfallKind::Incomplete, gap, inputs })
}
