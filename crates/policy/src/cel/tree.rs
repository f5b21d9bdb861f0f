//! An expression with its names resolved.

use super::library::Function;

pub(super) enum Node {
    Constant(Constant),
    /// A variable of a loop, by its depth.
    Local(usize),
    Global(Global),
    /// One of the policy's `variables`, by its position.
    Variable(usize),
    Select(Box<Node>, String, Access),
    Index(Box<[Node; 2]>, Access),
    /// `&&` with false, `||` with true: the value that decides it.
    Logic(bool, Box<[Node; 2]>),
    If(Box<[Node; 3]>),
    Call(&'static Function, Vec<Node>),
    List(Vec<Item>),
    Map(Vec<(Node, Item)>),
    Loop(Box<Loop>),
    /// `cel.bind`: a value, and the expression in which it is the next local.
    Bind(Box<[Node; 2]>),
    /// `optMap` if its result is to be wrapped, else `optFlatMap`.
    MapOptional {
        wraps: bool,
        parts: Box<[Node; 2]>,
    },
    /// `orValue` if it unwraps, else `or`.
    Fallback {
        unwraps: bool,
        parts: Box<[Node; 2]>,
    },
    /// What cannot be evaluated here.
    Unknown(crate::data::Fault),
}

pub(super) enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Text(String),
    Opaque(crate::data::Opaque),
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
pub(super) enum Access {
    Plain,
    /// `.?` and `[?]`.
    Optional,
    /// `has()`.
    Test,
}

/// A part of a literal. An optional one is left out when it has no value.
pub(super) struct Item {
    pub node: Node,
    pub is_optional: bool,
}

pub(super) struct Loop {
    pub fold: Fold,
    pub range: Node,
    /// Whether it binds the key or index and then the value, rather than one of them.
    pub binds_two: bool,
    pub test: Option<Node>,
    pub yields: Option<Node>,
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
