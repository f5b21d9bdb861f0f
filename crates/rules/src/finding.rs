//! A rule, and what it tells the user.

use std::{
    cell::RefCell,
    fmt,
    hash::BuildHasher,
    num::NonZeroU32,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use clearance_cluster::Cluster;
use clearance_model::{
    Object, ObjectName, Text,
    edit::Fix,
    is_same,
    route::{Place, Route, Step},
};
use foldhash::fast::FixedState;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::survey::{Judged, Survey};

/// How much a finding matters. Only errors fail a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A rule and its documentation.
#[derive(Debug)]
pub struct Rule {
    /// Stable: configurations, waivers and baselines refer to it.
    pub name: &'static str,
    pub severity: Severity,
    /// One line, without a full stop.
    pub summary: &'static str,
    /// Why it matters and what to do, in Markdown.
    pub explanation: &'static str,
    /// The flags under which `check` reports the rule for `bad` and not for `good`. A test runs both.
    pub flags: &'static [&'static str],
    pub bad: &'static str,
    pub good: &'static str,
    pub check: Check,
    pub properties: &'static [Property],
}

/// A way in which other code treats a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// They say why an object is not admitted.
    Refusal,
    /// That is for its security settings, whose cures depend on each other and are planned together.
    SecurityRefusal,
    /// Their cure is a judgement that only a person can make, or is not needed for anything to work.
    LeftToPeople,
    /// They are reported of an object that is only a fact, too.
    AboutFactsToo,
    /// They conclude something from the absence of an object, so the rule must see all of these kinds.
    NeedsAll(&'static [&'static str]),
    /// They tell of a container that starts and may then fail.
    AfterStart,
    /// The webhook runs the rule unless it is told otherwise.
    InWebhook,
}

impl Rule {
    pub fn has(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }

