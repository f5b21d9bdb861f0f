//! Statements to steps, in an order in which each variable has its value before it is read.

use std::{collections::VecDeque, mem};

use clearance_cel::value::Meter;
use foldhash::HashMap;
use regorus::{
    Value,
    unstable::{BoolOp, Expr, Literal, LiteralStmt, Query, Span},
};

use super::{
    Compiled, Key, Linker, Obstacle, WrittenBody, lacking,
    names::{Names, written_path},
    variables::{BodyId, OUTERMOST, Variable, Variables, parts},
};
use crate::gatekeeper::rego::program::{Body, Document, Operand, Operation, Replacement, Shape, Slot, Step};

/// Stands for a `not`, which gives no variable a value.
const NEGATION: BodyId = OUTERMOST - 1;

pub(super) struct BodyCompiler<'c, 'm> {
    pub names: &'c Names<'m>,
    pub linker: &'c mut Linker<'m>,
    pub meter: &'c Meter,
    /// The position of the rule's module.
    pub module: usize,
    variables: Variables,
    /// Where each variable's value is by now, and the variables in the order in which they got one.
    values: Vec<Option<Operand>>,
    bound: Vec<Variable>,
    /// The bodies around the statement at hand.
    bodies: Vec<BodyId>,
    /// The operands of a `not` that have been evaluated before it.
    pub evaluated: HashMap<*const Expr, Operand>,
    pub steps: Vec<Step>,
    slots: usize,
}

impl<'c, 'm> BodyCompiler<'c, 'm> {
    pub fn new(
        (names, linker, meter): (&'c Names<'m>, &'c mut Linker<'m>, &'c Meter),
        module: usize,
        written: &WrittenBody<'m, '_>,
    ) -> Compiled<Self> {
        let variables = Variables::of(written, &|name| names.global(module, name).is_some())?;
        let (values, bodies, slots) = (vec![None; variables.count], vec![OUTERMOST], written.parameters.len());
        let (bound, evaluated, steps) = Default::default();
        Ok(Self { names, linker, meter, module, variables, values, bound, bodies, evaluated, steps, slots })
    }

    /// The body, and how many slots it takes. Its members are to have the `given` fields.
    pub fn compile(mut self, written: &WrittenBody<'m, '_>, given: &[(Value, Value)]) -> Compiled<(Body, usize)> {
        for (slot, parameter) in written.parameters.iter().enumerate() {
            self.unify(parameter, Operand::Slot(slot))?;
        }
        if let (Key::Written(Expr::Object { fields, .. }), true, []) = (&written.value, written.is_member, written.keys)
        {
            for (_, key, field) in fields.iter().filter(|(.., field)| matches!(**field, Expr::Var { .. })) {
                let wanted = given.iter().find(|(own, _)| matches!(&**key, Expr::String { value, .. } if value == own));
                wanted.map(|(_, value)| self.unify(field, Operand::Constant(value.clone()))).transpose()?;
            }
        }
        written.query.map(|query| self.query(query)).transpose()?;
        let mut part = |key: &Key<'m>| match key {
            Key::Constant(value) => Ok(Operand::Constant(value.clone())),
            Key::Written(expression) => self.operand(expression),
        };
        let (keys, value) = (written.keys.iter().map(&mut part).collect::<Compiled<_>>()?, part(&written.value)?);
        Ok((Body { steps: self.steps, keys, value, is_member: written.is_member }, self.slots))
    }

    pub fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    pub fn assign(&mut self, operation: Operation) -> Operand {
        let slot = self.slot();
        self.steps.push(Step::Assign(slot, operation));
        Operand::Slot(slot)
    }

    /// `None` for a global name, and `Some(None)` for a variable that has no value yet.
    pub fn value_of(&self, name: &Span) -> Option<Option<&Operand>> {
        self.variables.at.get(&name.start).map(|variable| self.values[*variable].as_ref())
    }

