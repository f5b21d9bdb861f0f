//! Runs a compiled program on one input.

use std::{borrow::Cow, mem};

use clearance_cel::value::{Fallible, Meter};
use regorus::Value;

use super::{
    functions::MOST_ARGUMENTS,
    program::{Body, Operand, Operation, Replacement, Rule, RuleId, Shape, Slot, Step},
    values::{self, Collection, ITEM_STEPS},
};

/// A part of the input or of the program is borrowed, so that threads share no reference count.
type Held<'a> = Cow<'a, Value>;
/// Whether to look for further ways through a body.
type GoesOn = Fallible<bool>;
/// What is done at the end of each way through a body.
type Then<'t, 'a> = &'t mut dyn FnMut(&mut Evaluation<'a>) -> GoesOn;

/// The value of the first of `rules`, if it has one.
pub(super) fn evaluate(rules: &[Rule], input: &Value, data: &Value) -> Fallible<Option<Value>> {
    let world = World::new(rules, [input, data].map(Cow::Borrowed));
    let mut evaluation =
        Evaluation { rules, meter: &Meter::default(), world, slots: Vec::with_capacity(128), first: 0 };
    Ok(evaluation.rule(0, &[])?.map(Cow::into_owned))
}

/// What `with` replaces.
struct World<'a> {
    documents: [Held<'a>; 2],
    /// The value of each rule that has been worked out.
    known: Vec<Option<Option<Held<'a>>>>,
}

impl<'a> World<'a> {
    fn new(rules: &[Rule], documents: [Held<'a>; 2]) -> Self {
        Self { documents, known: vec![None; rules.len()] }
    }
}

struct Evaluation<'a> {
    rules: &'a [Rule],
    meter: &'a Meter,
    world: World<'a>,
    /// Those of every rule that is at work, and where the innermost rule's begin.
    slots: Vec<Held<'a>>,
    first: usize,
}

/// A part of `whole`, which stays borrowed if that is.
fn part<'a>(
    whole: &Held<'a>,
    find: impl for<'v> FnOnce(&'v Value) -> Fallible<Option<&'v Value>>,
) -> Fallible<Option<Held<'a>>> {
    Ok(match whole {
        Cow::Borrowed(whole) => find(whole)?.map(Cow::Borrowed),
        Cow::Owned(whole) => find(whole)?.cloned().map(Cow::Owned),
    })
}

/// Visits each key and value of a collection. A set's members are its keys too.
fn entries<'v>(collection: &'v Value, visit: &mut dyn FnMut(Cow<'v, Value>, &'v Value) -> GoesOn) -> GoesOn {
    fn all<T>(mut items: impl Iterator<Item = T>, visit: impl FnMut(T) -> GoesOn) -> GoesOn {
        items.by_ref().map(visit).find(|goes_on| !matches!(goes_on, Ok(true))).unwrap_or(Ok(true))
    }
    match collection {
        Value::Array(items) => all(items.iter().enumerate(), |(index, item)| visit(Cow::Owned(index.into()), item)),
        Value::Set(items) => all(items.iter(), |item| visit(Cow::Borrowed(item), item)),
        Value::Object(map) => all(map.iter(), |(key, value)| visit(Cow::Borrowed(key), value)),
        _ => Ok(true),
    }
}

impl<'a> Evaluation<'a> {
    fn get(&self, operand: &'a Operand) -> &Value {
        match operand {
            Operand::Constant(value) => value,
            Operand::Slot(slot) => &self.slots[self.first + slot],
        }
    }

