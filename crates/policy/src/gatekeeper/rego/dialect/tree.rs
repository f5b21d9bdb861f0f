//! The statements of a module, and edits to its text.

use std::ops::Range;

use itertools::Itertools;
use regorus::unstable::{Expr, Literal, LiteralStmt, Module, Query, Rule, RuleHead, Span};

/// Text to put in place of a range.
pub(super) type Edit = (Range<usize>, String);

/// Edits at one place keep their order.
pub(super) fn edited(code: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut copied) = (String::new(), 0);
    for (range, text) in &edits {
        out.extend([code.get(copied..range.start).unwrap_or_default(), text]);
        copied = range.end;
    }
    out + &code[copied..]
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// A span leaves out the quote of a string at either end.
pub(super) fn range(code: &str, span: &Span) -> Range<usize> {
    const QUOTES: [char; 2] = ['"', '`'];
    let (start, end) = (span.start as usize, span.end as usize);
    start - usize::from(code[..start].ends_with(QUOTES))..end + usize::from(code[end..].starts_with(QUOTES))
}

/// Puts further statements around one, in braces if it is a body that has none.
pub(super) fn surrounding(code: &str, statement: &LiteralStmt, before: &str, after: &str) -> [Edit; 2] {
    let Range { start, end } = range(code, &statement.span);
    let is_bare = code[..start].trim_end().strip_suffix("if").is_some_and(|rest| {
        rest.ends_with(char::is_whitespace) && !rest.rsplit('\n').next().unwrap_or_default().contains('#')
    });
    let (open, close) = if is_bare { ("{ ", " }") } else { ("", "") };
    [(start..start, format!("{open}{before}")), (end..end, format!("{after}{close}"))]
}

/// A function's name as it is written, and the number of its parameters.
pub(super) fn signature(rule: &Rule) -> Option<(&Expr, usize)> {
    let Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } = rule else { return None };
    matches!(**refr, Expr::Var { .. }).then(|| (&**refr, args.len()))
}

/// Those of a function that is written here.
pub(super) fn parameters(count: usize) -> String {
    (0..count).map(|position| format!("__argument_{position}")).join(", ")
}

/// The expressions directly inside one.
pub(super) fn parts(expression: &Expr) -> Vec<&Expr> {
    match expression {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().map(|item| &**item).collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [&**key, &**value]).collect(),
        Expr::UnaryExpr { expr: only, .. }
        | Expr::RefDot { refr: only, .. }
        | Expr::ArrayCompr { term: only, .. }
        | Expr::SetCompr { term: only, .. } => vec![only],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::ObjectCompr { key: lhs, value: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            key.iter().chain([value, collection]).map(|part| &**part).collect()
        }
        _ => Vec::new(),
    }
}

/// A part of a module.
enum Part<'m> {
    Statement(&'m LiteralStmt),
    Expression(&'m Expr),
}

/// Every statement, each before those inside it.
pub(super) fn statements(module: &Module) -> Vec<&LiteralStmt> {
    let statement = |part| if let Part::Statement(statement) = part { Some(statement) } else { None };
    all_parts(module).into_iter().filter_map(statement).collect()
}

pub(super) fn expressions(module: &Module) -> Vec<&Expr> {
    let expression = |part| if let Part::Expression(expression) = part { Some(expression) } else { None };
    all_parts(module).into_iter().filter_map(expression).collect()
}

fn all_parts(module: &Module) -> Vec<Part<'_>> {
    let mut found = Vec::new();
    for rule in &module.policy {
        let Rule::Spec { head, bodies, .. } = &**rule else { continue };
        let assigned = match head {
            RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => assign.as_ref().map(|one| &one.value),
            RuleHead::Set { key, .. } => key.as_ref(),
        };
        let values = bodies.iter().filter_map(|body| Some(&body.assign.as_ref()?.value));
        assigned.into_iter().chain(values).for_each(|value| in_expression(value, &mut found));
        bodies.iter().for_each(|body| in_query(&body.query, &mut found));
    }
    found
}

fn in_expression<'m>(expression: &'m Expr, found: &mut Vec<Part<'m>>) {
    found.push(Part::Expression(expression));
    if let Expr::ArrayCompr { query, .. } | Expr::SetCompr { query, .. } | Expr::ObjectCompr { query, .. } = expression
    {
        in_query(query, found);
    }
    parts(expression).into_iter().for_each(|part| in_expression(part, found));
}

fn in_query<'m>(query: &'m Query, found: &mut Vec<Part<'m>>) {
    for statement in &query.stmts {
        found.push(Part::Statement(statement));
        match &statement.literal {
            Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } | Literal::SomeIn { collection: expr, .. } => {
                in_expression(expr, found);
            }
            Literal::Every { domain, query, .. } => {
                in_expression(domain, found);
                in_query(query, found);
            }
            Literal::SomeVars { .. } => {}
        }
    }
}
