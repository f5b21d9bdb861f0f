//! Compiled Rego: bodies whose steps are in the order in which they can run, with no nested expressions.

use regorus::Value;

use super::{functions::Function, values::Collection};

/// A place for one value among those of a rule. A function's arguments come first.
pub(super) type Slot = usize;
/// A position among a program's rules. The first is `violation`.
pub(super) type RuleId = usize;

#[derive(Clone)]
pub(super) enum Operand {
    Constant(Value),
    Slot(Slot),
}

/// All definitions of a rule or a function.
pub(super) struct Rule {
    /// Each with the bodies of its `else` after its own.
    pub definitions: Vec<Vec<Body>>,
    pub default: Option<Body>,
    /// The empty set or object to which its results are added. Without it, the rule has one value.
    pub collection: Option<Value>,
    pub slots: usize,
    /// Every body gives the same constant, so one result is as good as all.
    pub stops_at_first: bool,
}

/// Steps, and what each way through them gives.
pub(super) struct Body {
    pub steps: Vec<Step>,
    /// Where in an object the value goes.
    pub keys: Vec<Operand>,
    pub value: Operand,
    /// The value is added to a set.
    pub is_member: bool,
}

/// A step that fails, or whose result is undefined, ends that way through its body.
pub(super) enum Step {
    Assign(Slot, Operation),
    NotFalse(Operand),
    Equal(Operand, Operand),
    Has(Operand, Shape),
    /// Goes on once for each entry of a collection.
    Each {
        collection: Operand,
        key: Slot,
        value: Slot,
    },
    /// Goes on once for each `[path, value]` in a document.
    Walk {
        document: Operand,
        pair: Slot,
    },
    Not(Vec<Step>),
    With(Vec<Replacement>, Vec<Step>),
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Array(usize),
    Object(usize),
    Collection,
}

#[derive(Clone, Copy)]
pub(super) enum Document {
    Input,
    Data,
}

/// `with DOCUMENT.KEYS as VALUE`.
pub(super) struct Replacement {
    pub document: Document,
    pub keys: Vec<Value>,
    pub value: Operand,
}

pub(super) enum Operation {
    Document(Document),
    /// A rule's value, or a function's for these arguments.
    Rule(RuleId, Vec<Operand>),
    Field(Operand, Operand),
    /// `object.get`.
    FieldOr([Operand; 3]),
    Function(Function, Vec<Operand>),
    Literal(Collection, Vec<Operand>),
    Comprehension(Collection, Box<Body>),
}
