//! Changes to the fields of an object, as data.

use crate::route::Place;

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
