//! The type errors for which the API server refuses a policy. A type that is not plain to see passes.

use cel::common::ast::operators as op;

use super::tree::{Constant, Expression, Fold, Global, Selection};

/// The name of a type, where it is known. Whatever comes of `object` or `params` is `dyn`, which suits any use.
pub(super) type Type = Option<&'static str>;
type Checked<T = Type> = Result<T, String>;

const DYNAMIC: Type = Some("dyn");
const NUMBERS: [&str; 3] = ["int", "uint", "double"];

/// The fields of `request`.
const REQUEST: [&str; 12] = [
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "dryRun",
    "options",
];

/// The functions that take only strings.
const OF_STRINGS: [&str; 10] =
    ["startsWith", "endsWith", "matches", "find", "lowerAscii", "upperAscii", "trim", "quantity", "isQuantity", "url"];

/// Each type, and the functions that always return it.
const RESULTS: [(&str, &[&str]); 7] = [
    ("bool", &[op::LOGICAL_NOT, op::IN, "bool", "contains", "startsWith", "endsWith", "matches", "hasValue"]),
    ("int", &["size", "int", "indexOf", "lastIndexOf", "asInteger"]),
    ("uint", &["uint"]),
    ("double", &["double"]),
    ("string", &["string", "format", "join", "lowerAscii", "upperAscii", "trim", "substring", "replace", "find"]),
    ("list", &["split", "findAll"]),
    ("kubernetes.Quantity", &["quantity"]),
];

fn fixed(of: Type) -> Type {
    of.filter(|name| *name != "dyn")
}

fn no_overload<T>(name: &str, types: &[Type]) -> Checked<T> {
    let names: Vec<_> = types.iter().map(|one| one.unwrap_or("dyn")).collect();
    Err(format!("found no matching overload for '{name}' applied to '({})'", names.join(", ")))
}

fn condition(name: &str, node: &Expression) -> Checked<()> {
    let found = check(node)?;
    if fixed(found).is_some_and(|name| name != "bool") { no_overload(name, &[found]) } else { Ok(()) }
}

/// The items of a literal must all be of one type.
fn alike<'n>(nodes: impl Iterator<Item = &'n Expression>) -> Checked<()> {
    let types = nodes.map(check).collect::<Checked<Vec<_>>>()?;
    let mut known = types.into_iter().flatten();
    match known.next().and_then(|first| Some((first, known.find(|other| *other != first)?))) {
        Some((first, other)) => Err(format!("expected type '{first}' but found '{other}'")),
        None => Ok(()),
    }
}

fn unknown<'n>(parts: impl IntoIterator<Item = &'n Expression>) -> Checked {
    parts.into_iter().try_for_each(|part| check(part).map(drop)).map(|()| None)
}

pub(super) fn check(node: &Expression) -> Checked {
    Ok(match node {
        Expression::Constant(Constant::Bool(_)) => Some("bool"),
        Expression::Constant(Constant::Int(_)) => Some("int"),
        Expression::Constant(Constant::Uint(_)) => Some("uint"),
        Expression::Constant(Constant::Float(_)) => Some("double"),
        Expression::Constant(Constant::Text(_)) => Some("string"),
        Expression::Global(Global::Object | Global::OldObject | Global::Params) => DYNAMIC,
        Expression::Constant(_)
        | Expression::Global(_)
        | Expression::Local(_)
        | Expression::Variable(_)
        | Expression::Unknown(_) => None,
        Expression::Select(operand, field, _) if matches!(**operand, Expression::Global(Global::Request)) => {
            return if REQUEST.contains(&&**field) { Ok(None) } else { Err(format!("undefined field '{field}'")) };
        }
        Expression::Select(operand, _, access) => match (check(operand)?, access) {
            (Some(name @ ("bool" | "string" | "int" | "double" | "list")), _) => {
                return Err(format!("type '{name}' does not support field selection"));
            }
            (_, Selection::Test) => Some("bool"),
            (DYNAMIC, Selection::Plain) => DYNAMIC,
            _ => None,
        },
        Expression::Logic(_, parts) => {
            parts.iter().try_for_each(|part| condition("&& or ||", part)).map(|()| Some("bool"))?
        }
        Expression::If(parts) => match (condition("?:", &parts[0])?, check(&parts[1])?, check(&parts[2])?) {
            ((), yes, no) if yes == no => yes,
            ((), yes, no) if fixed(yes).and(fixed(no)).is_some() => return no_overload("?:", &[Some("bool"), yes, no]),
            _ => None,
        },
        // The arguments of a format may differ.
        Expression::Call(function, arguments) if function.name == "format" => match &arguments[..] {
            [text, Expression::List(items)] => {
                unknown(items.iter().map(|item| &item.node).chain([text]))?.or(Some("string"))
            }
            _ => Some("string"),
        },
        Expression::Call(function, arguments) => {
            call(function.name, &arguments.iter().map(check).collect::<Checked<Vec<_>>>()?)?
        }
        Expression::List(items) => {
            alike(items.iter().filter(|item| !item.is_optional).map(|item| &item.node)).map(|()| Some("list"))?
        }
        // `Object{…}` is one too, whose values may differ.
        Expression::Map(entries) => unknown(entries.iter().flat_map(|(key, item)| [key, &item.node]))?,
        Expression::Loop(fold) => {
            unknown([&fold.range].into_iter().chain(&fold.yields))?;
            fold.test.iter().try_for_each(|test| condition("a macro's test", test))?;
            match fold.fold {
                Fold::All | Fold::Exists | Fold::ExistsOne => Some("bool"),
                Fold::List | Fold::Sorted => Some("list"),
                Fold::Map | Fold::MapEntries => Some("map"),
            }
        }
        Expression::Index(parts, _)
        | Expression::Bind(parts)
        | Expression::MapOptional { parts, .. }
        | Expression::Fallback { parts, .. } => unknown(parts.iter())?,
    })
}

fn call(name: &str, types: &[Type]) -> Checked {
    let (first, second) = (types.first().copied().and_then(fixed), types.get(1).copied().and_then(fixed));
    let differ = first.zip(second).filter(|(left, right)| left != right);
    let (is_wrong, result) = match name {
        op::EQUALS | op::NOT_EQUALS => (differ.is_some(), Some("bool")),
        op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS => {
            let is_mixed = differ.is_some_and(|(left, right)| !(NUMBERS.contains(&left) && NUMBERS.contains(&right)));
            (is_mixed || matches!(first.or(second), Some("list" | "map" | "kubernetes.Quantity")), Some("bool"))
        }
        op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO => (differ.is_some(), first.and(second)),
        _ => {
            let is_wrong = match name {
                op::LOGICAL_NOT => first.is_some_and(|name| name != "bool"),
                "size" => first.is_some_and(|name| name == "bool" || NUMBERS.contains(&name)),
                _ => OF_STRINGS.contains(&name) && [first, second].into_iter().flatten().any(|name| name != "string"),
            };
            (is_wrong, RESULTS.iter().find(|(_, names)| names.contains(&name)).map(|(result, _)| *result))
        }
    };
    if is_wrong { no_overload(name, types) } else { Ok(result) }
}
