//! The functions, a file for each library. A new one is a row in its library's table.

mod authorizer;
mod format;
mod kyverno;
mod lists;
pub(crate) mod names;
mod network;
mod quantities;
mod signature;
mod standard;
mod strings;
mod time;

pub(super) use kyverno::beyond_reach;
pub(super) use lists::sorted_by_key;
pub(super) use signature::{Context, Form, Function, Since};

const LIBRARIES: [&[Function]; 10] = [
    standard::FUNCTIONS,
    strings::FUNCTIONS,
    format::FUNCTIONS,
    lists::FUNCTIONS,
    time::FUNCTIONS,
    quantities::FUNCTIONS,
    network::FUNCTIONS,
    names::FUNCTIONS,
    authorizer::FUNCTIONS,
    kyverno::FUNCTIONS,
];

fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    LIBRARIES.into_iter().flatten().filter(move |function| function.name == name)
}

/// The function that takes `count` arguments, of which a member's receiver is one.
pub(super) fn find(name: &str, form: Form, count: usize) -> Option<&'static Function> {
    named(name).find(|function| function.form == form && function.arity.contains(&count))
}

pub(super) fn has(name: &str) -> bool {
    named(name).next().is_some()
}
