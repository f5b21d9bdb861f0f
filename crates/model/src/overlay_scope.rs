//! Which inputs are in one cluster together.

use crate::{install::Install, route::SourceId};

/// Where a rendered input stands among the others. The default is a plain file's, which is with all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OverlayScope {
    /// The number of its chart, overlay or release, and those of the ones that deploy it.
    pub lineage: Vec<u32>,
    /// For each question that it answers, such as which overlay of a base, the question and the answer. Sorted.
    pub choices: Vec<(u32, u32)>,
    pub install: Install,
    /// It was rendered with [`STAND_IN`] for a value that the input lacks.
    pub has_stand_ins: bool,
    /// It was rendered as [`RELEASE_NAME`], since nobody named the release.
    pub is_unnamed: bool,
    /// It was rendered with its defaults, though an app-of-apps that could not be followed may give it values.
    pub may_get_values: bool,
}

/// Takes the place of a variable or a parameter that only the cluster has.
pub const STAND_IN: &str = "unknown";
/// What `helm template` calls a release that has no name.
pub const RELEASE_NAME: &str = "release-name";

impl OverlayScope {
    /// Alternatives answer some question differently.
    pub fn can_see(&self, other: &Self) -> bool {
        self.choices.iter().all(|(question, answer)| {
            let theirs = other.choices.binary_search_by_key(question, |(question, _)| *question);
            theirs.ok().is_none_or(|at| other.choices[at].1 == *answer)
        })
    }
}

/// The standing of each input, by its number less one.
#[derive(Debug, Default)]
pub struct OverlayScopes {
    /// Empty if nothing is rendered.
    pub rendered: Vec<OverlayScope>,
    /// Whether it was found in a folder, and not named by the user.
    pub found: Vec<bool>,
}

impl OverlayScopes {
    fn of(&self, source: SourceId) -> Option<&OverlayScope> {
        self.rendered.get((source.0 as usize).checked_sub(1)?)
    }

    /// Whether the objects of `source` exist for `asker`. Someone outside any file sees all.
    pub fn shows(&self, asker: Option<SourceId>, source: SourceId) -> bool {
        asker.and_then(|asker| self.of(asker).zip(self.of(source))).is_none_or(|(own, other)| own.can_see(other))
    }

    /// Whether another tool may still replace variables such as `${NAME}` in it.
    pub fn may_have_variables(&self, source: SourceId) -> bool {
        self.is_rendered(source) || (source.0 as usize).checked_sub(1).and_then(|at| self.found.get(at)) == Some(&true)
    }

    /// Whether the server objects to `value` for a `reason` that the real value may not give, since ours is made up.
    pub fn is_made_up(&self, source: SourceId, value: &str, reason: &str) -> bool {
        let is_too_long = || ["no more than", "Too long"].iter().any(|words| reason.contains(words));
        self.of(source).is_some_and(|scope| {
            (scope.has_stand_ins && value.contains(STAND_IN))
                || (scope.may_get_values && reason.starts_with("Required value"))
                || (scope.is_unnamed && value.contains(RELEASE_NAME) && is_too_long())
        })
    }

    pub fn install(&self, source: SourceId) -> Install {
        self.of(source).map(|scope| scope.install).unwrap_or_default()
    }

    /// Whether its lines are those of a renderer's output, which nobody can look at.
    pub fn is_rendered(&self, source: SourceId) -> bool {
        self.of(source).is_some_and(|scope| !scope.lineage.is_empty())
    }

    /// Whether some other input may not see this one.
    pub fn is_alternative(&self, source: SourceId) -> bool {
        self.of(source).is_some_and(|scope| !scope.choices.is_empty())
    }

    /// The inputs that some other may not see.
    pub fn alternatives(&self) -> impl Iterator<Item = SourceId> {
        (1..=self.rendered.len() as u32).map(SourceId).filter(|source| self.is_alternative(*source))
    }

    /// Whether `source` is a chart or overlay that is not `asker`, does not deploy it, and is not deployed by it.
    pub fn is_foreign(&self, asker: Option<SourceId>, source: SourceId) -> bool {
        let Some((own, other)) = asker.and_then(|asker| self.of(asker).zip(self.of(source))) else { return false };
        let is_within = |inner: &OverlayScope, outer: &OverlayScope| {
            outer.lineage.first().is_some_and(|unit| inner.lineage.contains(unit))
        };
        !other.lineage.is_empty() && !is_within(own, other) && !is_within(other, own)
    }
}