    fn hold(&self, operand: &'a Operand) -> Held<'a> {
        match operand {
            Operand::Constant(value) => Cow::Borrowed(value),
            Operand::Slot(slot) => self.slots[self.first + slot].clone(),
        }
    }

    fn set(&mut self, slot: Slot, value: Held<'a>) {
        self.slots[self.first + slot] = value;
    }

    /// Calls `then` at the end of each way through `steps`.
    fn solve(&mut self, mut steps: &'a [Step], then: Then<'_, 'a>) -> GoesOn {
        let meter = self.meter;
        while let Some((step, rest)) = steps.split_first() {
            meter.spend(1)?;
            let holds = match step {
                Step::Assign(slot, operation) => self.operate(operation)?.map(|value| self.set(*slot, value)).is_some(),
                Step::NotFalse(value) => !matches!(self.get(value), Value::Bool(false)),
                Step::Equal(one, other) => values::equal(self.get(one), self.get(other), meter)?,
                Step::Has(value, shape) => match (self.get(value), *shape) {
                    (Value::Array(items), Shape::Array(length)) => items.len() == length,
                    (Value::Object(map), Shape::Object(length)) => map.len() == length,
                    (value, shape) => matches!(shape, Shape::Collection) && values::length(value).is_some(),
                },
                Step::Not(inner) => meter.nested(|| self.solve(inner, &mut |_| Ok(false)))?,
                Step::Each { collection, key, value } => {
                    return meter.nested(|| self.each(collection, [*key, *value], &mut |this| this.solve(rest, then)));
                }
                Step::Walk { document, pair } => {
                    return self.walk(&self.hold(document), &mut Vec::new(), *pair, &mut |this| this.solve(rest, then));
                }
                Step::With(replacements, inner) => {
                    return meter.nested(|| self.with(replacements, inner, &mut |this| this.solve(rest, then)));
                }
            };
            if !holds {
                return Ok(true);
            }
            steps = rest;
        }
        then(self)
    }

    fn each(&mut self, collection: &'a Operand, slots: [Slot; 2], then: Then<'_, 'a>) -> GoesOn {
        let collection = self.hold(collection);
        let mut visit = |key, value| {
            self.meter.spend(1)?;
            self.set(slots[0], key);
            self.set(slots[1], value);
            then(self)
        };
        match collection {
            Cow::Borrowed(all) => entries(all, &mut |key, value| visit(key, Cow::Borrowed(value))),
            Cow::Owned(all) => {
                entries(&all, &mut |key, value| visit(Cow::Owned(key.into_owned()), Cow::Owned(value.clone())))
            }
        }
    }

    fn walk(&mut self, node: &Value, path: &mut Vec<Value>, pair: Slot, then: Then<'_, 'a>) -> GoesOn {
        let meter = self.meter;
        meter.spend(ITEM_STEPS + path.len())?;
        self.set(pair, Cow::Owned(vec![path.clone().into(), node.clone()].into()));
        let mut below = |this: &mut Self| {
            Ok(then(this)?
                && entries(node, &mut |key, inner| {
                    path.push(key.into_owned());
                    let goes_on = this.walk(inner, path, pair, then);
                    path.pop();
                    goes_on
                })?)
        };
        meter.nested(|| below(self))
    }

    fn with(&mut self, replacements: &'a [Replacement], steps: &'a [Step], then: Then<'_, 'a>) -> GoesOn {
        let mut documents = self.world.documents.clone();
        for Replacement { document, keys, value } in replacements {
            let mut target = documents[*document as usize].to_mut();
            for key in keys {
                self.meter.spend(values::length(target).unwrap_or(0))?;
                if !matches!(target, Value::Object(_)) {
                    *target = Value::Undefined;
                }
                target = values::place(target, [key].into_iter(), self.meter)?;
            }
            *target = self.get(value).clone();
        }
        self.meter.spend(self.rules.len())?;
        let mut outer = mem::replace(&mut self.world, World::new(self.rules, documents));
        let goes_on = self.solve(steps, &mut |this| {
            mem::swap(&mut this.world, &mut outer);
            let goes_on = then(this);
            mem::swap(&mut this.world, &mut outer);
            goes_on
        });
        self.world = outer;
        goes_on
    }

    /// `None` where the result is undefined.
    fn operate(&mut self, operation: &'a Operation) -> Fallible<Option<Held<'a>>> {
        let meter = self.meter;
        Ok(match operation {
            Operation::Field(holder, key) => {
                let key = self.get(key);
                match holder {
                    Operand::Constant(holder) => values::field(holder, key, meter)?.map(Cow::Borrowed),
                    Operand::Slot(slot) => {
                        part(&self.slots[self.first + slot], |holder| values::field(holder, key, meter))?
                    }
                }
            }
            Operation::FieldOr([holder, key, default]) if matches!(self.get(holder), Value::Object(_)) => {
                let key = self.get(key);
                let path = if let Value::Array(path) = key { path.as_slice() } else { std::slice::from_ref(key) };
                let found = part(&self.hold(holder), |holder| {
                    path.iter().try_fold(Some(holder), |inner, key| {
                        inner.map_or(Ok(None), |one| values::field(one, key, meter))
                    })
                })?;
                Some(found.unwrap_or_else(|| self.hold(default)))
            }
            Operation::FieldOr(_) => None,
            Operation::Document(document) => Some(self.world.documents[*document as usize].clone()),
            Operation::Rule(rule, arguments) => meter.nested(|| self.rule(*rule, arguments))?,
            Operation::Function(function, operands) => {
                let mut arguments = [&Value::Null; MOST_ARGUMENTS];
                arguments.iter_mut().zip(operands).for_each(|(argument, operand)| *argument = self.get(operand));
                function.call(&arguments[..operands.len()], meter)?.map(Cow::Owned)
            }
            Operation::Literal(collection, parts) => {
                Some(Cow::Owned(values::literal(*collection, parts.iter().map(|part| self.get(part)), meter)?))
            }
            Operation::Comprehension(collection, body) => Some(Cow::Owned(self.comprehension(*collection, body)?)),
        })
    }

    fn comprehension(&mut self, collection: Collection, body: &'a Body) -> Fallible<Value> {
        let mut all = values::empty(collection);
        self.meter.nested(|| self.solve(&body.steps, &mut |this| this.add(&mut all, body).map(|()| true)))?;
        Ok(all)
    }

    fn add(&self, all: &mut Value, body: &'a Body) -> Fallible<()> {
        let place = values::place(all, body.keys.iter().map(|key| self.get(key)), self.meter)?;
        values::add(place, self.get(&body.value), body.is_member, self.meter)
    }

    fn rule(&mut self, id: RuleId, arguments: &'a [Operand]) -> Fallible<Option<Held<'a>>> {
        if let Some(known) = &self.world.known[id] {
            return Ok(known.clone());
        }
        let (rule, first) = (&self.rules[id], self.slots.len());
        self.meter.spend(rule.slots / 8)?;
        for argument in arguments {
            self.slots.push(self.hold(argument));
        }
        self.slots.resize_with(first + rule.slots, || Cow::Borrowed(&Value::Null));
        let outer = mem::replace(&mut self.first, first);
        let value = self.definitions(rule, !arguments.is_empty())?;
        self.slots.truncate(first);
        self.first = outer;
        if arguments.is_empty() {
            self.world.known[id] = Some(value.clone());
        }
        Ok(value)
    }

    fn definitions(&mut self, rule: &'a Rule, is_function: bool) -> Fallible<Option<Held<'a>>> {
        let (mut all, mut only) = (rule.collection.as_ref().map(values::copy), None::<Held<'a>>);
        for definition in &rule.definitions {
            for body in definition {
                let mut holds = false;
                let goes_on = self.solve(&body.steps, &mut |this| {
                    holds = true;
                    match (&mut all, &only) {
                        (Some(all), _) => this.add(all, body)?,
                        (None, None) => only = Some(this.hold(&body.value)),
                        (None, Some(first)) if values::equal(first, this.get(&body.value), this.meter)? => {}
                        _ if is_function => {
                            return Err(values::conflict(
                                "functions must not produce multiple outputs for same inputs",
                            ));
                        }
                        _ => return Err(values::conflict("complete rules must not produce multiple outputs")),
                    }
                    Ok(!rule.stops_at_first)
                })?;
                if !goes_on {
                    return Ok(only);
                }
                if holds {
                    break;
                }
            }
        }
        if let Some(default) = rule.default.as_ref().filter(|_| only.is_none()) {
            self.solve(&default.steps, &mut |this| {
                only = Some(this.hold(&default.value));
                Ok(false)
            })?;
        }
        Ok(all.map(Cow::Owned).or(only))
    }
}