    /// Whether unifying it with a value would give a variable its value.
    pub fn is_pattern(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Var { span, .. } => matches!(self.value_of(span), Some(None)),
            Expr::Array { .. } | Expr::Object { .. } => parts(expression).into_iter().any(|part| self.is_pattern(part)),
            _ => false,
        }
    }

    fn bind(&mut self, name: &Span, value: Operand) -> Compiled<()> {
        let (outer, variable) = (&self.bodies[..self.bodies.len() - 1], self.variables.at[&name.start]);
        if self.bodies.last() == Some(&NEGATION)
            || outer.iter().any(|body| self.variables.of_body.contains(&(*body, variable)))
        {
            return Err(Obstacle::Unsafe(name.clone()));
        }
        self.values[variable] = Some(value);
        self.bound.push(variable);
        Ok(())
    }

    /// Takes back the values that variables have got since there were `count`.
    fn unbind(&mut self, count: usize) {
        self.bound.drain(count..).for_each(|variable| self.values[variable] = None);
    }

    /// Makes `pattern` equal to `value`.
    pub fn unify(&mut self, pattern: &'m Expr, value: Operand) -> Compiled<()> {
        match pattern {
            Expr::Var { span, .. } if self.is_pattern(pattern) => self.bind(span, value)?,
            Expr::Array { items, .. } if self.is_pattern(pattern) => {
                self.steps.push(Step::Has(value.clone(), Shape::Array(items.len())));
                for (index, item) in items.iter().enumerate() {
                    let part = self.assign(Operation::Field(value.clone(), Operand::Constant(index.into())));
                    self.unify(item, part)?;
                }
            }
            Expr::Object { fields, .. } if self.is_pattern(pattern) => {
                self.steps.push(Step::Has(value.clone(), Shape::Object(fields.len())));
                for (_, key, field) in fields {
                    let key = self.operand(key)?;
                    let part = self.assign(Operation::Field(value.clone(), key));
                    self.unify(field, part)?;
                }
            }
            _ => {
                let other = self.operand(pattern)?;
                self.steps.push(Step::Equal(other, value));
            }
        }
        Ok(())
    }

    /// Goes on for each entry of `collection`, and gives its key and its value.
    pub fn each(&mut self, collection: Operand) -> [Operand; 2] {
        let (key, value) = (self.slot(), self.slot());
        self.steps.push(Step::Each { collection, key, value });
        [key, value].map(Operand::Slot)
    }

    /// The steps that `work` makes, apart from the others.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<(Vec<Step>, T)> {
        let outer = mem::take(&mut self.steps);
        let result = work(self);
        let steps = mem::replace(&mut self.steps, outer);
        Ok((steps, result?))
    }

    /// The same for a body inside this one, whose variables get no value outside it.
    pub fn inner<T>(&mut self, id: BodyId, work: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<(Vec<Step>, T)> {
        let bound = self.bound.len();
        self.bodies.push(id);
        let result = self.apart(work);
        self.bodies.pop();
        self.unbind(bound);
        result
    }

    /// Takes the first statement that can run, again and again.
    pub fn query(&mut self, query: &'m Query) -> Compiled<()> {
        let (mut waiting, mut position, mut first_obstacle) = (VecDeque::from_iter(&query.stmts), 0, None);
        while let Some(statement) = waiting.get(position) {
            let (bound, slots, steps) = (self.bound.len(), self.slots, self.steps.len());
            match self.statement(statement) {
                Ok(()) => {
                    waiting.remove(position);
                    (position, first_obstacle) = (0, None);
                }
                Err(obstacle @ Obstacle::Unsafe(_)) => {
                    self.unbind(bound);
                    self.steps.truncate(steps);
                    (self.slots, position, first_obstacle) = (slots, position + 1, first_obstacle.or(Some(obstacle)));
                }
                Err(obstacle) => return Err(obstacle),
            }
        }
        first_obstacle.map_or(Ok(()), Err)
    }

    fn statement(&mut self, statement: &'m LiteralStmt) -> Compiled<()> {
        if statement.with_mods.is_empty() {
            return self.literal(&statement.literal);
        }
        let mut replacements = Vec::new();
        for modifier in &statement.with_mods {
            let written = written_path(&modifier.refr).map(|(_, path)| path).unwrap_or_default();
            let start = written.first().and_then(|name| self.names.global(self.module, name)).unwrap_or_default();
            let path = [&start, written.get(1..).unwrap_or_default()].concat();
            let document = match path[..] {
                _ if start.is_empty() => return lacking("a `with` that replaces a function"),
                ["input", ..] => Document::Input,
                ["data", "inventory", ..] => Document::Data,
                _ => return lacking("a `with` that replaces a rule"),
            };
            let keys = path[1..].iter().map(|key| Value::from(*key)).collect();
            replacements.push(Replacement { document, keys, value: self.operand(&modifier.r#as)? });
        }
        let (steps, ()) = self.apart(|this| this.literal(&statement.literal))?;
        self.steps.push(Step::With(replacements, steps));
        Ok(())
    }

    fn literal(&mut self, literal: &'m Literal) -> Compiled<()> {
        match literal {
            Literal::SomeVars { .. } => {}
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.operand(collection)?;
                let [own_key, own_value] = self.each(collection);
                key.as_ref().map(|key| self.unify(key, own_key)).transpose()?;
                self.unify(value, own_value)?;
            }
            Literal::Expr { expr, .. } => self.holds(expr)?,
            Literal::NotExpr { expr, .. } => {
                let (calls, mut operands) = (calls_within(expr), Vec::new());
                operands_of_negated(expr, &mut operands);
                let negated = self.evaluate(&calls).and_then(|()| {
                    self.inner(NEGATION, |this| {
                        this.evaluate(&operands)?;
                        Ok(this.apart(|this| this.holds(expr))?.0)
                    })
                });
                calls.iter().chain(&operands).for_each(|one| _ = self.evaluated.remove(&(&raw const **one)));
                let (before, negated) = negated?;
                self.steps.extend(before.into_iter().chain([Step::Not(negated)]));
            }
            // No entry fails the body.
            Literal::Every { key, value, domain, query, .. } => {
                let domain = self.operand(domain)?;
                self.steps.push(Step::Has(domain.clone(), Shape::Collection));
                let (failing, ()) = self.inner(query.span.start, |this| {
                    let [own_key, own_value] = this.each(domain);
                    key.as_ref().map(|key| this.bind(key, own_key)).transpose()?;
                    this.bind(value, own_value)?;
                    let (body, ()) = this.apart(|this| this.query(query))?;
                    this.steps.push(Step::Not(body));
                    Ok(())
                })?;
                self.steps.push(Step::Not(failing));
            }
        }
        Ok(())
    }

    /// Adds the steps for `operands` now, and not where they are written.
    fn evaluate(&mut self, operands: &[&'m Expr]) -> Compiled<()> {
        for operand in operands {
            let value = self.operand(operand)?;
            self.evaluated.insert(*operand, value);
        }
        Ok(())
    }

    fn holds(&mut self, expression: &'m Expr) -> Compiled<()> {
        let step = match expression {
            Expr::AssignExpr { lhs, rhs, .. } => return self.equation(lhs, rhs),
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } => Step::Equal(self.operand(lhs)?, self.operand(rhs)?),
            other => Step::NotFalse(self.operand(other)?),
        };
        self.steps.push(step);
        Ok(())
    }

    fn equation(&mut self, one: &'m Expr, other: &'m Expr) -> Compiled<()> {
        let (pattern, value) = match (one, other) {
            _ if !self.is_pattern(other) => (one, other),
            _ if !self.is_pattern(one) => (other, one),
            (Expr::Array { items: own, .. }, Expr::Array { items, .. }) if own.len() == items.len() => {
                return own.iter().zip(items).try_for_each(|(one, other)| self.equation(one, other));
            }
            (Expr::Object { .. }, Expr::Object { .. }) => {
                return lacking("two objects with variables that are unified");
            }
            _ => (one, other),
        };
        let value = self.operand(value)?;
        self.unify(pattern, value)
    }
}

/// The calls and operators inside an expression. OPA makes each a statement of its own, so one under a `not` may loop:
/// `not count(lists[_]) > 0` holds if some list is empty.
fn calls_within(expression: &Expr) -> Vec<&Expr> {
    let inner = parts(expression).into_iter().flat_map(|part| match part {
        Expr::Array { .. } | Expr::Set { .. } | Expr::Object { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => {
            calls_within(part)
        }
        Expr::Call { .. }
        | Expr::ArithExpr { .. }
        | Expr::BinExpr { .. }
        | Expr::BoolExpr { .. }
        | Expr::Membership { .. }
        | Expr::UnaryExpr { .. } => vec![part],
        _ => Vec::new(),
    });
    inner.collect()
}

/// The parts of a negated expression that OPA evaluates before it, so that `not f(input.absent)` does not hold.
fn operands_of_negated<'m>(negated: &'m Expr, found: &mut Vec<&'m Expr>) {
    // A side of an equality stays inside if it is a reference. What that is made of does not.
    fn side<'m>(expression: &'m Expr, found: &mut Vec<&'m Expr>) {
        match expression {
            Expr::Var { .. } => {}
            Expr::RefDot { refr, .. } => side(refr, found),
            Expr::RefBrack { refr, index, .. } => {
                side(refr, found);
                found.push(index);
            }
            other => found.push(other),
        }
    }
    match negated {
        Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
            [lhs, rhs].into_iter().for_each(|one| side(one, found));
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => side(negated, found),
        other => found.extend(parts(other)),
    }
}