    /// Whether it cannot run, because a kind that it needs could not be listed.
    pub fn is_unanswerable(&self, cluster: &Cluster) -> bool {
        self.properties
            .iter()
            .any(|one| matches!(one, Property::NeedsAll(kinds) if cluster.forbidden(kinds, "").is_some()))
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// What a rule looks at.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// One workload at a time.
    Workload(fn(&Judged<'_>) -> Vec<Finding>),
    /// The whole cluster. Findings about objects that are only facts are dropped afterwards.
    Cluster(fn(&Survey<'_>) -> Vec<Finding>),
    /// The same, where objects replace others. Its examples are the two: `good`, then `bad`.
    Update(fn(&Survey<'_>) -> Vec<Finding>),
    /// The cluster before a change and after it. Its examples are the two: `good`, then `bad`.
    Change(fn(&Survey<'_>, &Survey<'_>) -> Vec<Finding>),
}

/// A few words shown under a place.
#[derive(Clone, Debug)]
pub struct Label {
    pub place: Place,
    pub text: Arc<str>,
}

/// One thing worth telling the user, with its place and its cure. It dereferences to its fields.
///
/// They are behind a pointer, because lists of findings are gathered, sorted and split, and can be very long.
#[derive(Clone, Debug)]
pub struct Finding(Box<FindingFields>);

impl Deref for Finding {
    type Target = FindingFields;

    fn deref(&self) -> &FindingFields {
        &self.0
    }
}

impl DerefMut for Finding {
    fn deref_mut(&mut self) -> &mut FindingFields {
        &mut self.0
    }
}

#[derive(Clone, Debug)]
pub struct FindingFields {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub object: Arc<ObjectName>,
    pub message: String,
    /// The cluster's own policy that it speaks for.
    pub policy: Option<Text>,
    /// What is wrong, without the object's name, where many objects may share one reason.
    pub reason: Option<Box<str>>,
    /// The cause.
    pub label: Label,
    /// Other places that take part. The findings of one policy share its place.
    pub related: Vec<Arc<Label>>,
    /// Assumptions and context.
    pub notes: Vec<String>,
    pub help: Arc<str>,
    /// Where the shell command starts with which `help` ends.
    command_start: Option<NonZeroU32>,
    pub fix: Option<Box<Fix>>,
    /// The reason that the object's own annotation gives for waiving the rule.
    pub waiver: Option<Text>,
}

/// Before a policy's name, in a waiver or in the configuration, where a rule's name would stand.
pub const POLICY_PREFIX: &str = "policy.";

/// What a finding is about, in terms that outlast a move of its lines: baselines, SARIF and the webhook all go by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FindingIdentity {
    pub rule: &'static str,
    pub object: ObjectName,
    /// Without list positions, which change when an item is added. For a policy's finding, the policy.
    pub field: String,
}

impl fmt::Display for FindingIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.rule, self.object, self.field)
    }
}

impl Finding {
    /// The identity of the cause.
    pub fn identity(&self) -> FindingIdentity {
        self.identity_at(&self.label)
    }

    /// That, and the identity of each other field of the same object that takes part.
    pub fn identities(&self) -> impl Iterator<Item = FindingIdentity> {
        let own = self.labels().filter(|label| label.place.origin == self.label.place.origin);
        own.map(|label| self.identity_at(label))
    }

    /// The cause, and then the other places.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        std::iter::once(&self.label).chain(self.related.iter().map(Arc::as_ref))
    }

    fn identity_at(&self, label: &Label) -> FindingIdentity {
        let keys = label.place.route.0.iter().filter(|step| matches!(step, Step::Key(_)));
        FindingIdentity {
            rule: self.rule.name,
            object: ObjectName::clone(&self.object),
            field: self
                .policy
                .as_ref()
                .map_or_else(|| Route(keys.cloned().collect()).to_string(), |name| format!("{POLICY_PREFIX}{name}")),
        }
    }

    /// A finding about the field of `object` at `route`.
    pub fn new<T>(rule: &'static Rule, object: &Object<T>, route: Route, message: impl AsRef<str>) -> Self {
        let waiver = object.meta.waivers().find(|(name, reason)| *name == rule.name && !reason.trim().is_empty());
        Self(Box::new(FindingFields {
            rule,
            severity: rule.severity,
            object: shared_name(object.full_name()),
            // A copy, because `format!` leaves up to as much room again as it fills.
            message: message.as_ref().into(),
            policy: None,
            reason: None,
            label: Label { place: object.place(route), text: shared("") },
            related: Vec::new(),
            notes: Vec::new(),
            help: shared(""),
            command_start: None,
            fix: None,
            waiver: waiver.map(|(_, reason)| reason.into()),
        }))
    }

    /// Says so if the cause is a field that an operator builds, and drops a fix that would edit such a field.
    pub(crate) fn tell_built(&mut self) {
        self.fix.take_if(|fix| fix.edits.iter().any(|edit| edit.place.route.is_built()));
        if !self.label.place.route.is_built() {
            return;
        }
        // They would all be shown under the same line.
        let FindingFields { label: cause, related, .. } = &mut *self.0;
        let built = related.extract_if(.., |one| one.place.origin == cause.place.origin && one.place.route.is_built());
        let mut texts: Vec<_> =
            built.filter(|one| one.text != cause.text).map(|one| one.text.to_string()).unique().collect();
        if self.fix.is_none() && self.rule.has(Property::SecurityRefusal) {
            texts.push("the operator builds this part of the pod, and the resource has no field for it".into());
        }
        self.notes.splice(..0, texts);
    }

    /// Sets the words under the cause.
    #[must_use]
    pub fn label(mut self, text: impl AsRef<str>) -> Self {
        self.label.text = shared(text.as_ref());
        self
    }

    /// Adds another place. One in a built-in object has no file, and is shown as a note.
    #[must_use]
    pub fn related(self, place: Place, text: impl AsRef<str>) -> Self {
        self.related_to(Label { place, text: shared(text.as_ref()) }.into())
    }

    #[must_use]
    pub(crate) fn related_to(mut self, label: Arc<Label>) -> Self {
        if label.place.origin.is_built_in() {
            return self.note(&*label.text);
        }
        self.related.push(label);
        self
    }

    /// Sets what is wrong, without the object's name.
    #[must_use]
    pub(crate) fn reason(mut self, reason: &str) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Adds an assumption or a piece of context.
    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// Sets the least change or grant, in words.
    #[must_use]
    pub fn help(mut self, text: impl AsRef<str>) -> Self {
        (self.help, self.command_start) = (shared(text.as_ref()), None);
        self
    }

    /// Ends the help with a shell command that carries it out.
    #[must_use]
    pub(crate) fn command(self, command: Option<impl fmt::Display>) -> Self {
        let Some(command) = command else { return self };
        let words = format!("{}: ", self.help);
        let mut finding = self.help(format!("{words}{command}"));
        finding.command_start = u32::try_from(words.len()).ok().and_then(NonZeroU32::new);
        finding
    }

    /// The words of the help, and the shell command at its end, which is empty if there is none.
    pub fn help_and_command(&self) -> (&str, &str) {
        let parts = self.command_start.and_then(|start| self.help.split_at_checked(start.get() as usize));
        parts.unwrap_or((&self.help, ""))
    }

    /// Sets the least change, as edits.
    #[must_use]
    pub fn fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.fix = fix.into().map(Box::new);
        self
    }

    /// Replaces the rule's usual severity.
    #[must_use]
    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }
}

/// `text`, in the copy that a recent finding has if one does. Most helps and labels are those of many findings.
fn shared(text: &str) -> Arc<str> {
    const SLOTS: usize = 1024;
    thread_local! {
        static RECENT: RefCell<Vec<Option<Arc<str>>>> = RefCell::new(vec![None; SLOTS]);
    }
    RECENT.with_borrow_mut(|recent| match &mut recent[FixedState::default().hash_one(text) as usize % SLOTS] {
        Some(known) if is_same(known, text) => known.clone(),
        slot => slot.insert(text.into()).clone(),
    })
}

/// The same for an object's name. The findings of one object are made one after the other.
fn shared_name(name: ObjectName) -> Arc<ObjectName> {
    thread_local! {
        static LAST: RefCell<Option<Arc<ObjectName>>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| match last {
        Some(known) if **known == name => known.clone(),
        slot => slot.insert(name.into()).clone(),
    })
}
