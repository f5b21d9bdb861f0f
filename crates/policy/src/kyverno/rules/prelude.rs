//! What comes before the work of a rule or of a loop.

use clearance_cel::value::{Fallible, Val};

use crate::{
    field::{Compiled, PolicyField},
    kyverno::{conditions::Conditions, context::Entry, jmespath::Query, scope::Scope},
};

/// The `context` and `preconditions` of a rule or of a loop.
pub(super) struct Prelude {
    pub context: Vec<Entry>,
    preconditions: Conditions,
}

impl Prelude {
    pub fn compile(holder: &PolicyField<'_>) -> Compiled<Self> {
        Ok(Self {
            context: holder.get("context").each(Entry::compile)?,
            preconditions: Conditions::compile(&holder.get("preconditions"))?,
        })
    }

    /// Declares the context, and tells whether to go on.
    pub fn passes<'a>(&'a self, scope: &mut Scope<'a>) -> Fallible<bool> {
        scope.declare(&self.context);
        if self.preconditions.is_empty() {
            return Ok(true);
        }
        let outer = scope.trail;
        let passes = self.preconditions.hold(scope).map_err(|fault| fault.within("failed to evaluate preconditions"));
        scope.trail = outer;
        passes
    }
}

/// The `list` of a `foreach`.
pub(super) struct Elements(Query);

impl Elements {
    pub fn compile(each: &PolicyField<'_>) -> Compiled<Self> {
        let list = each.get("list");
        Query::parse(list.required_text()?).map(Self).map_err(|fault| list.invalid(fault))
    }

    /// What is no list is a list of one.
    pub fn find<'a>(&self, scope: &mut Scope<'a>) -> Fallible<Vec<Val<'a>>> {
        match scope.search().run(&self.0, None)? {
            Val::List(list) => list.to_vec(scope.meter),
            one => Ok(vec![one]),
        }
    }
}
