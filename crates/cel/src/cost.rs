//! The cost that the API server charges, and its limits.

use crate::value::{Fallible, Fault, Opaque, Val};

const PER_EXPRESSION: u64 = 1_000_000;
/// Our count may differ a little from the server's, so above this the server may already stop.
const SURELY_AFFORDABLE: u64 = PER_EXPRESSION / 10 * 9;
pub(super) const LIST: u64 = 10;
pub(super) const MAP: u64 = 30;

/// What a group of expressions may cost together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    Conditions,
    Policy,
    Unlimited,
}

pub(super) struct CostAccount {
    budget: Budget,
    total: u64,
    /// Of the expression that is running.
    pub current: u64,
}

impl CostAccount {
    pub fn new(budget: Budget) -> Self {
        Self { budget, total: 0, current: 0 }
    }

    #[inline]
    pub fn charge(&mut self, cost: u64) -> Fallible<()> {
        self.current = self.current.saturating_add(cost);
        if self.current > PER_EXPRESSION && self.budget != Budget::Unlimited {
            return Err(Fault::Halt("operation cancelled: actual cost limit exceeded".into()));
        }
        Ok(())
    }

    /// Ends the running expression, and resumes one that had cost `outer`.
    pub fn settle(&mut self, outer: u64) -> Fallible<()> {
        let own = std::mem::replace(&mut self.current, outer);
        self.total = self.total.saturating_add(own);
        match self.budget {
            Budget::Conditions | Budget::Policy if (SURELY_AFFORDABLE + 1..=PER_EXPRESSION).contains(&own) => {
                Err(Fault::needs("the server's own count of its cost, which is near the limit"))
            }
            Budget::Conditions if self.total <= 2_500_000 => Ok(()),
            Budget::Policy if self.total <= 10_000_000 => Ok(()),
            Budget::Unlimited => Ok(()),
            _ => Err(Fault::Halt(
                "validation failed due to running out of cost budget, no further validation rules will be run".into(),
            )),
        }
    }
}

/// How the cost of a call follows from its arguments.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    Unit,
    /// A tenth of the size of the first argument.
    Scan,
    /// Twice that.
    Rewrite,
    /// A fifth of the size of the result.
    Output,
    Comparison,
    Concatenation,
    Membership,
    Substring,
    Regex,
    Traversal,
    /// The sizes of the first and last arguments, multiplied.
    Pairs,
    Authorization,
}

fn size(value: &Val<'_>) -> u64 {
    (match value {
        Val::Str(text) if text.is_ascii() => text.len(),
        Val::Str(text) => text.chars().count(),
        Val::List(list) => list.len(),
        Val::Map(map) => map.len(),
        other => {
            if let Some(Opaque::Bytes(bytes)) = other.as_opaque() {
                bytes.len()
            } else {
                1
            }
        }
    }) as u64
}

impl Cost {
    pub fn of(self, arguments: &[Val<'_>], result: Option<&Val<'_>>) -> u64 {
        let nth = |position: usize| arguments.get(position).map_or(1, size);
        let is_text = matches!(arguments.first(), Some(Val::Str(_)));
        match self {
            Self::Scan => nth(0).div_ceil(10),
            Self::Rewrite => nth(0).div_ceil(5),
            Self::Output => result.map_or(1, size).div_ceil(5),
            Self::Comparison => nth(0).min(nth(1)).div_ceil(10),
            Self::Concatenation if is_text => (nth(0) + nth(1)).div_ceil(10),
            Self::Membership if matches!(arguments.get(1), Some(Val::List(_))) => nth(1),
            Self::Substring => nth(0).div_ceil(10) * nth(1).div_ceil(10),
            Self::Regex => (nth(0) + 1).div_ceil(10) * nth(1).div_ceil(4),
            Self::Traversal if is_text => nth(0) / 10,
            Self::Traversal => nth(0),
            Self::Pairs => 1 + nth(0) * arguments.last().map_or(1, size),
            Self::Authorization => 350_000,
            Self::Unit | Self::Concatenation | Self::Membership => 1,
        }
    }
}
