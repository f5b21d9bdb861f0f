//! The user of an image that is not built yet.

use std::sync::LazyLock;

use foldhash::HashMap;
use parse_dockerfile::{Instruction, Stage};
use regex_lite::{Captures, Regex};

use crate::limits::PATH_BYTES;

/// Who the last stage of a Dockerfile runs as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum User {
    Set(String),
    /// That of the image with this name.
    OfBase(String),
    /// It depends on a build argument without a default, or on a variable of the base.
    Unknown,
}

/// A variable without a known value is `None`.
type Variables = HashMap<String, Option<String>>;

/// The error has its line.
pub fn user(text: &str) -> Result<User, (usize, String)> {
    let file = parse_dockerfile::parse(text).map_err(|error| (error.line(), error.to_string()))?;
    let mut global = Variables::default();
    file.global_args().for_each(|argument| assign(&argument.arguments.value, &Variables::default(), &mut global));
    let (mut named, mut last) = (HashMap::<String, (User, Variables)>::default(), User::Unknown);
    for Stage { from, instructions, .. } in file.stages() {
        let (mut user, mut variables) = match expand(&from.image.value, &global) {
            Some(base) if base == "scratch" => (User::Set(String::new()), Variables::default()),
            Some(base) => {
                named.get(&base.to_lowercase()).cloned().unwrap_or((User::OfBase(base), Variables::default()))
            }
            None => (User::Unknown, Variables::default()),
        };
        for instruction in instructions {
            match instruction {
                Instruction::Arg(argument) => assign(&argument.arguments.value, &global, &mut variables),
                Instruction::Env(env) => {
                    match env.arguments.value.split_once(char::is_whitespace).filter(|(key, _)| !key.contains('=')) {
                        Some((key, value)) => _ = variables.insert(key.into(), expand(value.trim(), &variables)),
                        None => assign(&env.arguments.value, &Variables::default(), &mut variables),
                    }
                }
                Instruction::User(line) => {
                    user = expand(line.arguments.value.trim(), &variables)
                        .map_or(User::Unknown, |name| User::Set(name.replace(['"', '\''], "")));
                }
                _ => {}
            }
        }
        named.extend(from.as_.as_ref().map(|(_, name)| (name.value.to_lowercase(), (user.clone(), variables))));
        last = user;
    }
    Ok(last)
}

/// A name without a value takes that of `defaults`.
fn assign(words: &str, defaults: &Variables, variables: &mut Variables) {
    for word in shlex::split(words).unwrap_or_default() {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) => (name, expand(value, variables)),
            None => (word.as_str(), defaults.get(&word).cloned().flatten()),
        };
        variables.insert(name.into(), value);
    }
}

fn expand(text: &str, variables: &Variables) -> Option<String> {
    static VARIABLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)(?::?-([^${}]*))?\})").ok());
    let value = |found: &Captures<'_>| {
        let known = found.get(1).or(found.get(2)).and_then(|name| variables.get(name.as_str())?.clone());
        known.or(found.get(3).map(|default| default.as_str().into())).unwrap_or("$".into())
    };
    let expanded = VARIABLE.as_ref().filter(|_| text.len() <= PATH_BYTES)?.replace_all(text, value);
    (!expanded.contains('$') && expanded.len() <= PATH_BYTES).then(|| expanded.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_stage_decides() {
        let set = |name: &str| User::Set(name.into());
        let cases = [
            ("FROM a AS build\nUSER 5\nFROM scratch\n", set("")),
            ("FROM a AS Base\r\nENV U=7 \\\r\n G=8\r\nFROM base\r\nuser $U:${G}\r\n", set("7:8")),
            ("ARG ID=9\nFROM a\nARG ID\nRUN <<END\nUSER 1\nEND\nUSER \"${ID}\"\n", set("9")),
            ("ARG ID=9\nFROM a\nUSER $ID\n", User::Unknown),
            ("FROM a\nENV NAME web\nUSER ${NAME:-other}\n", set("web")),
            ("ARG TAG=1\nFROM --platform=linux/amd64 base:${TAG}\n", User::OfBase("base:1".into())),
        ];
        for (text, expected) in cases {
            assert_eq!(user(text), Ok(expected), "{text}");
        }
        assert_eq!(user("FROM a\nUSRE 1\n").unwrap_err().0, 2);
    }
}
