//! What the names of rules and imports stand for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use regorus::unstable::{Expr, Module, Rule, RuleHead};

use super::{Compiled, Key, Obstacle, lacking};

/// From `data` or `input` down.
pub(super) type Path<'m> = Vec<&'m str>;

/// One definition of a rule.
pub(super) struct Definition<'m> {
    /// The position of its module.
    pub module: usize,
    pub rule: &'m Rule,
    /// What follows the rule's name in its head, as in `limits[name].cpu`.
    pub keys: Vec<Key<'m>>,
}

pub(super) struct Names<'m> {
    rules: BTreeMap<Path<'m>, Vec<Definition<'m>>>,
    /// For each module, its package and its imports.
    modules: Vec<(Path<'m>, HashMap<&'m str, Path<'m>>)>,
}

/// The name that a reference starts with, and its keys.
fn split(reference: &Expr) -> Option<(&Expr, Vec<Key<'_>>)> {
    let (inner, key) = match reference {
        Expr::Var { .. } => return Some((reference, Vec::new())),
        Expr::RefDot { refr, field, .. } => (refr, Key::Constant(field.1.clone())),
        Expr::RefBrack { refr, index, .. } => (refr, Key::Written(index)),
        _ => return None,
    };
    split(inner).map(|(name, mut keys)| {
        keys.push(key);
        (name, keys)
    })
}

/// The name that a reference starts with, and all its parts, if each of them is written out.
pub(super) fn written_path(reference: &Expr) -> Option<(&Expr, Path<'_>)> {
    let (inner, key) = match reference {
        Expr::Var { span, .. } => return Some((reference, vec![span.text()])),
        Expr::RefDot { refr, field, .. } => (refr, field.0.text()),
        Expr::RefBrack { refr, index, .. } => match &**index {
            Expr::String { value: regorus::Value::String(text), .. } => (refr, &**text),
            _ => return None,
        },
        _ => return None,
    };
    written_path(inner).map(|(name, path)| (name, [&path[..], &[key]].concat()))
}

fn parameter_count(rule: &Rule) -> usize {
    match rule {
        Rule::Default { args, .. } | Rule::Spec { head: RuleHead::Func { args, .. }, .. } => args.len(),
        Rule::Spec { .. } => 0,
    }
}

impl<'m> Names<'m> {
    pub fn of(modules: &'m [Module]) -> Compiled<Self> {
        let path = |reference| written_path(reference).map(|(_, path)| path).unwrap_or_default();
        let mut names = Self { rules: BTreeMap::new(), modules: Vec::new() };
        for (position, module) in modules.iter().enumerate() {
            let package = [vec!["data"], path(&module.package.refr)].concat();
            let imports = module.imports.iter().filter_map(|import| {
                let path = Some(path(&import.refr)).filter(|path| matches!(path[..], ["data" | "input", ..]))?;
                Some((import.r#as.as_ref().map_or(*path.last()?, |alias| alias.text()), path))
            });
            for rule in module.policy.iter().map(|rule| &**rule) {
                let (Rule::Default { refr, span, .. }
                | Rule::Spec {
                    head: RuleHead::Func { refr, .. } | RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. },
                    span,
                    ..
                }) = rule;
                let (name, keys) = match split(refr) {
                    _ if parameter_count(rule) > 0 => (path(refr), Vec::new()),
                    Some((name, keys)) => (path(name), keys),
                    None => return lacking("a rule that has no name"),
                };
                let all = names.rules.entry([&package[..], &name].concat()).or_default();
                if all.first().is_some_and(|first| parameter_count(first.rule) != parameter_count(rule)) {
                    return Err(Obstacle::Invalid(span.clone(), format!("conflicting rules {} found", name.join("."))));
                }
                all.push(Definition { module: position, rule, keys });
            }
            names.modules.push((package, imports.collect()));
        }
        Ok(names)
    }

    pub fn all(&self) -> impl Iterator<Item = &Path<'m>> {
        self.rules.keys()
    }

    pub fn definitions(&self, path: &[&'m str]) -> &[Definition<'m>] {
        self.rules.get(path).map_or(&[], Vec::as_slice)
    }

    /// How many arguments the rule at `path` takes, if there is one.
    pub fn parameter_count(&self, path: &[&'m str]) -> Option<usize> {
        self.definitions(path).first().map(|first| parameter_count(first.rule))
    }

    /// Whether some rule is at `path` or below it.
    pub fn leads_to_rule(&self, path: &[&'m str]) -> bool {
        self.rules.range(path.to_vec()..).next().is_some_and(|(own, _)| own.starts_with(path))
    }

    /// The path of `name` in a module's own package.
    pub fn own(&self, module: usize, name: &'m str) -> Path<'m> {
        [&self.modules[module].0[..], &[name]].concat()
    }

    /// What `name` stands for in a module, unless it is a variable.
    pub fn global(&self, module: usize, name: &'m str) -> Option<Path<'m>> {
        let own = || Some(self.own(module, name)).filter(|path| self.leads_to_rule(path));
        let root = || matches!(name, "data" | "input").then(|| vec![name]);
        self.modules[module].1.get(name).cloned().or_else(root).or_else(own)
    }
}
