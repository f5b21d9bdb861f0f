//! From parsed modules to a program.

mod body;
mod expression;
mod names;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use clearance_cel::value::{Fault, Meter};

use itertools::Itertools;
use regorus::{
    Value,
    unstable::{Expr, Module, Query, Ref, Rule as WrittenRule, RuleAssign, RuleHead, Span},
};

use self::{
    body::BodyCompiler,
    names::{Definition, Names, Path},
};
use super::{
    program::{Body, Operand, Rule, RuleId},
    values,
};

/// Why Rego is not compiled.
pub(super) enum Obstacle {
    /// Nothing has given this variable a value yet. A later statement still may.
    Unsafe(Span),
    /// OPA would reject it too.
    Invalid(Span, String),
    Unknown(Fault),
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Self {
        Self::Unknown(fault)
    }
}

type Compiled<T> = Result<T, Obstacle>;

fn lacking<T>(construct: &str) -> Compiled<T> {
    Err(Fault::lacks(format_args!("Rego with {construct}")).into())
}

/// A rule, and the fields that its caller asks of a member, as in `found[{"list": "containers", "msg": msg}]`. Such a
/// caller gets a copy of the rule that starts from those, and so does not work out the other members.
type Wanted<'m> = (Path<'m>, Vec<(Value, Value)>);

/// The rules that have been asked for.
#[derive(Default)]
struct Linker<'m> {
    ids: BTreeMap<Wanted<'m>, RuleId>,
    wanted: Vec<Wanted<'m>>,
    /// Those that the rule being compiled asks for.
    called: Vec<RuleId>,
}

impl<'m> Linker<'m> {
    fn id(&mut self, wanted: Wanted<'m>) -> RuleId {
        let id = *self.ids.entry(wanted).or_insert_with_key(|wanted| {
            self.wanted.push(wanted.clone());
            self.wanted.len() - 1
        });
        self.called.push(id);
        id
    }
}

/// The rules of `modules`. The first module's `violation` comes first.
pub(super) fn compile(modules: &[Module]) -> Compiled<Vec<Rule>> {
    let (names, mut linker, meter) = (Names::of(modules)?, Linker::default(), Meter::default());
    let entry = names.own(0, "violation");
    if names.definitions(&entry).is_empty() {
        return Err(Obstacle::Invalid(modules[0].package.span.clone(), "no rule is named `violation`".into()));
    }
    // A mistake in a rule that nothing uses makes OPA reject the template too.
    [entry].into_iter().chain(names.all().cloned()).for_each(|path| _ = linker.id((path, Vec::new())));
    let (mut rules, mut calls) = (Vec::new(), Vec::new());
    while let Some(wanted) = linker.wanted.get(rules.len()).cloned() {
        linker.called.clear();
        rules.push(rule(&names, &mut linker, &meter, &wanted)?);
        calls.push(linker.called.clone());
    }
    if has_cycle(&calls) { lacking("a rule that refers to itself") } else { Ok(rules) }
}

fn has_cycle(calls: &[Vec<RuleId>]) -> bool {
    let mut callers = vec![0; calls.len()];
    calls.iter().flatten().for_each(|called| callers[*called] += 1);
    let mut free = callers.iter().positions(|count| *count == 0).collect_vec();
    while let Some(caller) = free.pop() {
        for called in &calls[caller] {
            callers[*called] -= 1;
            free.extend((callers[*called] == 0).then_some(*called));
        }
    }
    callers.iter().any(|count| *count > 0)
}

/// One body of a rule, with the parts of its head.
struct WrittenBody<'m, 'k> {
    parameters: &'m [Ref<Expr>],
    query: Option<&'m Query>,
    keys: &'k [Key<'m>],
    value: Key<'m>,
    is_member: bool,
}

/// A part of a head, which is a constant where it is not written as an expression.
#[derive(Clone)]
enum Key<'m> {
    Constant(Value),
    Written(&'m Expr),
}

