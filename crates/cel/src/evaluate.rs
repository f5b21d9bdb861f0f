//! Evaluates the expressions of one policy on one request.

use std::sync::LazyLock;

use clearance_model::route::Route;
use serde_json::{Value, json};

use super::{
    CelProgram, cost,
    cost::{Budget, CostAccount},
    library::{Context, Function},
    operators,
    operators::no_overload,
    tree::{Constant, Expression, Global, Item, Selection},
};
use crate::{
    Inputs,
    value::{AuthorizerCheck, Fallible, Fault, Map, Meter, Opaque, Trail, Val, fail},
};

static NO_EXCEPTIONS: LazyLock<Value> = LazyLock::new(|| json!({"allowedImages": [], "allowedValues": []}));

/// What a policy's expressions can name besides the request.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub variables: &'a [CelProgram],
    pub params: &'a Value,
    /// What Kyverno's exceptions allow.
    exceptions: &'a Value,
}

impl<'a> Bindings<'a> {
    pub fn new(variables: &'a [CelProgram], params: &'a Value) -> Self {
        Self { variables, params, exceptions: &NO_EXCEPTIONS }
    }

    /// With what exceptions allow, unless that is null.
    pub fn allowing(self, exceptions: &'a Value) -> Self {
        if exceptions.is_null() { self } else { Self { exceptions, ..self } }
    }
}

pub struct Evaluator<'a> {
    inputs: &'a dyn Inputs,
    bindings: Bindings<'a>,
    /// Each variable is evaluated once, and only if it is used.
    known: Vec<Option<(Fallible<Val<'a>>, Trail<'a>)>>,
    pub(super) locals: Vec<Val<'a>>,
    pub(super) account: CostAccount,
    pub(super) trail: Trail<'a>,
    pub meter: &'a Meter,
}

impl<'a> Evaluator<'a> {
    pub fn new(inputs: &'a dyn Inputs, bindings: Bindings<'a>, budget: Budget, meter: &'a Meter) -> Self {
        let (account, trail) = (CostAccount::new(budget), Trail::default());
        Self { inputs, bindings, known: Vec::new(), locals: Vec::new(), account, trail, meter }
    }

    /// Runs a rule of a schema, with these as `self` and `oldSelf`.
    pub fn run_rule(&mut self, program: &'a CelProgram, own: Val<'a>, old: Val<'a>) -> Fallible<Val<'a>> {
        self.run_with(program, vec![own, old])
    }

    /// Runs a program with the values of the further names that it was compiled with.
    pub fn run_with(&mut self, program: &'a CelProgram, locals: Vec<Val<'a>>) -> Fallible<Val<'a>> {
        (self.locals, self.account.current) = (locals, 0);
        let result = self.node(&program.root);
        self.account.settle(0).and(result)
    }

