//! From text to a tree, refusing what the API server refuses.

use cel::{
    common::ast::{
        CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedEntryExpr, IdedExpr, LiteralValue, operators as op,
    },
    parser::PrattParser,
};
use clearance_model::{route::Place, version::KubeVersion};

use super::{
    library,
    library::{Form, Since},
    tree::{Constant, Expression, Fold, Global, Item, Loop, Selection},
    types,
};
use crate::{
    notation::duration,
    strings::regexes,
    value::{Fault, Opaque},
};

const MOST_NODES: usize = 10_000;
const DEEPEST: usize = 250;
const TYPES: [&str; 11] =
    ["bool", "int", "uint", "double", "string", "bytes", "list", "map", "null_type", "type", "optional_type"];

/// Whose libraries an expression may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Those that this release has.
    Kubernetes(KubeVersion),
    /// The same for a rule of a schema, which has only `self` and `oldSelf`.
    Schema(KubeVersion),
    Kyverno,
}

/// The names that an expression may use.
#[derive(Clone)]
pub struct Environment {
    pub dialect: Dialect,
    pub has_params: bool,
    pub variables: Vec<String>,
}

/// The type that an expression must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Bool,
    Anything,
}

/// An expression of a policy.
pub struct CelProgram {
    pub(super) root: Expression,
    pub source: String,
    pub place: Place,
}

impl Environment {
    /// The error says why the API server would refuse the expression, which is written at `place`.
    pub fn compile(&self, source: &str, place: &Place, expected: Expected) -> Result<CelProgram, String> {
        let locals: &[_] = if matches!(self.dialect, Dialect::Schema(_)) { &["self", "oldSelf"] } else { &[] };
        self.compile_with(locals, source, place, expected)
    }

    /// The same with further names, whose values [`crate::Evaluator::run_with`] takes.
    pub fn compile_with(
        &self,
        locals: &[&str],
        source: &str,
        place: &Place,
        expected: Expected,
    ) -> Result<CelProgram, String> {
        let parser = PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true);
        let root = match parser.max_expression_node_count(MOST_NODES).parse(source) {
            Ok(tree) => Lowering { environment: self, locals: locals.to_vec(), depth: 0 }.node(&tree),
            Err(errors) if errors.errors.iter().any(|error| error.msg.contains("count exceeds limit")) => {
                Ok(Expression::Unknown(Fault::lacks(format_args!("an expression of more than {MOST_NODES} parts"))))
            }
            Err(errors) => Err(errors
                .errors
                .iter()
                .take(1)
                .map(|error| format!("{}:{}: {}", error.pos.0, error.pos.1, error.msg))
                .collect()),
        };
        let invalid = |reason| format!("the expression does not compile: {reason}");
        let root = root.map_err(invalid)?;
        let result = if self.dialect == Dialect::Kyverno { None } else { types::check(&root).map_err(invalid)? };
        if expected == Expected::Bool && result.is_some_and(|name| name != "bool") {
            return Err("the expression must evaluate to bool; compare a field with `== true`".into());
        }
        Ok(CelProgram { root, source: source.into(), place: place.clone() })
    }
}

type Lowered<T = Expression> = Result<T, String>;

struct Lowering<'e> {
    environment: &'e Environment,
    locals: Vec<&'e str>,
    depth: usize,
}

/// The property that a rule of a schema means by `__namespace__` or `max__dash__size`.
fn unescaped(field: &str) -> String {
    let plain = |(index, part)| match (index % 2, part) {
        (1, "dot") => ".",
        (1, "dash") => "-",
        (1, "slash") => "/",
        (1, "underscores") => "__",
        _ => part,
    };
    field.split("__").enumerate().map(plain).collect()
}

fn undeclared<T>(name: &str) -> Lowered<T> {
    Err(format!("undeclared reference to '{name}'"))
}

fn identifier(expression: &IdedExpr) -> Lowered<&str> {
    if let Expr::Ident(name) = &expression.expr { Ok(name) } else { Err("argument must be a simple name".into()) }
}

