//! What a rule tells the user.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Text,
    model::Object,
    route::{Place, Route},
    rules::Rule,
};

/// The annotation `waive.clearance.dev/RULE: REASON` waives a rule for one object.
pub const WAIVER_PREFIX: &str = "waive.clearance.dev/";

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

/// The object that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectName {
    pub kind: &'static str,
    /// Empty for a cluster-wide object.
    pub namespace: Text,
    pub name: Text,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => f.write_str(self.kind),
            ("", name) => write!(f, "{} {name}", self.kind),
            (namespace, name) => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

/// A few words shown under a place.
#[derive(Clone, Debug)]
pub struct Label {
    pub place: Place,
    pub text: String,
}

/// A change to one field.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Gives the field this value, creating the mappings that lead to it.
    Set(serde_json::Value),
    /// Adds an item to the list, creating it if it is absent.
    Append(serde_json::Value),
    /// Removes the field or list item.
    Remove,
}

/// A change and the field that it applies to.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub place: Place,
    pub change: Change,
}

/// The cure of a finding, as data.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub edits: Vec<Edit>,
    /// How the edits can change the way the program runs. `None` when they cannot.
    pub risk: Option<&'static str>,
}

impl Fix {
    /// Several fixes as one, with the first risk among them. `None` if there are none.
    pub fn all(fixes: impl IntoIterator<Item = Self>) -> Option<Self> {
        fixes.into_iter().reduce(|mut all, fix| {
            all.edits.extend(fix.edits);
            Self { risk: all.risk.or(fix.risk), ..all }
        })
    }
}

/// One thing worth telling the user, with its place and its cure.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub object: ObjectName,
    pub message: String,
    /// The cause.
    pub label: Label,
    /// Other places that take part.
    pub related: Vec<Label>,
    /// Assumptions and context.
    pub notes: Vec<String>,
    pub help: String,
    pub fix: Option<Fix>,
    /// The reason that the object's own annotation gives for waiving the rule.
    pub waiver: Option<Text>,
}

impl Finding {
    /// A finding about the field of `object` at `route`.
    pub fn new<T>(rule: &'static Rule, object: &Object<T>, route: Route, message: impl Into<String>) -> Self {
        let waiver = object.meta.waivers().find(|(name, reason)| *name == rule.name && !reason.trim().is_empty());
        Self {
            rule,
            severity: rule.severity,
            object: object.full_name(),
            message: message.into(),
            label: Label { place: object.place(route), text: String::new() },
            related: Vec::new(),
            notes: Vec::new(),
            help: String::new(),
            fix: None,
            waiver: waiver.map(|(_, reason)| reason.into()),
        }
    }

    /// Sets the words under the cause.
    #[must_use]
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.label.text = text.into();
        self
    }

    /// Adds another place. One in a built-in object has no file, and is shown as a note.
    #[must_use]
    pub fn related(mut self, place: Place, text: impl Into<String>) -> Self {
        if place.origin.is_built_in() {
            return self.note(text);
        }
        self.related.push(Label { place, text: text.into() });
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
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = text.into();
        self
    }

    /// Sets the least change, as edits.
    #[must_use]
    pub fn fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.fix = fix.into();
        self
    }

    /// Replaces the rule's usual severity.
    #[must_use]
    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }
}
