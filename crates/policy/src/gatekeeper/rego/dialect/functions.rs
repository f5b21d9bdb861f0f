//! Built-in functions that templates use and the library lacks.

use regorus::unstable::{Expr, Literal, Module};

use super::tree::{self, Edit};
use crate::gatekeeper::rego::borrowed::FUNCTION;

/// Those that Rego v0 still has, each with a definition.
const DEPRECATED: [(&str, &str); 5] = [
    ("all", "all(items) := count([1 | items[_] != true]) == 0 { type_name(items) == {\"array\", \"set\"}[_] }"),
    ("any", "any(items) := count([1 | items[_] == true]) > 0 { type_name(items) == {\"array\", \"set\"}[_] }"),
    ("cast_array", "cast_array(items) := [item | item = items[_]]"),
    ("cast_set", "cast_set(items) := {item | item = items[_]}"),
    ("set_diff", "set_diff(one, other) := one - other"),
];

/// `print` always holds. The others are defined at the end, if the module calls them and has none of their name.
pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let is_own = |name: &str| {
        module.policy.iter().filter_map(|rule| tree::signature(rule)).any(|(own, _)| own.span().text() == name)
            || module.imports.iter().any(|import| import.span.text().ends_with(name))
    };
    let called = tree::expressions(module).into_iter().filter_map(|expression| match expression {
        Expr::Call { fcn, .. } => Some(fcn.span().text()),
        _ => None,
    });
    let (mut edits, called) = (Vec::new(), called.collect::<Vec<_>>());
    for statement in tree::statements(module) {
        let Literal::Expr { expr, .. } = &statement.literal else { continue };
        if matches!(&**expr, Expr::Call { fcn, .. } if fcn.span().text() == "print") && !is_own("print") {
            let range = tree::range(code, &statement.span);
            edits.push((range.clone(), format!("true{}", "\n".repeat(code[range].matches('\n').count()))));
        }
    }
    for expression in tree::expressions(module) {
        if let Expr::Call { fcn, params, .. } = expression
            && let (name @ ("yaml.marshal" | "yaml.unmarshal" | "yaml.is_valid"), [first, ..]) =
                (fcn.span().text(), &params[..])
        {
            let start = tree::range(code, fcn.span()).start;
            let open = start + code[start..tree::range(code, first.span()).start].find('(').unwrap_or_default();
            edits.push((start..open + 1, format!("{FUNCTION}(\"{name}\", ")));
        }
    }
    let lacking = DEPRECATED.iter().filter(|(name, _)| called.contains(name) && !is_own(name));
    edits.extend(lacking.map(|(_, definition)| (code.len()..code.len(), format!("\n{definition}"))));
    edits
}
