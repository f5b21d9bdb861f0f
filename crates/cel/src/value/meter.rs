//! The bound on the time and memory of one policy on one object.

use std::cell::Cell;

use super::{Fallible, Fault};

/// A step is one node of an expression, one item that is copied, or eight bytes of text.
const MOST_STEPS: usize = 16_000_000;
/// How deeply expressions, variables and rules may nest, so that the stack holds.
const DEEPEST: u32 = 300;

/// Counts the work that is really done. Past the bound the result is unknown, whatever the real engine would do.
#[derive(Default)]
pub struct Meter {
    steps: Cell<usize>,
    depth: Cell<u32>,
}

impl Meter {
    #[inline]
    pub fn spend(&self, steps: usize) -> Fallible<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MOST_STEPS { Err(Self::exhausted()) } else { Ok(()) }
    }

    pub fn spend_text(&self, bytes: usize) -> Fallible<()> {
        self.spend(bytes / 8)
    }

    /// Runs `work` as one step, a level deeper.
    #[inline]
    pub fn nested<T>(&self, work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        self.spend(1)?;
        if self.depth.get() >= DEEPEST {
            return Err(Fault::Unknown(format!("nests deeper than the limit of {DEEPEST} levels")));
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    #[cold]
    pub fn exhausted() -> Fault {
        Fault::Unknown(format!("takes more than the limit of {MOST_STEPS} steps or the memory that they allow"))
    }
}
