//! What a function is, and how it takes its arguments.

use std::ops::RangeInclusive;

use crate::{
    Inputs,
    cost::Cost,
    operators::no_overload,
    value::{Fallible, List, Meter, Val},
};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub inputs: &'a dyn Inputs,
    pub meter: &'a Meter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Global,
    Member,
}

#[derive(Clone, Copy)]
pub(crate) enum Since {
    /// The minor version of Kubernetes that brought it.
    Release(u32),
    /// Only Kyverno's own kinds have it.
    Kyverno,
}

type Run = for<'a> fn(&[Val<'a>], Context<'a>) -> Fallible<Val<'a>>;

pub struct Function {
    pub name: &'static str,
    pub form: Form,
    /// With the receiver. `run` is given no other number of arguments.
    pub arity: RangeInclusive<usize>,
    pub since: Since,
    pub cost: Cost,
    pub run: Run,
}

pub(super) const fn global(name: &'static str, arity: usize, run: Run) -> Function {
    Function { name, form: Form::Global, arity: arity..=arity, since: Since::Release(0), cost: Cost::Unit, run }
}

pub(super) const fn member(name: &'static str, arity: usize, run: Run) -> Function {
    Function { form: Form::Member, ..global(name, arity, run) }
}

impl Function {
    pub(super) const fn up_to(self, most: usize) -> Self {
        Self { arity: *self.arity.start()..=most, ..self }
    }

    pub(super) const fn since(self, minor: u32) -> Self {
        Self { since: Since::Release(minor), ..self }
    }

    pub(super) const fn of_kyverno(self) -> Self {
        Self { since: Since::Kyverno, ..self }
    }

    pub(super) const fn costs(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }
}

pub(super) fn text<'v>(value: &'v Val<'_>) -> Fallible<&'v str> {
    value.as_str().ok_or_else(no_overload)
}

pub(super) fn int(value: &Val<'_>) -> Fallible<i64> {
    if let Val::Int(number) = value { Ok(*number) } else { Err(no_overload()) }
}

pub(super) fn list<'v, 'a>(value: &'v Val<'a>) -> Fallible<&'v List<'a>> {
    if let Val::List(list) = value { Ok(list) } else { Err(no_overload()) }
}

/// The content of an argument that must be this variant of `Opaque`.
macro_rules! opaque {
    ($variant:ident, $value:expr) => {
        match $value.as_opaque() {
            Some($crate::value::Opaque::$variant(content)) => content,
            _ => return Err($crate::operators::no_overload()),
        }
    };
}
pub(super) use opaque;
