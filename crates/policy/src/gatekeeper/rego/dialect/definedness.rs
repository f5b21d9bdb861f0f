//! What is defined. The machine goes on after `x := input.absent`, lets a parameter `_` take what is absent, and drops a
//! function that is only a head.

use foldhash::HashSet;
use regorus::unstable::{AssignOp, Expr, Literal, LiteralStmt, Module, Rule, RuleHead};

use super::tree::{self, Edit};

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let (mut edits, mut unified) = (Vec::new(), HashSet::default());
    for rule in &module.policy {
        let Rule::Spec { head, bodies, span } = &**rule else { continue };
        if matches!(head, RuleHead::Func { assign: None, .. }) && bodies.is_empty() {
            let end = tree::range(code, span).end;
            edits.push((end..end, " := true".into()));
        }
        for parameter in if let RuleHead::Func { args, .. } = head { &args[..] } else { &[] } {
            let end = parameter.span().end as usize;
            edits.extend(
                (parameter.span().text() == "_" && matches!(**parameter, Expr::Var { .. }))
                    .then(|| (end..end, format!("_unused_{end}"))),
            );
        }
        // The library would run a test of the rule's own result too early. Unification needs none.
        let (RuleHead::Func { assign: of_head, .. } | RuleHead::Compr { assign: of_head, .. }) = head else { continue };
        let results = bodies.iter().map(|body| &body.assign).chain([of_head]).flatten();
        let results: Vec<_> = results.map(|assign| assign.value.span().text()).collect();
        for statement in bodies.iter().flat_map(|body| &body.query.stmts) {
            if let Some(Expr::Var { span, .. }) = target(statement)
                && results.contains(&span.text())
                && let Some(gap) = code[span.end as usize..].find(":=")
            {
                edits.push((span.end as usize + gap..span.end as usize + gap + 1, String::new()));
                unified.insert(statement.sidx);
            }
        }
    }
    for statement in tree::statements(module).into_iter().filter(|statement| !unified.contains(&statement.sidx)) {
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
        Expr::Var { span, .. } if span.text() != "_" => tests.extend(["; _ = ", span.text()]),
        _ => tree::parts(target).into_iter().for_each(|part| test_each_variable(part, tests)),
    }
}