fn arguments(expression: &IdedExpr) -> &[IdedExpr] {
    if let Expr::Call(call) = &expression.expr { &call.args } else { &[] }
}

impl<'e> Lowering<'e> {
    fn node(&mut self, expression: &'e IdedExpr) -> Lowered {
        if self.depth >= DEEPEST {
            return Err(format!("expression recursion limit exceeded: {DEEPEST}"));
        }
        self.depth += 1;
        let node = match &expression.expr {
            Expr::Literal(literal) => Ok(Expression::Constant(constant(literal))),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => self.select(
                &select.operand,
                &select.field,
                if select.test { Selection::Test } else { Selection::Plain },
            ),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => (list.elements.iter().enumerate())
                .map(|(index, item)| {
                    Ok(Item { node: self.node(item)?, is_optional: list.optional_indices.contains(&index) })
                })
                .collect::<Lowered<_>>()
                .map(Expression::List),
            Expr::Map(map) => self.entries(&map.entries),
            Expr::Struct(object) if matches!(object.type_name.split('.').next(), Some("Object" | "JSONPatch")) => {
                self.entries(&object.entries)
            }
            Expr::Struct(object) => undeclared(&object.type_name),
            Expr::Unspecified => Err("an expression is missing".into()),
        };
        self.depth -= 1;
        node
    }

    fn within(&mut self, locals: &[&'e str], expression: &'e IdedExpr) -> Lowered {
        self.locals.extend(locals);
        let node = self.node(expression);
        self.locals.truncate(self.locals.len() - locals.len());
        node
    }

    /// The name that `expression` is, unless a loop has bound it.
    fn free_name(&self, expression: &'e IdedExpr) -> Option<&'e str> {
        identifier(expression).ok().filter(|name| !self.locals.contains(name))
    }

    fn name(&self, name: &str) -> Lowered {
        if let Some(slot) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Expression::Local(slot));
        }
        Ok(Expression::Global(match name {
            _ if matches!(self.environment.dialect, Dialect::Schema(_)) && !TYPES.contains(&name) => {
                return undeclared(name);
            }
            "object" => Global::Object,
            "oldObject" => Global::OldObject,
            "request" => Global::Request,
            "namespaceObject" => Global::NamespaceObject,
            "authorizer" => Global::Authorizer,
            "params" if self.environment.has_params => Global::Params,
            "exceptions" if self.environment.dialect == Dialect::Kyverno => Global::Exceptions,
            "variables" => return Ok(Expression::Unknown(Fault::lacks("`variables` as a whole"))),
            _ => match TYPES.iter().find(|known| **known == name) {
                Some(name) => return Ok(Expression::Constant(Constant::Opaque(Opaque::Type(name)))),
                None => return undeclared(name),
            },
        }))
    }

    fn select(&mut self, operand: &'e IdedExpr, field: &str, access: Selection) -> Lowered {
        match self.free_name(operand) {
            Some("variables") => {
                let position = self.environment.variables.iter().position(|name| name == field);
                let variable = Expression::Variable(position.ok_or_else(|| format!("undefined field '{field}'"))?);
                match access {
                    Selection::Plain => Ok(variable),
                    Selection::Test => Ok(Expression::Constant(Constant::Bool(true))),
                    Selection::Optional => self.function("optional.of", Form::Global, vec![variable]),
                }
            }
            Some("authorizer") if field == "requestResource" => Ok(Expression::Global(Global::RequestResource)),
            _ if matches!(self.environment.dialect, Dialect::Schema(_)) => {
                Ok(Expression::Select(Box::new(self.node(operand)?), unescaped(field), access))
            }
            _ => Ok(Expression::Select(Box::new(self.node(operand)?), field.into(), access)),
        }
    }

