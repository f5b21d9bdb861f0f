//! A parsed query.

use clearance_cel::value::{Fallible, Fault};
use clearance_model::Text;
use jmespath::ast::{Ast, Comparator};
use serde_json::Value;

/// The parser recurses, and has no limit of its own.
const MOST_OPERATORS: usize = 200;

pub(crate) struct Query {
    pub(super) root: Node,
    pub source: String,
}

pub(super) enum Node {
    Current,
    Literal(Value),
    /// Keys, one below the other.
    Path(Vec<Text>),
    Index(i32),
    Slice {
        start: Option<i32>,
        stop: Option<i32>,
        step: i32,
    },
    /// The second on the result of the first. A pipe takes an absent key for null.
    Then {
        parts: Box<[Node; 2]>,
        is_pipe: bool,
    },
    /// The second on each item of the first.
    Project(Box<[Node; 2]>),
    /// The second, where the first holds.
    Filter(Box<[Node; 2]>),
    Flatten {
        operand: Box<Node>,
        /// A bare `[]` does, which saves a projection.
        drops_nulls: bool,
    },
    Values(Box<Node>),
    Not(Box<Node>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Compare(Comparator, Box<[Node; 2]>),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
    Call(String, Vec<Node>),
    /// `&expression`.
    Reference(Box<Node>),
}

impl Query {
    pub fn parse(source: &str) -> Fallible<Self> {
        let source = source.trim();
        if operators_in(source) > MOST_OPERATORS {
            return Err(Fault::lacks(format_args!("a query of more than {MOST_OPERATORS} operators")));
        }
        match jmespath::parse(source) {
            Ok(tree) => Ok(Self { root: lowered(tree, source), source: source.into() }),
            Err(error) => Err(Fault::Error(format!("incorrect query {source}: {}", error.reason))),
        }
    }
}

fn operators_in(source: &str) -> usize {
    let (mut count, mut quote, mut bytes) = (0, None, source.bytes());
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (None, _) => count += usize::from(b"([{!.|&=<>*".contains(&byte)),
        }
    }
    count
}

fn lowered(tree: Ast, source: &str) -> Node {
    let one = |tree: Ast| lowered(tree, source);
    let two = |left: Box<Ast>, right: Box<Ast>| Box::new([one(*left), one(*right)]);
    match tree {
        Ast::Identity { .. } => Node::Current,
        Ast::Literal { value, .. } => Node::Literal(serde_json::to_value(&*value).unwrap_or_default()),
        Ast::Field { name, .. } => Node::Path(vec![name.into()]),
        Ast::Index { idx, .. } => Node::Index(idx),
        Ast::Slice { start, stop, step, .. } => Node::Slice { start, stop, step },
        Ast::Subexpr { offset, lhs, rhs } => match (*two(lhs, rhs), source.as_bytes().get(offset) == Some(&b'|')) {
            ([Node::Path(first), Node::Path(rest)], false) => Node::Path([first, rest].concat()),
            (parts, is_pipe) => Node::Then { parts: Box::new(parts), is_pipe },
        },
        Ast::Projection { lhs, rhs, .. } => match *two(lhs, rhs) {
            [Node::Flatten { operand, .. }, Node::Current] => Node::Flatten { operand, drops_nulls: true },
            parts => Node::Project(parts.into()),
        },
        Ast::Condition { predicate, then, .. } => Node::Filter(two(predicate, then)),
        Ast::Flatten { node, .. } => Node::Flatten { operand: Box::new(one(*node)), drops_nulls: false },
        Ast::ObjectValues { node, .. } => Node::Values(Box::new(one(*node))),
        Ast::Not { node, .. } => Node::Not(Box::new(one(*node))),
        Ast::And { lhs, rhs, .. } => Node::And(two(lhs, rhs)),
        Ast::Or { lhs, rhs, .. } => Node::Or(two(lhs, rhs)),
        Ast::Comparison { comparator, lhs, rhs, .. } => Node::Compare(comparator, two(lhs, rhs)),
        Ast::MultiList { elements, .. } => Node::List(elements.into_iter().map(one).collect()),
        Ast::MultiHash { elements, .. } => {
            Node::Map(elements.into_iter().map(|pair| (pair.key, one(pair.value))).collect())
        }
        Ast::Function { name, args, .. } => Node::Call(name, args.into_iter().map(one).collect()),
        Ast::Expref { ast, .. } => Node::Reference(Box::new(one(*ast))),
    }
}
