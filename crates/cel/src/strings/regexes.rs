//! Regular expressions in RE2's syntax, compiled once on each thread.

use std::{cell::RefCell, rc::Rc};

use foldhash::HashMap;
use regex::{Regex, RegexBuilder};

use crate::value::{Fallible, Fault, Meter};

const MOST_KEPT: usize = 256;
const LARGEST_PROGRAM: usize = 1 << 20;

thread_local! {
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

/// The compiled `pattern`, with the work of running it over `text` spent.
pub fn for_text(pattern: &str, text: &str, meter: &Meter) -> Fallible<Rc<Regex>> {
    meter.spend_text((text.len() + 8).saturating_mul(pattern.len() / 8 + 1))?;
    if let Some(regex) = COMPILED.with_borrow(|compiled| compiled.get(pattern).cloned()) {
        return Ok(regex);
    }
    meter.spend(10_000)?;
    let regex = Rc::new(compile(pattern)?);
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() >= MOST_KEPT {
            compiled.clear();
        }
        compiled.insert(pattern.into(), regex.clone());
    });
    Ok(regex)
}

/// Whether RE2 takes `pattern`. This costs far less than compiling it.
pub fn is_valid(pattern: &str) -> bool {
    regex_syntax::ast::parse::ParserBuilder::new().octal(true).build().parse(&translated(pattern)).is_ok()
}

pub fn compile(pattern: &str) -> Fallible<Regex> {
    RegexBuilder::new(&translated(pattern)).octal(true).size_limit(LARGEST_PROGRAM).build().map_err(|error| match error
    {
        regex::Error::Syntax(words) => {
            let reason = words.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Fault::Error(format!("error parsing regexp: {reason}: `{pattern}`"))
        }
        _ => Fault::lacks("a regular expression of this size"),
    })
}

/// RE2's classes are ASCII, it has `\Q…\E`, and it takes as text some marks that mean more to the `regex` crate.
fn translated(pattern: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let mut copy = |length: usize, rest: &mut &str| {
            out.extend([c].into_iter().chain(rest[..length].chars()));
            *rest = &rest[length..];
        };
        match c {
            '\\' if rest.starts_with(['p', 'P', 'x']) && rest[1..].starts_with('{') => {
                copy(rest.find('}').map_or(1, |end| end + 1), &mut rest);
            }
            '\\' => rest = escape(rest, &mut out),
            '[' if !in_class => {
                in_class = true;
                let opening = ["^]", "^", "]"].iter().find(|start| rest.starts_with(**start));
                copy(opening.map_or(0, |start| start.len()), &mut rest);
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                copy(rest.find(":]").map_or(0, |end| end + 2), &mut rest)
            }
            ']' => {
                in_class = false;
                out.push(c);
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '-' if in_class && out.ends_with(['-', ']']) => out.push_str("\\-"),
            '{' if !in_class && !is_repetition(rest) => out.push_str("\\{"),
            _ => out.push(c),
        }
    }
    out
}

/// Translates the escape that `rest` starts with, and returns what follows it.
fn escape<'p>(rest: &'p str, out: &mut String) -> &'p str {
    let mut after = rest.chars();
    match after.next() {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[0-9A-Za-z_]"),
        Some('W') => out.push_str("[^0-9A-Za-z_]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some('b') => out.push_str(r"(?-u:\b)"),
        Some('B') => out.push_str(r"(?-u:\B)"),
        Some('Q') => {
            let (quoted, after) = after.as_str().split_once(r"\E").unwrap_or((after.as_str(), ""));
            out.push_str(&regex::escape(quoted));
            return after;
        }
        Some(mark @ ('<' | '>')) => out.push(mark),
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    after.as_str()
}

fn is_repetition(after_brace: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let rest = after_brace.trim_start_matches(is_digit);
    rest.len() < after_brace.len()
        && rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(is_digit).starts_with('}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn follows_re2() {
        for (pattern, text, matches) in [
            (r"^\w$", "é", false),
            (r"^\p{L}{1,2}$", "é", true),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^\Qa.b\E$", "axb", false),
            ("^{a}[[a&&]$", "{a}&", true),
            (r"^[[:alpha:]]\<$", "a<", true),
        ] {
            assert_eq!(super::compile(pattern).unwrap().is_match(text), matches, "{pattern}");
        }
    }
}