    pub fn run(&mut self, program: &'a CelProgram) -> Fallible<Val<'a>> {
        self.trail = Trail::default();
        let (outer_cost, outer_locals) = (std::mem::take(&mut self.account.current), std::mem::take(&mut self.locals));
        let result = self.node(&program.root);
        self.locals = outer_locals;
        self.account.settle(outer_cost)?;
        result
    }

    pub fn holds(&mut self, program: &'a CelProgram) -> Fallible<bool> {
        let resulted =
            |fault: Fault| fault.within(format_args!("expression '{}' resulted in error", program.source.trim()));
        match self.run(program).map_err(resulted)? {
            Val::Bool(holds) => Ok(holds),
            other => Err(resulted(Fault::Error(format!("expected bool, got {}", other.type_name())))),
        }
    }

    /// The field of the object that the last expression looked at last.
    pub fn route(&self) -> Option<Route> {
        self.trail.route_in(self.inputs.object())
    }

    pub(super) fn node(&mut self, node: &'a Expression) -> Fallible<Val<'a>> {
        let meter = self.meter;
        meter.nested(|| match node {
            Expression::Constant(constant) => Ok(value_of(constant)),
            Expression::Local(slot) => self.account.charge(1).map(|()| self.locals[*slot].clone()),
            Expression::Global(global) => self.global(*global),
            Expression::Variable(position) => self.variable(*position),
            Expression::Select(operand, field, access) => {
                let operand = self.node(operand)?;
                self.qualify(&operand, &Val::borrowed(field), *access)
            }
            Expression::Index(parts, access) => {
                let (operand, index) = (self.node(&parts[0])?, self.node(&parts[1])?);
                self.qualify(&operand, &index, *access)
            }
            Expression::Logic(decisive, parts) => self.logic(*decisive, parts),
            Expression::If(parts) => {
                let holds = self.test(&parts[0])?;
                self.node(&parts[if holds { 1 } else { 2 }])
            }
            Expression::Call(function, arguments) => self.call(function, arguments),
            Expression::List(items) => self.list(items),
            Expression::Map(entries) => self.map(entries),
            Expression::Loop(fold) => self.fold(fold),
            Expression::Bind(parts) => {
                let value = self.node(&parts[0])?;
                self.with_local(value, &parts[1])
            }
            Expression::MapOptional { wraps, parts } => match self.optional(&parts[0])? {
                Some(value) if *wraps => Ok(Val::optional(Some(self.with_local(value, &parts[1])?))),
                Some(value) => self.with_local(value, &parts[1]),
                None => Ok(Val::Optional(None)),
            },
            Expression::Fallback { unwraps, parts } => match self.node(&parts[0])? {
                Val::Optional(None) => self.node(&parts[1]),
                Val::Optional(Some(value)) if *unwraps => Ok(std::rc::Rc::unwrap_or_clone(value)),
                // So does a value that is not optional at all.
                present => Ok(present),
            },
            Expression::Unknown(fault) => Err(fault.clone()),
        })
    }

    pub(super) fn test(&mut self, node: &'a Expression) -> Fallible<bool> {
        if let Val::Bool(holds) = self.node(node)? { Ok(holds) } else { Err(no_overload()) }
    }

    fn optional(&mut self, node: &'a Expression) -> Fallible<Option<Val<'a>>> {
        let Val::Optional(value) = self.node(node)? else { return Err(no_overload()) };
        Ok(value.map(std::rc::Rc::unwrap_or_clone))
    }

    fn with_local(&mut self, value: Val<'a>, body: &'a Expression) -> Fallible<Val<'a>> {
        self.locals.push(value);
        let result = self.node(body);
        self.locals.pop();
        result
    }

    fn global(&mut self, global: Global) -> Fallible<Val<'a>> {
        self.account.charge(1)?;
        match global {
            Global::Object => Val::of(self.inputs.object()),
            Global::OldObject => Val::of(self.inputs.old_object()),
            Global::Request => Val::of(self.inputs.request()),
            Global::NamespaceObject => Val::of(self.inputs.namespace_object()),
            Global::Params => Val::of(self.bindings.params),
            Global::Exceptions => Val::of(self.bindings.exceptions),
            Global::Authorizer => Ok(Opaque::Check(AuthorizerCheck::default()).into()),
            Global::RequestResource => Ok(Opaque::Check(self.inputs.request_resource()?).into()),
        }
    }

    fn variable(&mut self, position: usize) -> Fallible<Val<'a>> {
        self.account.charge(2)?;
        self.known.resize(self.bindings.variables.len(), None);
        let (value, trail) = match self.known[position].clone() {
            Some(known) => known,
            None => {
                let value = self.run(&self.bindings.variables[position]);
                let value = value.map_err(|fault| fault.within("a composited variable fails to evaluate"));
                self.known[position].insert((value, self.trail)).clone()
            }
        };
        self.trail = trail;
        value
    }

