//! What is defined. The machine goes on after `x := input.absent`, lets a parameter `_` take what is absent, and drops a
//! function that is only a head.

use regorus::unstable::{AssignOp, Expr, Literal, LiteralStmt, Module, Rule, RuleHead};

use super::tree::{self, Edit};

/// Holds of whatever is defined. The library would take `_ = x` for a statement that defines `x`, and run it first.
const IS_DEFINED: &str = r#" != "\u0000undefined""#;

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let mut edits = Vec::new();
    for rule in &module.policy {
        let Rule::Spec { head: RuleHead::Func { args, assign, .. }, bodies, span } = &**rule else { continue };
        if assign.is_none() && bodies.is_empty() {
            let end = tree::range(code, span).end;
            edits.push((end..end, " := true".into()));
        }
        for parameter in args {
            let end = parameter.span().end as usize;
            edits.extend(
                (parameter.span().text() == "_" && matches!(**parameter, Expr::Var { .. }))
                    .then(|| (end..end, format!("_unused_{end}"))),
            );
        }
    }
    for statement in tree::statements(module) {
        let Some(target) = target(statement) else { continue };
        let mut tests = String::new();
        test_each_variable(target, &mut tests);
        edits.extend(tree::surrounding(code, statement, "", &tests));
    }
    edits
}

/// What stands before `:=`.
fn target(statement: &LiteralStmt) -> Option<&Expr> {
    let Literal::Expr { expr, .. } = &statement.literal else { return None };
    if let Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } = &**expr { Some(lhs) } else { None }
}

fn test_each_variable(target: &Expr, tests: &mut String) {
    match target {
        Expr::Var { span, .. } if span.text() != "_" => tests.extend(["; ", span.text(), IS_DEFINED]),
        _ => tree::parts(target).into_iter().for_each(|part| test_each_variable(part, tests)),
    }
}
