//! `not`. OPA evaluates the operands first, so `not f(input.absent)` does not hold, where the machine makes it hold.
//!
//! It is rewritten to `operand := input.absent; not f(operand)`.

use std::ops::Range;

use foldhash::HashSet;
use regorus::unstable::{BoolOp, Expr, Literal, Module, Rule, RuleHead};

use super::tree::{self, Edit, parts};

/// One round of rewriting. A negation inside another is left to a later round.
pub(super) fn edits(code: &str, module: &Module, round: usize) -> Vec<Edit> {
    let (globals, mut edits, mut rewritten) = (globals(module), Vec::new(), 0..0);
    for statement in tree::statements(module) {
        let (Literal::NotExpr { expr, .. }, own) = (&statement.literal, tree::range(code, &statement.span)) else {
            continue;
        };
        let mut operands = Operands { code, globals: &globals, found: Vec::new() };
        operands.of_negated(expr);
        if operands.found.is_empty() || rewritten.contains(&own.start) {
            continue;
        }
        let mut before = String::new();
        for operand in operands.found {
            let name = format!("__operand_{round}_{}", operand.start);
            before += &format!("{name} := {}; ", &code[operand.clone()]);
            edits.push((operand, name));
        }
        edits.extend(tree::surrounding(code, statement, &before, ""));
        rewritten = own;
    }
    edits
}

/// The names that stand for rules, and so may be undefined.
fn globals(module: &Module) -> HashSet<&str> {
    let rules = module.policy.iter().filter_map(|rule| match &**rule {
        Rule::Spec { head: RuleHead::Compr { refr, .. }, .. } => refr.span().text().split(['.', '[']).next(),
        _ => None,
    });
    let imports = module.imports.iter().filter_map(|import| match &import.r#as {
        Some(alias) => Some(alias.text()),
        None => import.refr.span().text().rsplit('.').next(),
    });
    rules.chain(imports).collect()
}

/// The parts of a negated expression that OPA evaluates before it, and that may be undefined.
struct Operands<'c> {
    code: &'c str,
    globals: &'c HashSet<&'c str>,
    found: Vec<Range<usize>>,
}

impl Operands<'_> {
    fn of_negated(&mut self, negated: &Expr) {
        match negated {
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
                [lhs, rhs].into_iter().for_each(|side| self.of_side(side));
            }
            Expr::RefDot { .. } | Expr::RefBrack { .. } => self.of_side(negated),
            Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. } => {}
            _ => parts(negated).into_iter().for_each(|part| self.add(part)),
        }
    }

    /// A side of an equality stays where it is if it is a reference. What that is made of does not.
    fn of_side(&mut self, side: &Expr) {
        match side {
            Expr::Var { .. } => {}
            Expr::RefDot { refr, .. } => self.of_side(refr),
            Expr::RefBrack { refr, index, .. } => {
                self.of_side(refr);
                self.add(index);
            }
            _ => self.add(side),
        }
    }

    fn add(&mut self, operand: &Expr) {
        match operand {
            Expr::Var { span, .. } if !self.globals.contains(span.text()) => {}
            Expr::String { .. }
            | Expr::RawString { .. }
            | Expr::Number { .. }
            | Expr::Bool { .. }
            | Expr::Null { .. } => {}
            Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. } => {}
            Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } => {
                parts(operand).into_iter().for_each(|part| self.add(part));
            }
            _ => self.found.push(tree::range(self.code, operand.span())),
        }
    }
}
