//! Bounds on the built-in functions whose result can be far larger than their arguments.

use clearance_cel::{strings::regexes, value::Meter};
use regorus::{
    Value,
    rvm::Program,
    unstable::{BUILTINS, BuiltinFcn, Expr, Ref, Span},
};

use super::{
    allowance::{size, spend},
    borrowed, format,
};

const ITEM: usize = size_of::<Value>();

macro_rules! guarded {
    ($($name:literal => $estimate:expr,)*) => {
        pub(super) const GUARDED: &[&str] = &["regex.match", borrowed::FUNCTION, $($name),*];

        fn guard(name: &str, arity: u8) -> Option<BuiltinFcn> {
            match name {
                $($name => Some((|span, written, arguments, strict| call($name, $estimate, span, written, arguments, strict), arity)),)*
                _ => None,
            }
        }
    };
}

guarded! {
    "array.concat" => |arguments| arguments.iter().filter_map(|list| Some(list.as_array().ok()?.len() * ITEM)).sum(),
    "base64.encode" => total,
    "base64url.encode" => total,
    "base64url.encode_no_pad" => total,
    "bits.lsh" => |arguments| number(arguments, 1) as usize,
    "concat" => product,
    "hex.encode" => total,
    "json.marshal" => total,
    "json.marshal_with_options" => product,
    "numbers.range" => range,
    "numbers.range_step" => range,
    "regex.replace" => product,
    "regex.split" => |arguments| total(arguments).saturating_mul(ITEM),
    "replace" => product,
    "split" => |arguments| total(arguments).saturating_mul(ITEM),
    "sprintf" => formatted,
    "strings.replace_n" => product,
}

/// Puts a guard before each of those that `program` calls.
pub(super) fn install(program: &mut Program) {
    for (info, function) in program.builtin_info_table.iter_mut().zip(&mut program.resolved_builtins) {
        *function = replaced(&info.name, *function);
        if info.name == borrowed::FUNCTION {
            // Under its own name, the machine would keep its answers too.
            info.name.clear();
        }
    }
}

/// What is called in place of the library's `function`.
pub(super) fn replaced(name: &str, function: BuiltinFcn) -> BuiltinFcn {
    match name {
        "regex.match" => (|_, _, arguments, _| Ok(is_match(arguments)), function.1),
        borrowed::FUNCTION => (|_, _, arguments, _| Ok(borrowed::call(arguments)), function.1),
        _ => guard(name, function.1).unwrap_or(function),
    }
}

/// By RE2's syntax, which the library's own does not follow.
fn is_match(arguments: &[Value]) -> Value {
    let [Value::String(pattern), Value::String(text)] = arguments else { return Value::Undefined };
    match regexes::for_text(pattern, text, &Meter::default()) {
        Ok(regex) => regex.is_match(text).into(),
        Err(fault) => {
            spend(if fault.is_unknown() { usize::MAX } else { 0 });
            Value::Undefined
        }
    }
}

fn call(
    name: &str,
    estimate: fn(&[Value]) -> usize,
    span: &Span,
    written: &[Ref<Expr>],
    arguments: &[Value],
    strict: bool,
) -> anyhow::Result<Value> {
    match BUILTINS.get(name).filter(|_| spend(estimate(arguments))) {
        Some((function, _)) if name == "sprintf" => function(span, written, arguments, strict)
            .or_else(|error| function(span, written, &format::plain(arguments).ok_or(error)?, strict)),
        Some((function, _)) => function(span, written, arguments, strict),
        None => Ok(Value::Undefined),
    }
}

fn total(arguments: &[Value]) -> usize {
    arguments.iter().map(size).sum()
}

/// For a function that may repeat one argument for each part of another.
fn product(arguments: &[Value]) -> usize {
    let mut sizes: Vec<_> = arguments.iter().map(size).collect();
    sizes.sort_unstable();
    sizes.iter().rev().take(2).fold(1, |product, size| product.saturating_mul(*size))
}

fn number(arguments: &[Value], position: usize) -> f64 {
    arguments.get(position).and_then(|value| value.as_f64().ok()).unwrap_or_default()
}

fn range(arguments: &[Value]) -> usize {
    ((number(arguments, 1) - number(arguments, 0)).abs() as usize).saturating_mul(ITEM)
}

/// A number in the format may be a width.
fn formatted(arguments: &[Value]) -> usize {
    let format = arguments.first().and_then(|format| format.as_string().ok()).map_or("", |format| format);
    let clauses = format.split('%').skip(1).map(|clause| clause.split(char::is_alphabetic).next().unwrap_or_default());
    let widths =
        clauses.flat_map(|clause| clause.split(|c: char| !c.is_ascii_digit())).filter(|digits| !digits.is_empty());
    widths.fold(total(arguments), |sum, digits| sum.saturating_add(digits.parse().unwrap_or(usize::MAX)))
}