    fn entries(&mut self, entries: &'e [IdedEntryExpr]) -> Lowered {
        let entry = |entry: &'e IdedEntryExpr| {
            let (key, value, is_optional) = match &entry.expr {
                EntryExpr::MapEntry(entry) => (self.node(&entry.key)?, &entry.value, entry.optional),
                EntryExpr::StructField(field) => {
                    let name = field.field.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
                    (
                        Expression::Constant(Constant::Text(name.unwrap_or(&field.field).into())),
                        &field.value,
                        field.optional,
                    )
                }
            };
            Ok((key, Item { node: self.node(value)?, is_optional }))
        };
        entries.iter().map(entry).collect::<Lowered<_>>().map(Expression::Map)
    }

    /// The parser has expanded a standard macro, and its step tells which.
    fn comprehension(&mut self, comprehension: &'e ComprehensionExpr) -> Lowered {
        let appended = |sum: &'e IdedExpr| match arguments(sum).get(1).map(|list| &list.expr) {
            Some(Expr::List(list)) => list.elements.first(),
            _ => None,
        };
        let step = &comprehension.loop_step;
        let operator = if let Expr::Call(call) = &step.expr { call.func_name.as_str() } else { "" };
        let (fold, test, yields) = match (operator, arguments(step)) {
            (op::LOGICAL_AND, [_, test]) => (Fold::All, Some(test), None),
            (op::LOGICAL_OR, [_, test]) => (Fold::Exists, Some(test), None),
            (op::CONDITIONAL, [test, sum, _]) if appended(sum).is_none() => (Fold::ExistsOne, Some(test), None),
            (op::CONDITIONAL, [test, sum, _]) => (Fold::List, Some(test), appended(sum)),
            _ => (Fold::List, None, appended(step)),
        };
        self.fold(fold, &comprehension.iter_range, &[&comprehension.iter_var], test, yields)
    }

    fn fold(
        &mut self,
        fold: Fold,
        range: &'e IdedExpr,
        locals: &[&'e str],
        test: Option<&'e IdedExpr>,
        yields: Option<&'e IdedExpr>,
    ) -> Lowered {
        let range = self.node(range)?;
        let test = test.map(|test| self.within(locals, test)).transpose()?;
        let yields = yields.map(|yields| self.within(locals, yields)).transpose()?;
        Ok(Expression::Loop(Box::new(Loop { fold, range, binds_two: locals.len() == 2, test, yields })))
    }

    fn call(&mut self, call: &'e CallExpr) -> Lowered {
        let name = call.func_name.as_str();
        if let Some(target) = &call.target {
            return self.method(target, name, &call.args);
        }
        let mut pair = |left, right| Lowered::Ok(Box::new([self.node(left)?, self.node(right)?]));
        Ok(match (name, call.args.as_slice()) {
            (op::LOGICAL_AND | op::LOGICAL_OR, [left, right]) => {
                Expression::Logic(name == op::LOGICAL_OR, pair(left, right)?)
            }
            (op::INDEX, [operand, index]) => Expression::Index(pair(operand, index)?, Selection::Plain),
            (op::OPT_INDEX, [operand, index]) => Expression::Index(pair(operand, index)?, Selection::Optional),
            (op::OPT_SELECT, [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }]) => {
                self.offered(Since::Release(28), ".?")?;
                self.select(operand, field.inner(), Selection::Optional)?
            }
            (op::CONDITIONAL, [test, yes, no]) => {
                Expression::If(Box::new([self.node(test)?, self.node(yes)?, self.node(no)?]))
            }
            (_, arguments) => {
                let arguments = self.nodes(arguments)?;
                self.function(name, Form::Global, arguments)?
            }
        })
    }

    fn nodes(&mut self, expressions: impl IntoIterator<Item = &'e IdedExpr>) -> Lowered<Vec<Expression>> {
        expressions.into_iter().map(|expression| self.node(expression)).collect()
    }

    fn method(&mut self, target: &'e IdedExpr, name: &str, arguments: &'e [IdedExpr]) -> Lowered {
        if let Some(namespace) = self.free_name(target).filter(|namespace| self.name(namespace).is_err()) {
            if let ("cel", "bind", [local, value, body]) = (namespace, name, arguments) {
                self.offered(Since::Kyverno, "cel.bind")?;
                return Ok(Expression::Bind(Box::new([self.node(value)?, self.within(&[identifier(local)?], body)?])));
            }
            let arguments = self.nodes(arguments)?;
            return self.function(&format!("{namespace}.{name}"), Form::Global, arguments);
        }
        let fold = match name {
            "all" => Some(Fold::All),
            "exists" => Some(Fold::Exists),
            "exists_one" | "existsOne" => Some(Fold::ExistsOne),
            "transformList" => Some(Fold::List),
            "transformMap" => Some(Fold::Map),
            "transformMapEntry" => Some(Fold::MapEntries),
            _ => None,
        };
        match (name, fold, arguments) {
            (_, Some(fold), [key, value, rest @ ..]) if matches!(rest.len(), 1 | 2) => {
                self.offered(Since::Release(32), name)?;
                let tests = matches!(fold, Fold::All | Fold::Exists | Fold::ExistsOne);
                let test = rest.first().filter(|_| tests || rest.len() == 2);
                self.fold(fold, target, &[identifier(key)?, identifier(value)?], test, rest.last().filter(|_| !tests))
            }
            ("sortBy", _, [item, key]) => {
                self.offered(Since::Release(34), name)?;
                self.fold(Fold::Sorted, target, &[identifier(item)?], None, Some(key))
            }
            ("optMap" | "optFlatMap", _, [local, body]) => {
                let parts = Box::new([self.node(target)?, self.within(&[identifier(local)?], body)?]);
                Ok(Expression::MapOptional { wraps: name == "optMap", parts })
            }
            ("or" | "orValue", _, [other]) => Ok(Expression::Fallback {
                unwraps: name == "orValue",
                parts: Box::new([self.node(target)?, self.node(other)?]),
            }),
            _ => {
                let arguments = self.nodes([target].into_iter().chain(arguments))?;
                match arguments.first() {
                    Some(Expression::Unknown(fault)) => Ok(Expression::Unknown(fault.clone())),
                    _ => self.function(name, Form::Member, arguments),
                }
            }
        }
    }

    fn offered(&self, since: Since, name: &str) -> Lowered<()> {
        match (self.environment.dialect, since) {
            (Dialect::Kubernetes(_) | Dialect::Schema(_), Since::Kyverno) => undeclared(name),
            (Dialect::Kubernetes(release) | Dialect::Schema(release), Since::Release(minor)) if release.0 < minor => {
                Err(format!(
                    "undeclared reference to '{name}', which a new policy may use from Kubernetes 1.{}",
                    minor + 1
                ))
            }
            _ => Ok(()),
        }
    }

    fn function(&self, name: &str, form: Form, arguments: Vec<Expression>) -> Lowered {
        let Some(function) = library::find(name, form, arguments.len()) else {
            return match library::beyond_reach(name) {
                Some(fault) if self.environment.dialect == Dialect::Kyverno => Ok(Expression::Unknown(fault)),
                _ if library::has(name) => Err(format!("found no matching overload for '{name}'")),
                _ => undeclared(name),
            };
        };
        self.offered(function.since, name)?;
        if let Some(Expression::Constant(Constant::Text(literal))) = arguments.last() {
            match name {
                "matches" if matches!(regexes::compile(literal), Err(Fault::Error(_))) => {
                    return Err("invalid matches argument".into());
                }
                "duration" if duration::parse(literal).is_none() => return Err("invalid duration argument".into()),
                _ => {}
            }
        }
        Ok(Expression::Call(function, arguments))
    }
}

fn constant(literal: &LiteralValue) -> Constant {
    match literal {
        LiteralValue::Null => Constant::Null,
        LiteralValue::Boolean(flag) => Constant::Bool(*flag.inner()),
        LiteralValue::Int(number) => Constant::Int(*number.inner()),
        LiteralValue::UInt(number) => Constant::Uint(*number.inner()),
        LiteralValue::Double(number) => Constant::Float(*number.inner()),
        LiteralValue::String(text) => Constant::Text(text.inner().into()),
        LiteralValue::Bytes(bytes) => Constant::Opaque(Opaque::Bytes(bytes.inner().into())),
    }
}