fn rule<'m>(names: &Names<'m>, linker: &mut Linker<'m>, meter: &Meter, (path, given): &Wanted<'m>) -> Compiled<Rule> {
    let (mut definitions, mut default, mut slots) = (Vec::<Vec<Body>>::new(), None, 0);
    for Definition { module, rule, keys } in names.definitions(path) {
        let mut compile = |written: WrittenBody<'m, '_>| {
            let (body, count) =
                BodyCompiler::new((names, linker, meter), *module, &written)?.compile(&written, given)?;
            slots = slots.max(count);
            Compiled::Ok(body)
        };
        let (head, bodies) = match rule {
            WrittenRule::Default { .. } if !keys.is_empty() => return lacking("a default for one key of a rule"),
            WrittenRule::Default { args, value, .. } => {
                let value = Key::Written(value);
                default = Some(compile(WrittenBody { parameters: args, query: None, keys, value, is_member: false })?);
                continue;
            }
            WrittenRule::Spec { head, bodies, .. } => (head, bodies),
        };
        let assigned = |assign: &'m Option<RuleAssign>| {
            assign.as_ref().map_or(Key::Constant(true.into()), |assign| Key::Written(&assign.value))
        };
        let (parameters, keys, value) = match (head, keys.split_last()) {
            (RuleHead::Func { args, assign, .. }, _) => (&args[..], &keys[..], assigned(assign)),
            (RuleHead::Compr { assign, .. }, _) => (&[][..], &keys[..], assigned(assign)),
            (RuleHead::Set { key: Some(key), .. }, _) => (&[][..], &keys[..], Key::Written(key)),
            // `names.web` is short for `names["web"]`.
            (RuleHead::Set { .. }, Some((last, keys))) => (&[][..], keys, last.clone()),
            (RuleHead::Set { span, .. }, None) => {
                return Err(Obstacle::Invalid(span.clone(), "it has no member".into()));
            }
        };
        let is_member = matches!(head, RuleHead::Set { .. });
        for body in bodies.iter().map(Some).pad_using(1, |_| None) {
            let otherwise = body.filter(|body| body.is_else);
            let value = otherwise.map_or_else(|| value.clone(), |body| assigned(&body.assign));
            let query = body.map(|body| &*body.query);
            let compiled = compile(WrittenBody { parameters, query, keys, value, is_member })?;
            match definitions.last_mut().filter(|_| otherwise.is_some()) {
                Some(chain) => chain.push(compiled),
                None => definitions.push(vec![compiled]),
            }
        }
    }
    let bodies = || definitions.iter().flatten();
    let collection = empty_collection(bodies(), meter)?;
    let stops_at_first = collection.is_none()
        && bodies().map(|body| constant(&body.value)).all_equal_value().is_ok_and(|one| one.is_some());
    Ok(Rule { definitions, default, collection, slots, stops_at_first })
}

fn constant(operand: &Operand) -> Option<&Value> {
    if let Operand::Constant(value) = operand { Some(value) } else { None }
}

/// The value of a rule none of whose bodies holds, if that is a set or an object.
fn empty_collection<'b>(bodies: impl Iterator<Item = &'b Body> + Clone, meter: &Meter) -> Compiled<Option<Value>> {
    let constants = |body: &'b Body| body.keys.iter().map_while(constant).collect_vec();
    // Where some head has a variable key, OPA shows nothing empty further down.
    let open: BTreeSet<_> =
        bodies.clone().filter_map(|body| Some(constants(body)).filter(|way| way.len() < body.keys.len())).collect();
    let mut all = Value::Undefined;
    for body in bodies.filter(|body| body.is_member || !body.keys.is_empty()) {
        let mut way = constants(body);
        let open_at = (0..=way.len()).find(|length| open.contains(&way[..*length]));
        way.truncate(open_at.unwrap_or(way.len().saturating_sub(usize::from(!body.is_member))));
        let is_set = body.is_member && open_at.is_none();
        let Ok(place) = values::place(&mut all, way.into_iter(), meter) else { return lacking("a rule of two types") };
        if matches!(place, Value::Undefined) {
            *place = if is_set { Value::new_set() } else { Value::new_object() };
        }
    }
    Ok(Some(all).filter(|all| !matches!(all, Value::Undefined)))
}
