//! Evaluates a query.

use clearance_cel::value::{Fallible, Fault, Map, Meter, Trail, Val, fail};
use clearance_model::Text;
use jmespath::ast::Comparator;
use serde_json::Value;

use super::{Query, functions, query::Node};

/// The names at the root of a query.
pub(crate) trait Root<'a> {
    /// What the first keys of `path` name, and how many of them that took.
    fn resolve(&mut self, path: &[Text]) -> Fallible<Option<(Val<'a>, usize)>>;
    fn trail(&mut self) -> &mut Trail<'a>;
}

pub(crate) struct Search<'s, 'a> {
    pub root: &'s mut dyn Root<'a>,
    pub meter: &'s Meter,
}

/// A value, or nothing for a key that is absent.
type Lookup<'a> = Fallible<Option<Val<'a>>>;

fn is_truthy(value: &Val<'_>) -> bool {
    match value {
        Val::Null | Val::Bool(false) => false,
        Val::Str(text) => !text.is_empty(),
        Val::List(list) => !list.is_empty(),
        Val::Map(map) => !map.is_empty(),
        _ => true,
    }
}

impl<'a> Search<'_, 'a> {
    /// The result of `query` on `data`, or on the root.
    pub fn run(&mut self, query: &Query, data: Option<&Val<'a>>) -> Fallible<Val<'a>> {
        let Some(found) = self.find(&query.root, data)? else { fail!("Unknown key in path `{}`", query.source) };
        Ok(found)
    }

    pub(super) fn value(&mut self, node: &Node, current: Option<&Val<'a>>) -> Fallible<Val<'a>> {
        Ok(self.find(node, current)?.unwrap_or(Val::Null))
    }

    fn each_value(&mut self, nodes: &[Node], current: Option<&Val<'a>>) -> Fallible<Vec<Val<'a>>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            values.push(self.value(node, current)?);
        }
        Ok(values)
    }

    /// The value of `node`, where Kyverno also takes an error for null.
    fn lenient(&mut self, node: &Node, current: Option<&Val<'a>>) -> Fallible<Val<'a>> {
        Ok(Fault::overlook(self.value(node, current))?.unwrap_or(Val::Null))
    }

    #[inline]
    fn find(&mut self, node: &Node, current: Option<&Val<'a>>) -> Lookup<'a> {
        // Most nodes are paths, which nest no deeper.
        let Node::Path(path) = node else { return self.compute(node, current) };
        self.meter.spend(1).and_then(|()| self.path(path, current))
    }

    fn compute(&mut self, node: &Node, current: Option<&Val<'a>>) -> Lookup<'a> {
        let meter = self.meter;
        meter.nested(|| {
            Ok(Some(match node {
                Node::Path(path) => return self.path(path, current),
                Node::Then { parts, is_pipe: false } => {
                    return self.find(&parts[0], current)?.map_or(Ok(None), |left| self.find(&parts[1], Some(&left)));
                }
                Node::Then { parts, is_pipe: true } => {
                    let left = self.value(&parts[0], current)?;
                    self.value(&parts[1], Some(&left))?
                }
                Node::And(parts) => match self.value(&parts[0], current)? {
                    left if is_truthy(&left) => return self.find(&parts[1], current),
                    left => left,
                },
                Node::Or(parts) => match self.value(&parts[0], current)? {
                    left if is_truthy(&left) => left,
                    _ => self.value(&parts[1], current)?,
                },
                Node::Not(operand) => (!is_truthy(&self.value(operand, current)?)).into(),
                Node::Current => current.cloned().ok_or_else(|| Fault::lacks("the whole context as `@`"))?,
                Node::Literal(value) => Val::copy_of(value)?,
                Node::Index(index) => item(current, *index)?,
                Node::Slice { start, stop, step } => slice(current, *start, *stop, *step, meter)?,
                Node::Project(parts) => self.project(parts, current)?,
                Node::Filter(parts) if is_truthy(&self.value(&parts[0], current)?) => self.value(&parts[1], current)?,
                Node::Flatten { operand, drops_nulls } => {
                    flattened(&self.lenient(operand, current)?, *drops_nulls, meter)?
                }
                Node::Values(operand) => match self.lenient(operand, current)? {
                    Val::Map(map) => functions::values(&map, meter)?,
                    _ => Val::Null,
                },
                Node::Compare(comparator, parts) => {
                    compared(comparator, &self.value(&parts[0], current)?, &self.value(&parts[1], current)?, meter)?
                }
                Node::List(_) | Node::Map(_) if current.is_some_and(Val::is_null) => Val::Null,
                Node::List(items) => Val::list(self.each_value(items, current)?)?,
                Node::Map(entries) => {
                    let mut built = Vec::new();
                    for (key, value) in entries {
                        Map::put(&mut built, Val::text(key), self.value(value, current)?, meter)?;
                    }
                    Val::map(built)?
                }
                Node::Call(name, arguments) => self.call(name, arguments, current)?,
                Node::Filter(_) | Node::Reference(_) => Val::Null,
            }))
        })
    }

    fn path(&mut self, path: &[Text], current: Option<&Val<'a>>) -> Lookup<'a> {
        match current {
            Some(current) => descend(current, path, self.root.trail()),
            None => match self.root.resolve(path)? {
                Some((start, taken)) if taken < path.len() => descend(&start, &path[taken..], self.root.trail()),
                whole => Ok(whole.map(|(value, _)| value)),
            },
        }
    }

    fn project(&mut self, [source, each]: &[Node; 2], current: Option<&Val<'a>>) -> Fallible<Val<'a>> {
        let source =
            if let Node::Filter(_) = each { self.lenient(source, current)? } else { self.value(source, current)? };
        let Val::List(list) = source else { return Ok(Val::Null) };
        let (mut results, before, mut first) = (Vec::new(), *self.root.trail(), None);
        for item in list.iter() {
            let result = self.value(each, Some(&item?))?;
            if !result.is_null() {
                results.push(result);
                first = first.or(Some(*self.root.trail()));
            }
        }
        // Only a filter singles an item out.
        *self.root.trail() = first.filter(|_| matches!(each, Node::Filter(_)) || results.len() == 1).unwrap_or(before);
        Val::list(results)
    }

    fn call(&mut self, name: &str, arguments: &[Node], current: Option<&Val<'a>>) -> Fallible<Val<'a>> {
        if let ("map", [Node::Reference(each), list])
        | ("sort_by" | "min_by" | "max_by", [list, Node::Reference(each)]) = (name, arguments)
        {
            let Val::List(list) = self.value(list, current)? else {
                fail!("Invalid type for `{name}`: expected an array")
            };
            let items = list.to_vec(self.meter)?;
            let keys = items.iter().map(|item| self.value(each, Some(item))).collect::<Fallible<_>>()?;
            return if name == "map" { Val::list(keys) } else { functions::by_keys(name, keys, items) };
        }
        let values = self.each_value(arguments, current)?;
        self.meter.spend_text(values.iter().filter_map(Val::as_str).map(str::len).sum())?;
        functions::call(name, &values, self.meter)
    }
}

/// What lies under `keys`. Below anything that is no map, that is null.
fn descend<'a>(start: &Val<'a>, keys: &[Text], trail: &mut Trail<'a>) -> Lookup<'a> {
    let Some((last, way)) = keys.split_last() else { return Ok(Some(start.clone())) };
    let mut map = match start {
        Val::Map(Map::Json(map)) => *map,
        Val::Map(built) => return built.get(&keys[0])?.map_or(Ok(None), |inner| descend(&inner, &keys[1..], trail)),
        _ => return Ok(Some(Val::Null)),
    };
    for key in way {
        match trail.read(map, key) {
            Some(Value::Object(inner)) => map = inner,
            Some(other) => return Val::of(other).map(|_| Some(Val::Null)),
            None => return Ok(None),
        }
    }
    trail.read(map, last).map(Val::of).transpose()
}

fn item<'a>(current: Option<&Val<'a>>, index: i32) -> Fallible<Val<'a>> {
    let Some(Val::List(list)) = current else { return Ok(Val::Null) };
    let index = if index < 0 { list.len().checked_add_signed(index as isize) } else { Some(index as usize) };
    index.filter(|index| *index < list.len()).map_or(Ok(Val::Null), |index| list.at(index))
}

fn slice<'a>(
    current: Option<&Val<'a>>,
    start: Option<i32>,
    stop: Option<i32>,
    step: i32,
    meter: &Meter,
) -> Fallible<Val<'a>> {
    let Some(Val::List(list)) = current else { return Ok(Val::Null) };
    if step == 0 {
        fail!("Invalid slice, step cannot be 0");
    }
    let (length, mut items) = (list.len() as i64, list.to_vec(meter)?);
    // A backward slice is a forward one of the reversed list.
    let position = |index: i32| {
        let index = i64::from(index) + if index < 0 { length } else { 0 };
        (if step < 0 { length - 1 - index } else { index }).clamp(0, length) as usize
    };
    if step < 0 {
        items.reverse();
    }
    let range = items.into_iter().take(stop.map_or(usize::MAX, position)).skip(start.map_or(0, position));
    Val::list(range.step_by(step.unsigned_abs() as usize).collect())
}

fn flattened<'a>(value: &Val<'a>, drops_nulls: bool, meter: &Meter) -> Fallible<Val<'a>> {
    let Val::List(list) = value else { return Ok(Val::Null) };
    let mut items = Vec::new();
    let mut keep = |item: Val<'a>| items.extend(Some(item).filter(|item| !(drops_nulls && item.is_null())));
    meter.spend(list.len())?;
    for item in list.iter() {
        match item? {
            Val::List(inner) => {
                meter.spend(inner.len() * 2)?;
                inner.iter().try_for_each(|item| item.map(&mut keep))?;
            }
            other => keep(other),
        }
    }
    Val::list(items)
}

fn compared<'a>(comparator: &Comparator, left: &Val<'a>, right: &Val<'a>, meter: &Meter) -> Fallible<Val<'a>> {
    Ok(Val::Bool(match (comparator, left.compare_numbers(right)) {
        (Comparator::Equal, _) => left.equals(right, meter)?,
        (Comparator::NotEqual, _) => !left.equals(right, meter)?,
        (_, None) => return Ok(Val::Null),
        (Comparator::LessThan, Some(order)) => order.is_lt(),
        (Comparator::LessThanEqual, Some(order)) => order.is_le(),
        (Comparator::GreaterThan, Some(order)) => order.is_gt(),
        (Comparator::GreaterThanEqual, Some(order)) => order.is_ge(),
    }))
}
