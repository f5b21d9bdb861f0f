//! Quantities and semantic versions, which share their comparisons.

use std::cmp::Ordering;

use itertools::Itertools;
use semver::{BuildMetadata, Version};

use super::signature::{Function, global, member, opaque, text};
use crate::{
    cost::Cost,
    notation::quantity::Quantity,
    operators::no_overload,
    value::{Fallible, Fault, Opaque, Val},
};

pub(super) const FUNCTIONS: &[Function] = &[
    global("quantity", 1, |a, _| quantity(text(&a[0])?)).since(28).costs(Cost::Scan),
    global("isQuantity", 1, |a, _| Ok(Quantity::parse(text(&a[0])?).is_some().into())).since(28).costs(Cost::Scan),
    global("sign", 1, |a, _| Ok(Val::Int(opaque!(Quantity, a[0]).nanos().signum() as i64))).since(28),
    member("isInteger", 1, |a, _| Ok(opaque!(Quantity, a[0]).as_integer().is_some().into())).since(28),
    member("asInteger", 1, |a, _| as_integer(*opaque!(Quantity, a[0]))).since(28),
    member("asApproximateFloat", 1, |a, _| Ok(Val::Float(opaque!(Quantity, a[0]).as_float()))).since(28),
    member("add", 2, |a, _| Ok(Opaque::Quantity(opaque!(Quantity, a[0]).plus(operand(&a[1])?)).into())).since(28),
    member("sub", 2, |a, _| Ok(Opaque::Quantity(opaque!(Quantity, a[0]).minus(operand(&a[1])?)).into())).since(28),
    member("isGreaterThan", 2, |a, _| Ok(order(a)?.is_gt().into())).since(28),
    member("isLessThan", 2, |a, _| Ok(order(a)?.is_lt().into())).since(28),
    member("compareTo", 2, |a, _| Ok(Val::Int(order(a)? as i64))).since(28),
    global("semver", 1, |a, _| Ok(Opaque::Semver(version(a)?.map_err(Fault::error)?).into())).up_to(2).since(33),
    global("isSemver", 1, |a, _| Ok(version(a)?.is_ok().into())).up_to(2).since(33),
    member("major", 1, |a, _| Ok(Val::Int(opaque!(Semver, a[0]).major as i64))).since(33),
    member("minor", 1, |a, _| Ok(Val::Int(opaque!(Semver, a[0]).minor as i64))).since(33),
    member("patch", 1, |a, _| Ok(Val::Int(opaque!(Semver, a[0]).patch as i64))).since(33),
];

fn quantity<'a>(text: &str) -> Fallible<Val<'a>> {
    let quantity = Quantity::parse(text).ok_or_else(|| Fault::error("quantities must match the regular expression"))?;
    Ok(Opaque::Quantity(quantity).into())
}

fn as_integer<'a>(quantity: Quantity) -> Fallible<Val<'a>> {
    quantity.as_integer().map(Val::Int).ok_or_else(|| Fault::error("cannot convert value to integer"))
}

fn operand(value: &Val<'_>) -> Fallible<Quantity> {
    Ok(if let Val::Int(number) = value { Quantity::whole(*number) } else { *opaque!(Quantity, value) })
}

fn order(arguments: &[Val<'_>]) -> Fallible<Ordering> {
    match arguments[0].as_opaque().zip(arguments[1].as_opaque()) {
        Some((Opaque::Quantity(left), Opaque::Quantity(right))) => Ok(left.compare(*right)),
        Some((Opaque::Semver(left), Opaque::Semver(right))) => Ok(left.cmp(right)),
        _ => Err(no_overload()),
    }
}

/// With `true` as the second argument, a leading `v`, leading zeros and missing parts are forgiven.
fn version(arguments: &[Val<'_>]) -> Fallible<Result<Version, semver::Error>> {
    let mut written = text(&arguments[0])?.to_owned();
    if let Some(Val::Bool(true)) = arguments.get(1) {
        let parts = written.strip_prefix('v').unwrap_or(&written).splitn(3, '.').map(|part| {
            let bare = part.trim_start_matches('0');
            let needs_zero = !part.is_empty() && !bare.starts_with(|c: char| c.is_ascii_digit());
            format!("{}{bare}", if needs_zero { "0" } else { "" })
        });
        written = parts.pad_using(3, |_| "0".into()).join(".");
        if text(&arguments[0])?.matches('.').count() < 2 && written.contains(['+', '-']) {
            written.clear();
        }
    }
    Ok(Version::parse(&written).map(|version| Version { build: BuildMetadata::EMPTY, ..version }))
}
