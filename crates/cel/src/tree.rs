//! An expression with its names resolved.

use super::library::Function;

pub(super) enum Expression {
    Constant(Constant),
    /// A variable of a loop, by its depth.
    Local(usize),
    Global(Global),
    /// One of the policy's `variables`, by its position.
    Variable(usize),
    Select(Box<Expression>, String, Selection),
    Index(Box<[Expression; 2]>, Selection),
    /// `&&` with false, `||` with true: the value that decides it.
    Logic(bool, Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    Call(&'static Function, Vec<Expression>),
    List(Vec<Item>),
    Map(Vec<(Expression, Item)>),
    Loop(Box<Loop>),
    /// `cel.bind`: a value, and the expression in which it is the next local.
    Bind(Box<[Expression; 2]>),
    /// `optMap` if its result is to be wrapped, else `optFlatMap`.
    MapOptional {
        wraps: bool,
        parts: Box<[Expression; 2]>,
    },
    /// `orValue` if it unwraps, else `or`.
    Fallback {
        unwraps: bool,
        parts: Box<[Expression; 2]>,
    },
    /// What cannot be evaluated here.
    Unknown(crate::value::Fault),
}

pub(super) enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Text(String),
    Opaque(crate::value::Opaque),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Global {
    Object,
    OldObject,
    Request,
    Params,
    NamespaceObject,
    Authorizer,
    RequestResource,
    Exceptions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    Plain,
    /// `.?` and `[?]`.
    Optional,
    /// `has()`.
    Test,
}

/// A part of a literal. An optional one is left out when it has no value.
pub(super) struct Item {
    pub node: Expression,
    pub is_optional: bool,
}

pub(super) struct Loop {
    pub fold: Fold,
    pub range: Expression,
    /// Whether it binds the key or index and then the value, rather than one of them.
    pub(crate) binds_two: bool,
    pub test: Option<Expression>,
    pub yields: Option<Expression>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    Sorted,
}
