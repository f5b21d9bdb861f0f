//! OPA answers `found[{"list": "containers"}]` with `list` bound. The machine would first work out all of `found`.
//!
//! Where a set is only ever asked in that way, its rules start by taking the values that are asked for.

use itertools::Itertools;
use regorus::unstable::{AssignOp, Expr, Literal, LiteralStmt, Module, Rule, RuleHead};

use super::tree::{self, Edit, words};

/// The string that an object has at this key.
fn string_at<'e>(object: &'e Expr, key: &str) -> Option<&'e Expr> {
    fields(object)
        .find(|(own, _)| *own == key)
        .map(|(_, value)| value)
        .filter(|value| matches!(value, Expr::String { .. }))
}

fn fields(object: &Expr) -> impl Iterator<Item = (&str, &Expr)> {
    let all = if let Expr::Object { fields, .. } = object { &fields[..] } else { &[] };
    let named = all.iter().filter(|(_, key, _)| matches!(**key, Expr::String { .. }));
    named.map(|(_, key, value)| (key.span().text(), &**value))
}

fn declares(statement: &LiteralStmt, variable: &str) -> bool {
    let declaring = match &statement.literal {
        Literal::SomeVars { .. } | Literal::SomeIn { .. } => statement.span.text(),
        Literal::Expr { expr, .. } => match &**expr {
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } => lhs.span().text(),
            _ => "",
        },
        _ => "",
    };
    words(declaring).contains(variable)
}

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let of_set = module.policy.iter().filter_map(|rule| match &**rule {
        Rule::Spec { head: RuleHead::Set { refr, key: Some(key), .. }, bodies, .. } => {
            Some((refr.span().text(), (&**key, bodies)))
        }
        _ => None,
    });
    let questions = tree::expressions(module).into_iter().filter_map(|expression| match expression {
        Expr::RefBrack { refr, index, .. } => Some((refr.span().text(), &**index)),
        _ => None,
    });
    let (questions, uses, mut edits) = (questions.into_group_map(), words(code).counts(), Vec::new());
    for (name, rules) in of_set.into_group_map() {
        let is_only_asked = |asked: &&Vec<&Expr>| uses.get(name) == Some(&(rules.len() + asked.len()));
        let Some(asked) = questions.get(name).filter(is_only_asked).filter(|_| name != "violation") else { continue };
        for (head, bodies) in &rules {
            let [body] = &bodies[..] else { continue };
            let binding = |(key, variable): (&str, &Expr)| {
                let own = Some(variable.span().text()).filter(|_| matches!(variable, Expr::Var { .. }))?;
                let values: Vec<_> = asked.iter().map(|one| string_at(one, key)).collect::<Option<_>>()?;
                let values = values.iter().map(|value| &code[tree::range(code, value.span())]).unique().join(", ");
                (!body.query.stmts.iter().any(|one| declares(one, own))).then(|| format!("{own} = [{values}][_]; "))
            };
            let start = fields(head).filter_map(binding).collect::<String>();
            let first = body.query.stmts.first().filter(|_| !start.is_empty());
            edits.extend(first.into_iter().flat_map(|first| tree::surrounding(code, first, &start, "")));
        }
    }
    edits
}
