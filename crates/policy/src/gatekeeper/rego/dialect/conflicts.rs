//! Passes each result of a rule that may have two through `conflicts::record`.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use itertools::Itertools;
use regorus::unstable::{Expr, Module, Rule, RuleAssign, RuleHead};

use super::tree::{self, Edit, words};
use crate::gatekeeper::rego::borrowed::FUNCTION;

/// One definition of a rule or a function.
struct Case<'m> {
    rule: &'m Rule,
    refr: &'m Expr,
    arity: Option<usize>,
    /// Where the head ends, if it has no value and so gives `true`.
    bare_end: Option<usize>,
    assigns: Vec<&'m RuleAssign>,
}

impl<'m> Case<'m> {
    fn of(code: &str, rule: &'m Rule) -> Option<Self> {
        let Rule::Spec { head, bodies, .. } = rule else { return None };
        let (refr, arity, assign, span) = match head {
            RuleHead::Compr { refr, assign, span } => (refr, None, assign, span),
            RuleHead::Func { refr, args, assign, span } => (refr, Some(args.len()), assign, span),
            RuleHead::Set { .. } => return None,
        };
        let assigns = assign.iter().chain(bodies.iter().filter_map(|body| body.assign.as_ref()));
        let assigns = assigns.unique_by(|one| one.span.start).collect();
        let bare_end = assign.is_none().then(|| tree::range(code, span).end);
        Some(Self { rule, refr, arity, bare_end, assigns })
    }

    /// The rule's name, and the key if it is an object's. `None` where the key is no plain term.
    fn name_and_key(&self, code: &'m str) -> Option<(&'m str, &'m str)> {
        match self.refr {
            Expr::Var { .. } => Some((self.refr.span().text(), "null")),
            Expr::RefBrack { refr, index, .. } if matches!(**refr, Expr::Var { .. }) && self.bare_end.is_none() => {
                let key = &code[tree::range(code, index.span())];
                (!key.contains('\n') && !words(key).contains(&"_")).then(|| (refr.span().text(), key))
            }
            _ => None,
        }
    }

    fn may_loop(&self) -> bool {
        let text = self.rule.span().text();
        text.contains('[') || words(text).contains(&"some")
    }
}

fn is_constant(value: &Expr) -> bool {
    matches!(value, Expr::String { .. } | Expr::Number { .. } | Expr::Bool { .. } | Expr::Null { .. })
}

fn may_conflict(cases: &[Case<'_>]) -> bool {
    let values = || cases.iter().flat_map(|case| &case.assigns).map(|one| &*one.value);
    let implied = cases.iter().filter_map(|case| case.bare_end).map(|_| "true");
    let is_one_constant =
        values().all(is_constant) && values().map(|value| value.span().text()).chain(implied).all_equal();
    !is_one_constant && (cases.len() > 1 || cases.iter().any(Case::may_loop))
}

pub(super) fn edits(code: &str, module: &Module) -> Vec<Edit> {
    let cases = module.policy.iter().filter_map(|rule| Case::of(code, rule));
    let rules = cases.filter_map(|case| Some((case.name_and_key(code)?.0, case))).into_group_map();
    let (digest, mut edits, mut appended) = (FixedState::default().hash_one(code), Vec::new(), String::new());
    for (name, cases) in rules.iter().filter(|(_, cases)| may_conflict(cases)).sorted_by_key(|(name, _)| **name) {
        let complaint = match (cases[0].arity, cases[0].refr) {
            (Some(_), _) => "functions must not produce multiple outputs for same inputs",
            (None, Expr::Var { .. }) => "complete rules must not produce multiple outputs",
            (None, _) => "object keys must be unique",
        };
        let call = format!("{FUNCTION}(\"{complaint}: {digest:x} {name}\"");
        for case in cases {
            let key = case.name_and_key(code).map_or("null", |(_, key)| key);
            edits.extend(case.bare_end.map(|end| (end..end, format!(" = {call}, [null, true])"))));
            for range in case.assigns.iter().map(|assign| tree::range(code, &assign.span)) {
                let start = range.start + code[range.clone()].find('=').unwrap_or_default() + 1;
                edits.extend([(start..start, format!(" {call}, [{key}, (")), (range.end..range.end, ")])".into())]);
            }
        }
        if let Some(arity) = cases[0].arity {
            let keyword = if module.rego_v1 { "if" } else { "" };
            appended += &format!("\n{name}({}) = null {keyword} {{ {call}, null) }}", tree::parameters(arity));
        }
    }
    edits.extend((!appended.is_empty()).then_some((code.len()..code.len(), appended)));
    edits
}