    /// Selects a field or an item. After one optional step, every later step is optional.
    fn qualify(&mut self, operand: &Val<'a>, key: &Val<'a>, access: Selection) -> Fallible<Val<'a>> {
        let (operand, access) = match operand {
            Val::Optional(inner) => (
                inner.as_deref().unwrap_or(&Val::Null),
                if access == Selection::Test { access } else { Selection::Optional },
            ),
            plain => (plain, access),
        };
        let found = match (operand, key) {
            (Val::Map(Map::Json(map)), Val::Str(key)) => self.trail.read(map, key).map(Val::of).transpose()?,
            (Val::Map(map), _) => map.find(key, self.meter)?,
            (Val::List(list), _) => {
                let index = operators::position(key)?;
                match usize::try_from(index).ok().filter(|index| *index < list.len()) {
                    None if access == Selection::Plain => fail!("index out of bounds: {index}"),
                    index => index.map(|index| list.at(index)).transpose()?,
                }
            }
            _ => None,
        };
        self.account
            .charge(u64::from(access == Selection::Plain || access == Selection::Optional && found.is_some()))?;
        match (access, found) {
            (Selection::Test, found) => Ok(found.is_some().into()),
            (Selection::Optional, found) => Ok(Val::optional(found)),
            (Selection::Plain, Some(found)) => Ok(found),
            (Selection::Plain, None) => fail!("no such key: {}", key.as_str().unwrap_or(key.type_name())),
        }
    }

    /// Either side decides, whatever is wrong with the other.
    fn logic(&mut self, decisive: bool, parts: &'a [Expression; 2]) -> Fallible<Val<'a>> {
        let mut fault = None;
        for part in parts {
            match self.test(part) {
                Ok(holds) if holds == decisive => return Ok(decisive.into()),
                Ok(_) => {}
                Err(later) => absorb(&mut fault, later)?,
            }
        }
        fault.map_or(Ok((!decisive).into()), Err)
    }

    fn call(&mut self, function: &Function, arguments: &'a [Expression]) -> Fallible<Val<'a>> {
        match arguments {
            [only] => {
                let values = [self.node(only)?];
                self.invoke(function, &values)
            }
            [left, right] => {
                let values = [self.node(left)?, self.node(right)?];
                self.invoke(function, &values)
            }
            _ => {
                let values = arguments.iter().map(|argument| self.node(argument)).collect::<Fallible<Vec<_>>>()?;
                self.invoke(function, &values)
            }
        }
    }

    fn invoke(&mut self, function: &Function, arguments: &[Val<'a>]) -> Fallible<Val<'a>> {
        self.meter.spend_text(arguments.iter().filter_map(Val::as_str).map(str::len).sum())?;
        let result = (function.run)(arguments, Context { inputs: self.inputs, meter: self.meter });
        self.account.charge(function.cost.of(arguments, result.as_ref().ok()))?;
        result
    }

    fn item(&mut self, item: &'a Item) -> Fallible<Option<Val<'a>>> {
        if item.is_optional { self.optional(&item.node) } else { self.node(&item.node).map(Some) }
    }

    fn list(&mut self, items: &'a [Item]) -> Fallible<Val<'a>> {
        // The server builds a constant list once, for nothing.
        if !items.iter().all(|item| matches!(item.node, Expression::Constant(_))) {
            self.account.charge(cost::LIST)?;
        }
        Val::list(items.iter().filter_map(|item| self.item(item).transpose()).collect::<Fallible<_>>()?)
    }

    fn map(&mut self, entries: &'a [(Expression, Item)]) -> Fallible<Val<'a>> {
        if !entries.iter().all(|(_, item)| matches!(item.node, Expression::Constant(_))) {
            self.account.charge(cost::MAP)?;
        }
        let mut built = Vec::with_capacity(entries.len());
        for (key, item) in entries {
            if let (key, Some(value)) = (self.node(key)?, self.item(item)?) {
                Map::put(&mut built, key, value, self.meter)?;
            }
        }
        Val::map(built)
    }
}

/// Holds a fault back, in case another operand decides.
pub(super) fn absorb(held: &mut Option<Fault>, later: Fault) -> Fallible<()> {
    if matches!(later, Fault::Halt(_)) || later.is_unknown() && later == Meter::exhausted() {
        return Err(later);
    }
    *held = Some(match held.take() {
        Some(first) => first.or(later),
        None => later,
    });
    Ok(())
}

fn value_of(constant: &Constant) -> Val<'_> {
    match constant {
        Constant::Null => Val::Null,
        Constant::Bool(flag) => Val::Bool(*flag),
        Constant::Int(number) => Val::Int(*number),
        Constant::Uint(number) => Val::Uint(*number),
        Constant::Float(number) => Val::Float(*number),
        Constant::Text(text) => Val::borrowed(text),
        Constant::Opaque(opaque) => opaque.clone().into(),
    }
}
