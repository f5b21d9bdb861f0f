//! Which variable each name in a body stands for. That goes by the order of the text, and evaluation does not.

use foldhash::{HashMap, HashSet};
use regorus::unstable::{AssignOp, Expr, Literal, Query, Span};

use super::{Compiled, Key, Obstacle, WrittenBody};

pub(super) type Variable = usize;
/// The start of a body in the text.
pub(super) type BodyId = u32;
/// The body of the rule itself.
pub(super) const OUTERMOST: BodyId = BodyId::MAX;

#[derive(Default)]
pub(super) struct Variables {
    /// By the place of a name in the text. A name that is not here is global.
    pub at: HashMap<u32, Variable>,
    /// The variables of each body. A comprehension inside it may read these, and cannot give them a value.
    pub of_body: HashSet<(BodyId, Variable)>,
    pub count: usize,
}

impl Variables {
    pub fn of<'m>(written: &WrittenBody<'m, '_>, is_global: &dyn Fn(&'m str) -> bool) -> Compiled<Self> {
        let mut finder =
            Finder { found: Self::default(), is_global, bodies: Vec::new(), undeclared: HashMap::default() };
        let head = written.keys.iter().chain([&written.value]);
        let head = head.filter_map(|part| if let Key::Written(expression) = part { Some(*expression) } else { None });
        finder.bodies.push((OUTERMOST, HashMap::default()));
        written.parameters.iter().try_for_each(|parameter| finder.declare(parameter, false))?;
        finder.body(OUTERMOST, &[], written.query, head)?;
        Ok(finder.found)
    }
}

struct Finder<'m, 'g> {
    found: Variables,
    is_global: &'g dyn Fn(&'m str) -> bool,
    /// The bodies around the place, each with what it has declared so far.
    bodies: Vec<(BodyId, HashMap<&'m str, Variable>)>,
    undeclared: HashMap<&'m str, Variable>,
}

impl<'m> Finder<'m, '_> {
    fn fresh(&mut self) -> Variable {
        self.found.count += 1;
        self.found.count - 1
    }

    fn note(&mut self, name: &Span, variable: Variable) {
        self.found.at.insert(name.start, variable);
        self.found.of_body.extend(self.bodies.last().map(|(body, _)| (*body, variable)));
    }

    fn declare_name(&mut self, name: &'m Span, must_be_new: bool) -> Compiled<()> {
        let (fresh, innermost) = (self.fresh(), self.bodies.len() - 1);
        let variable =
            if name.text() == "_" { fresh } else { *self.bodies[innermost].1.entry(name.text()).or_insert(fresh) };
        if must_be_new && variable != fresh {
            return Err(Obstacle::Invalid(name.clone(), format!("var {} assigned above", name.text())));
        }
        self.note(name, variable);
        Ok(())
    }

    /// A name may come twice in one pattern, so only one that stands alone `must_be_new`.
    fn declare(&mut self, pattern: &'m Expr, must_be_new: bool) -> Compiled<()> {
        match pattern {
            Expr::Var { span, .. } => self.declare_name(span, must_be_new),
            Expr::Array { items, .. } => items.iter().try_for_each(|item| self.declare(item, false)),
            Expr::Object { fields, .. } => {
                fields.iter().try_for_each(|(_, key, value)| self.read(key).and_then(|()| self.declare(value, false)))
            }
            other => self.read(other),
        }
    }

    fn body(
        &mut self,
        id: BodyId,
        declared: &[&'m Span],
        query: Option<&'m Query>,
        head: impl IntoIterator<Item = &'m Expr>,
    ) -> Compiled<()> {
        self.bodies.push((id, HashMap::default()));
        declared.iter().try_for_each(|name| self.declare_name(name, false))?;
        for statement in query.iter().flat_map(|query| &query.stmts) {
            statement.with_mods.iter().try_for_each(|modifier| self.read(&modifier.r#as))?;
            match &statement.literal {
                Literal::SomeVars { vars, .. } => vars.iter().try_for_each(|name| self.declare_name(name, false))?,
                Literal::SomeIn { key, value, collection, .. } => {
                    self.read(collection)?;
                    key.iter().chain([value]).try_for_each(|pattern| self.declare(pattern, false))?;
                }
                Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => self.read(expr)?,
                Literal::Every { key, value, domain, query, .. } => {
                    self.read(domain)?;
                    self.body(query.span.start, &key.iter().chain([value]).collect::<Vec<_>>(), Some(query), [])?;
                }
            }
        }
        head.into_iter().try_for_each(|part| self.read(part))?;
        self.bodies.pop();
        Ok(())
    }

    fn read(&mut self, expression: &'m Expr) -> Compiled<()> {
        match expression {
            Expr::Var { span, .. } => {
                let name = span.text();
                let variable = match self.bodies.iter().rev().find_map(|(_, declared)| declared.get(name)) {
                    Some(declared) => *declared,
                    None if name == "_" => self.fresh(),
                    None if (self.is_global)(name) => return Ok(()),
                    None => {
                        let fresh = self.fresh();
                        *self.undeclared.entry(name).or_insert(fresh)
                    }
                };
                self.note(span, variable);
                Ok(())
            }
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, rhs, .. } => {
                self.read(rhs).and_then(|()| self.declare(lhs, true))
            }
            Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
                self.body(query.span.start, &[], Some(query), [&**term])
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                self.body(query.span.start, &[], Some(query), [&**key, value])
            }
            other => parts(other).into_iter().try_for_each(|part| self.read(part)),
        }
    }
}

/// The expressions directly inside one, unless it is a comprehension.
pub(super) fn parts(expression: &Expr) -> Vec<&Expr> {
    match expression {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().map(|item| &**item).collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [&**key, &**value]).collect(),
        Expr::UnaryExpr { expr: only, .. } | Expr::RefDot { refr: only, .. } => vec![only],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            [collection, value].into_iter().chain(key).map(|part| &**part).collect()
        }
        _ => Vec::new(),
    }
}
