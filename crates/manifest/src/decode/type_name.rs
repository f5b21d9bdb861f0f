//! Which kind an object is.

use clearance_model::{
    Text,
    api_resource::group_of,
    fact_kinds::{FACT_KINDS, FactKind},
    workload::{WORKLOAD_KINDS, WorkloadKind},
};

use crate::Node;

/// An object's `apiVersion` and `kind`. A part that is absent is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeName {
    pub api_version: Text,
    pub kind: Text,
}

impl TypeName {
    pub fn of(object: Node<'_>) -> Self {
        let field = |name| object.get(name).and_then(Node::as_str).unwrap_or_default().into();
        Self { api_version: field("apiVersion"), kind: field("kind") }
    }

    /// The type that a list of this type gives to items that state none.
    pub(crate) fn of_items(self) -> Self {
        Self { kind: self.kind.strip_suffix("List").unwrap_or(&self.kind).into(), ..self }
    }

    pub fn is_absent(&self) -> bool {
        self.api_version.is_empty() && self.kind.is_empty()
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Whether this is the kind that `group` serves now. Many kinds began in `extensions` or in the core group,
    /// and no custom resource has a group without a dot.
    fn is_in(&self, group: &str) -> bool {
        !self.group().contains('.') || self.group() == group
    }

    pub fn workload(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::named(&self.kind).filter(|kind| self.is_in(group_of(kind.api_version)))
    }

    /// Why no cluster serves this type, where it is a slip for one that gates read. Ignoring it would pass it unjudged.
    pub fn slip(&self) -> Option<String> {
        let workloads = WORKLOAD_KINDS.iter().map(|kind| (group_of(kind.api_version), kind.name));
        let is_near =
            |written: &str, known: &str| strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase()) <= 1;
        let meant = workloads.chain(FACT_KINDS.iter().map(|kind| (kind.group, kind.name))).find(|(group, kind)| {
            let is_kind = self.kind.len().abs_diff(kind.len()) <= 1
                && share_an_end(&self.kind, kind)
                && is_near(&self.kind, kind);
            is_kind && (self.is_in(group) || is_near(self.group(), group))
        });
        let advice = match meant {
            Some(("", kind)) => format!("did you mean {kind}?"),
            Some((group, kind)) => format!("did you mean {kind} of {group}?"),
            None if self.kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => return None,
            None => "a kind has only ASCII letters and digits".into(),
        };
        Some(format!("no matches for kind {:?} in version {:?}: {advice}", self.kind, self.api_version))
    }

    pub fn fact(&self) -> Option<&'static FactKind> {
        let mut kinds = FACT_KINDS.iter();
        kinds.find(|kind| kind.name == self.kind && self.is_in(kind.group))
    }
}

/// One slip leaves the first or the last letter as it was, which is far quicker to see than a distance.
fn share_an_end(one: &str, other: &str) -> bool {
    let ends = |text: &str| {
        [text.bytes().next(), text.bytes().next_back()].map(|end| end.map(|byte| byte.to_ascii_lowercase()))
    };
    ends(one).into_iter().zip(ends(other)).any(|(own, other)| own == other)
}
