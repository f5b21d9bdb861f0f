//! Heads of rules. The machine passes over a function's `default`, and runs a loop in a head only if there is a body.

use regorus::unstable::{Expr, Module, Rule, RuleHead};

use super::tree::{self, Edit};

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let mut edits = Vec::new();
    for rule in &module.policy {
        match &**rule {
            Rule::Spec { head, bodies, span } if bodies.is_empty() && has_loop(head) => {
                let end = tree::range(code, span).end;
                edits.push((end..end, if module.rego_v1 { " if { true }" } else { " { true }" }.into()));
            }
            Rule::Default { span, refr, args, value, .. } if !args.is_empty() => {
                let (name, arguments) = (refr.span().text(), tree::parameters(args.len()));
                let cases = module.policy.iter().filter_map(|rule| tree::signature(rule)).map(|(own, _)| own.span());
                let own = cases.filter(|own| own.text() == name);
                edits.extend(own.map(|own| (tree::range(code, own), format!("__given_{name}"))));
                edits.push((
                    span.start as usize..tree::range(code, value.span()).start,
                    format!("__default_{name} := "),
                ));
                let given = format!("[__result | __result := __given_{name}({arguments})]");
                let whole = format!("\n{name}({arguments}) := array.concat({given}, [__default_{name}])[0]");
                edits.push((code.len()..code.len(), whole));
            }
            _ => {}
        }
    }
    edits
}

fn has_loop(head: &RuleHead) -> bool {
    match head {
        RuleHead::Set { key, .. } => key.as_deref().is_some_and(loops),
        RuleHead::Compr { refr, assign, .. } | RuleHead::Func { refr, assign, .. } => {
            loops(refr) || assign.as_ref().is_some_and(|assign| loops(&assign.value))
        }
    }
}

fn loops(expression: &Expr) -> bool {
    matches!(expression, Expr::RefBrack { index, .. } if matches!(**index, Expr::Var { .. }))
        || tree::parts(expression).into_iter().any(loops)
}
