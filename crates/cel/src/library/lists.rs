//! Lists and sets.

use std::cmp::Ordering;

use super::{
    signature::{Context, Function, global, int, list, member},
    strings,
};
use crate::{
    cost::Cost,
    operators::{add, compare, no_overload},
    value::{Fallible, List, Meter, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[
    member("indexOf", 2, |a, c| index_of(a, false, c.meter)).up_to(3).costs(Cost::Traversal),
    member("lastIndexOf", 2, |a, c| index_of(a, true, c.meter)).up_to(3).costs(Cost::Traversal),
    member("isSorted", 1, is_sorted).costs(Cost::Traversal),
    member("sum", 1, sum).costs(Cost::Traversal),
    member("min", 1, |a, c| extreme(list(&a[0])?.to_vec(c.meter)?, Ordering::Less)).costs(Cost::Traversal),
    member("max", 1, |a, c| extreme(list(&a[0])?.to_vec(c.meter)?, Ordering::Greater)).costs(Cost::Traversal),
    member("first", 1, |a, _| Ok(Val::optional(list(&a[0])?.iter().next().transpose()?))).since(28),
    member("last", 1, |a, _| Ok(Val::optional(list(&a[0])?.iter().next_back().transpose()?))).since(28),
    global("sets.contains", 2, |a, c| Ok(holds_all(&a[0], &a[1], c.meter)?.into())).since(29).costs(Cost::Pairs),
    global("sets.equivalent", 2, equivalent).since(29).costs(Cost::Pairs),
    global("sets.intersects", 2, intersects).since(29).costs(Cost::Pairs),
    member("slice", 3, slice).since(34).costs(Cost::Traversal),
    member("flatten", 1, flatten).up_to(2).since(34).costs(Cost::Traversal),
    member("distinct", 1, distinct).since(34).costs(Cost::Pairs),
    member("reverse", 1, reverse).since(34).costs(Cost::Traversal),
    member("sort", 1, sort).since(34).costs(Cost::Pairs),
    global("lists.range", 1, range).since(34),
];

fn index_of<'a>(arguments: &[Val<'a>], backwards: bool, meter: &Meter) -> Fallible<Val<'a>> {
    match arguments {
        [Val::Str(subject), ..] => strings::index_of(subject, arguments, backwards),
        [Val::List(list), wanted] => {
            for step in 0..list.len() {
                let index = if backwards { list.len() - 1 - step } else { step };
                if list.at(index)?.equals(wanted, meter)? {
                    return Ok(Val::count(index));
                }
            }
            Ok(Val::Int(-1))
        }
        _ => Err(no_overload()),
    }
}

fn is_sorted<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let items = list(&arguments[0])?.to_vec(context.meter)?;
    items.windows(2).try_fold(true, |sorted, pair| Ok(sorted && compare(&pair[0], &pair[1])?.is_le())).map(Val::Bool)
}

fn sum<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let mut items = list(&arguments[0])?.to_vec(context.meter)?.into_iter();
    match items.next().unwrap_or(Val::Int(0)) {
        Val::Str(_) | Val::List(_) => Err(no_overload()),
        first => items.try_fold(first, |sum, item| add(&sum, &item, context.meter)),
    }
}

pub(super) fn extreme(items: Vec<Val<'_>>, wanted: Ordering) -> Fallible<Val<'_>> {
    let mut items = items.into_iter();
    let Some(first) = items.next() else { fail!("min or max called on empty list") };
    items.try_fold(first, |best, item| Ok(if compare(&item, &best)? == wanted { item } else { best }))
}

/// How many items of `some` are in `all`.
fn shared<'a>(all: &Val<'a>, some: &Val<'a>, meter: &Meter) -> Fallible<usize> {
    let all = list(all)?;
    list(some)?.to_vec(meter)?.iter().map(|item| all.contains(item, meter).map(usize::from)).sum()
}

fn holds_all<'a>(all: &Val<'a>, some: &Val<'a>, meter: &Meter) -> Fallible<bool> {
    Ok(shared(all, some, meter)? == list(some)?.len())
}

fn equivalent<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let (left, right) = (&arguments[0], &arguments[1]);
    Ok((holds_all(left, right, context.meter)? && holds_all(right, left, context.meter)?).into())
}

fn intersects<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    Ok((shared(&arguments[0], &arguments[1], context.meter)? > 0).into())
}

fn slice<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let (items, start, end) = (list(&arguments[0])?.to_vec(context.meter)?, int(&arguments[1])?, int(&arguments[2])?);
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let Some(part) = range.and_then(|(start, end)| items.get(start..end)) else {
        fail!("cannot slice({start}, {end})")
    };
    Val::list(part.to_vec())
}

fn flatten<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    fn gather<'a>(list: &List<'a>, levels: i64, into: &mut Vec<Val<'a>>, meter: &Meter) -> Fallible<()> {
        for item in list.to_vec(meter)? {
            match &item {
                Val::List(inner) if levels > 0 => gather(inner, levels - 1, into, meter)?,
                _ => into.push(item),
            }
        }
        Ok(())
    }
    let (mut items, levels) = (Vec::new(), arguments.get(1).map_or(Ok(1), int)?);
    if levels < 0 {
        fail!("level must be non-negative");
    }
    gather(list(&arguments[0])?, levels, &mut items, context.meter)?;
    Val::list(items)
}

fn distinct<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let mut seen = Vec::new();
    for item in list(&arguments[0])?.iter() {
        crate::value::Map::put(&mut seen, item?, Val::Null, context.meter)?;
    }
    Val::list(seen.into_iter().map(|(item, _)| item).collect())
}

fn reverse<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    match &arguments[0] {
        Val::Str(text) => Ok(Val::text(text.chars().rev().collect::<String>())),
        other => Val::list(list(other)?.to_vec(context.meter)?.into_iter().rev().collect()),
    }
}

fn sort<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    sorted_by_key(list(&arguments[0])?.to_vec(context.meter)?.into_iter().map(|item| (item.clone(), item)).collect())
}

/// The second of each pair, in the order of the first.
pub fn sorted_by_key<'a>(mut pairs: Vec<(Val<'a>, Val<'a>)>) -> Fallible<Val<'a>> {
    for (key, _) in &pairs {
        if key.type_name() != pairs[0].0.type_name() || compare(key, key).is_err() {
            fail!("list elements must be comparable and have the same type");
        }
    }
    pairs.sort_by(|(left, _), (right, _)| compare(left, right).unwrap_or(Ordering::Equal));
    Val::list(pairs.into_iter().map(|(_, item)| item).collect())
}

fn range<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let end = int(&arguments[0])?;
    context.meter.spend(usize::try_from(end).unwrap_or(0).saturating_mul(2))?;
    Val::list((0..end).map(Val::Int).collect())
}
