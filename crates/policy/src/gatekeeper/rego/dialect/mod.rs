//! Rewrites Rego so that the machine of `regorus` makes of it what OPA does. No line moves.

mod conflicts;
mod definedness;
mod demand;
mod functions;
mod heads;
mod negation;
mod syntax;
mod tables;
mod tree;

use std::num::NonZeroU32;

use regorus::unstable::{Module, Parser, Source};

pub(super) const LONGEST_LINE: NonZeroU32 = NonZeroU32::new(1 << 20).unwrap();
/// How deeply negations may lie in each other's operands.
const MOST_ROUNDS: usize = 8;

pub(super) fn rewritten(code: &str, is_v1: bool) -> anyhow::Result<String> {
    // What the lexer refuses, the parser reports.
    let mut code = syntax::spelled_out(&source(code)?).unwrap_or_else(|_| code.into());
    let mut module = parsed(&code, is_v1)?;
    // The last two are for speed, and must see every use of a rule. Other modules use those of a library.
    let passes = [functions::edits, heads::edits, conflicts::edits, demand::edits, tables::edits];
    let is_library = module.package.refr.span().text().starts_with("lib");
    for edits in &passes[..if is_library { 3 } else { 5 }] {
        let edits = edits(&code, &module);
        if !edits.is_empty() {
            code = tree::edited(&code, edits);
            module = parsed(&code, is_v1)?;
        }
    }
    for round in 0..MOST_ROUNDS {
        let edits = negation::edits(&code, &module, round);
        if edits.is_empty() {
            break;
        }
        code = tree::edited(&code, edits);
        module = parsed(&code, is_v1)?;
    }
    Ok(tree::edited(&code, definedness::edits(&code, &module)))
}

/// For the interpreter, which lacks only some syntax and some functions.
pub(super) fn completed(code: &str, is_v1: bool) -> anyhow::Result<String> {
    let code = syntax::spelled_out(&source(code)?).unwrap_or_else(|_| code.into());
    Ok(tree::edited(&code, functions::edits(&code, &parsed(&code, is_v1)?)))
}

pub(super) fn source(code: &str) -> anyhow::Result<Source> {
    Source::from_contents("rego".into(), code.into())
}

fn parsed(code: &str, is_v1: bool) -> anyhow::Result<Module> {
    let source = source(code)?;
    let mut parser = Parser::new(&source)?;
    parser.set_max_col(LONGEST_LINE);
    if is_v1 {
        parser.enable_rego_v1()?;
    }
    parser.parse()
}

/// The library draws the line at fault. Only its number and the complaint are kept.
pub(super) fn reason(error: &dyn std::fmt::Display) -> String {
    let text = error.to_string();
    let line = text.split_once("--> rego:").and_then(|(_, rest)| rest.split(':').next());
    let complaint =
        text.lines().rev().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_start_matches("error: ");
    line.map_or_else(|| complaint.into(), |line| format!("line {line} of the Rego: {complaint}"))
}
