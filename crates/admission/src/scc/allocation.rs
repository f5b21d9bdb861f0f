//! The IDs and the SELinux level that OpenShift gives to each namespace.

use clearance_model::{
    Namespace, Object, Text,
    security_policy::{IdRange, Ids, PolicyKind, SecurityPolicy},
};

/// What an ordinary project gets, which stands in where the facts do not say.
const ASSUMED_IDS: IdRange = IdRange { min: 1_000_660_000, max: 1_000_669_999 };
const ASSUMED_LEVEL: &str = "s0:c26,c5";
/// No project gets a lower ID by default, so a lower one is refused whatever the real range is.
const LOWEST_ALLOCATED: i64 = 1_000_000_000;

/// A namespace's `openshift.io/sa.scc.*` annotations. A part that is malformed is empty.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub users: Vec<IdRange>,
    pub groups: Vec<IdRange>,
    pub level: Text,
    pub ids_assumed: bool,
    pub(crate) level_assumed: bool,
}

impl Allocation {
    /// The words for an allocation that is assumed.
    pub(crate) const ASSUMPTION: &str =
        "a namespace without `openshift.io/sa.scc.*` annotations has the IDs 1000660000/10000 and the level s0:c26,c5";

    /// The allocation of `namespace`.
    pub fn of(namespace: Option<&Object<Namespace>>) -> Self {
        let annotation = |key: &str| namespace.and_then(|namespace| namespace.meta.annotations.get(key));
        let users = annotation("openshift.io/sa.scc.uid-range");
        let groups = annotation("openshift.io/sa.scc.supplemental-groups").or(users);
        let level = annotation("openshift.io/sa.scc.mcs");
        Self {
            users: users.map_or(Some(ASSUMED_IDS), block).into_iter().collect(),
            groups: groups
                .map_or(Some(vec![ASSUMED_IDS]), |list| list.split(',').map(block).collect())
                .unwrap_or_default(),
            level: level.unwrap_or(ASSUMED_LEVEL).into(),
            ids_assumed: users.is_none(),
            level_assumed: level.is_none(),
        }
    }

    /// Whether the real range might judge `id` differently from this one.
    pub(super) fn cannot_judge(&self, id: i64) -> bool {
        self.ids_assumed && id >= LOWEST_ALLOCATED
    }

    /// Why `scc` cannot be applied in this namespace, if it needs a part that is malformed.
    pub(super) fn defect_for(&self, scc: &SecurityPolicy) -> Option<&'static str> {
        let needs_groups = scc.fs_group == Ids::Allocated || scc.supplemental_groups == Ids::Allocated;
        let needs_level =
            scc.policy_kind == PolicyKind::Scc && scc.selinux.as_ref().is_some_and(|label| label.level.is_empty());
        if scc.run_as_user == Ids::Allocated && self.users.is_empty() {
            Some("unable to find pre-allocated uid annotation")
        } else if needs_level && self.level.is_empty() {
            Some("unable to find pre-allocated mcs annotation")
        } else {
            (needs_groups && self.groups.is_empty()).then_some("unable to find pre-allocated group annotation")
        }
    }
}

/// Reads `START/SIZE` or `START-END`. Like OpenShift, it ignores whatever follows, such as a second block.
fn block(text: &str) -> Option<IdRange> {
    let has_size = text.contains('/');
    let (start, rest) = text.split_once(if has_size { '/' } else { '-' })?;
    let number = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
    let leading = rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?;
    let (min, second) = (number(start.trim_start())?, number(leading)?);
    Some(IdRange { min, max: if has_size { min + second - 1 } else { second } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_ends_at_its_last_digit() {
        for text in ["1000/10", "1000-1009", " 1000/10 ", "1000/10,5000/10"] {
            assert_eq!(block(text), Some(IdRange { min: 1000, max: 1009 }), "{text}");
        }
        for text in ["", "1000", "1000/", "1000 /10", "1000-1009,5000/10"] {
            assert_eq!(block(text), None, "{text}");
        }
    }
}
