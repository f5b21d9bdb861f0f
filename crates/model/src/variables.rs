//! A container's environment, as far as the kubelet puts it into other fields.

use foldhash::HashMap;

use crate::{Text, fields::Fields};

/// No path is longer, and variables that repeat each other could grow without end.
const LONGEST: usize = 4096;

/// Linux takes no argument or variable of this many bytes.
const TOO_LONG: usize = 128 << 10;

/// A text after the kubelet has replaced each `$(NAME)` in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expanded {
    Known(Text),
    /// Nothing defines the variable `name`, which therefore stays in `text` as it is written.
    Undefined {
        text: Text,
        name: Text,
    },
    /// A part of it comes from another object, or from the cluster.
    Unknown,
}

impl Expanded {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Known(text) | Self::Undefined { text, .. } => Some(text),
            Self::Unknown => None,
        }
    }
}

/// Why no process can be given an argument or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unpassable {
    NulByte,
    NotText,
    TooLong,
}

impl Unpassable {
    /// A variable's `length` counts its name and the `=`.
    pub fn of(has_nul: bool, length: usize) -> Option<Self> {
        has_nul.then_some(Self::NulByte).or((length >= TOO_LONG).then_some(Self::TooLong))
    }
}

/// The variables of one container.
pub(crate) struct Variables<'t> {
    values: HashMap<&'t str, Expanded>,
    /// `envFrom` may define any other.
    is_open: bool,
}

impl<'t> Variables<'t> {
    pub fn read<N: Fields<'t>>(container: N) -> Self {
        let mut all = Self { values: HashMap::default(), is_open: container.each("envFrom").next().is_some() };
        for variable in container.each("env") {
            // A snapshot has no values, so an absent one is not taken to be empty.
            let value = variable.field("value").filter(|_| variable.field("valueFrom").is_none());
            let value = value.map_or(Expanded::Unknown, |_| all.expand(variable.text("value")));
            all.values.insert(variable.text("name"), value);
        }
        all
    }

    pub fn get(&self, name: &str) -> Option<&Expanded> {
        self.values.get(name)
    }

    /// An empty variable counts as undefined too, as it does in `subPathExpr`.
    pub fn expand(&self, mut rest: &str) -> Expanded {
        let (mut text, mut undefined) = (Text::default(), None);
        while let Some((before, after)) = rest.split_once('$').filter(|_| text.len() + rest.len() <= LONGEST) {
            text.push_str(before);
            let Some((name, after)) = after.strip_prefix('(').and_then(|inside| inside.split_once(')')) else {
                text.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match self.values.get(name).map(Expanded::text) {
                Some(Some("")) => undefined = undefined.or(Some(name)),
                Some(Some(value)) => text.push_str(value),
                None if !self.is_open && !is_of_service(name) => {
                    undefined = undefined.or(Some(name));
                    text.extend(["$(", name, ")"]);
                }
                _ => return Expanded::Unknown,
            }
            rest = after;
        }
        if text.len() + rest.len() > LONGEST {
            return Expanded::Unknown;
        }
        text.push_str(rest);
        match undefined {
            Some(name) => Expanded::Undefined { text, name: name.into() },
            None => Expanded::Known(text),
        }
    }
}

/// Whether the kubelet may define it for one of the namespace's Services.
fn is_of_service(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.contains("_PORT")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_earlier_variables_are_put_in() {
        let container = json!({"env": [
            {"name": "A", "value": "a$(B)"}, {"name": "B", "value": "b"}, {"name": "C", "valueFrom": {}},
        ]});
        let variables = Variables::read(&container);
        assert_eq!(variables.expand("$(A)/$(B)/$$(B)/$x/$(").text(), Some("a$(B)/b/$(B)/$x/$("));
        assert_eq!(variables.expand("$(D)"), Expanded::Undefined { text: "$(D)".into(), name: "D".into() });
        assert_eq!([variables.expand("$(C)"), variables.expand("$(DB_PORT)")], [Expanded::Unknown, Expanded::Unknown]);
    }

    #[test]
    fn variables_that_double_each_other_stay_small() {
        let mut env = vec![json!({"name": "A", "value": "a"})];
        env.resize(99, json!({"name": "A", "value": "$(A)$(A)"}));
        assert_eq!(Variables::read(&json!({"env": env})).get("A"), Some(&Expanded::Unknown));
    }
}
