//! Strings and regular expressions. Positions count characters.

use super::signature::{Context, Function, global, int, list, member, text};
use crate::{
    cost::Cost,
    strings::{edit, regexes},
    value::{Fallible, Fault, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[
    member("contains", 2, |a, _| Ok(text(&a[0])?.contains(text(&a[1])?).into())).costs(Cost::Substring),
    member("startsWith", 2, |a, _| Ok(text(&a[0])?.starts_with(text(&a[1])?).into())).costs(Cost::Scan),
    member("endsWith", 2, |a, _| Ok(text(&a[0])?.ends_with(text(&a[1])?).into())).costs(Cost::Scan),
    member("matches", 2, matches).costs(Cost::Regex),
    global("matches", 2, matches),
    member("find", 2, find).costs(Cost::Regex),
    member("findAll", 2, find_all).up_to(3).costs(Cost::Regex),
    member("charAt", 2, char_at),
    member("lowerAscii", 1, |a, _| Ok(Val::text(text(&a[0])?.to_ascii_lowercase()))).costs(Cost::Scan),
    member("upperAscii", 1, |a, _| Ok(Val::text(text(&a[0])?.to_ascii_uppercase()))).costs(Cost::Scan),
    member("trim", 1, |a, _| Ok(Val::text(text(&a[0])?.trim()))).costs(Cost::Scan),
    member("substring", 2, substring).up_to(3).costs(Cost::Scan),
    member("replace", 3, replace).up_to(4).costs(Cost::Rewrite),
    member("split", 2, split).up_to(3).costs(Cost::Rewrite),
    member("join", 1, join).up_to(2).costs(Cost::Output),
    global("strings.quote", 1, |a, _| Ok(Val::text(quoted(text(&a[0])?)))).since(29).costs(Cost::Scan),
    global("jsonpatch.escapeKey", 1, |a, _| Ok(Val::text(text(&a[0])?.replace('~', "~0").replace('/', "~1")))),
];

/// The optional argument at `position`, where a negative one means no limit.
fn limit(arguments: &[Val<'_>], position: usize) -> Fallible<usize> {
    Ok(arguments.get(position).map(int).transpose()?.and_then(|most| most.try_into().ok()).unwrap_or(usize::MAX))
}

/// The byte at which the character at `index` starts, or the end.
fn offset(text: &str, index: &Val<'_>) -> Fallible<usize> {
    let index = int(index)?;
    let mut starts = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let found = usize::try_from(index).ok().and_then(|index| starts.nth(index));
    found.ok_or_else(|| Fault::Error(format!("index out of range: {index}")))
}

fn matches<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let subject = text(&arguments[0])?;
    Ok(regexes::for_text(text(&arguments[1])?, subject, context.meter)?.is_match(subject).into())
}

fn find<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let subject = text(&arguments[0])?;
    let regex = regexes::for_text(text(&arguments[1])?, subject, context.meter)?;
    Ok(Val::text(regex.find(subject).map_or("", |found| found.as_str())))
}

fn find_all<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let subject = text(&arguments[0])?;
    let regex = regexes::for_text(text(&arguments[1])?, subject, context.meter)?;
    context.meter.spend(subject.len())?;
    Val::texts(regex.find_iter(subject).take(limit(arguments, 2)?).map(|found| found.as_str()))
}

fn char_at<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let subject = text(&arguments[0])?;
    Ok(Val::text(String::from_iter(subject[offset(subject, &arguments[1])?..].chars().next())))
}

fn substring<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let subject = text(&arguments[0])?;
    let end = arguments.get(2).map_or(Ok(subject.len()), |end| offset(subject, end))?;
    let part = subject.get(offset(subject, &arguments[1])?..end);
    part.map(Val::text).ok_or_else(|| Fault::error("invalid substring range"))
}

fn replace<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let (subject, old, new) = (text(&arguments[0])?, text(&arguments[1])?, text(&arguments[2])?);
    edit::replace(subject, old, new, limit(arguments, 3)?, context.meter)
}

fn split<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    edit::split(text(&arguments[0])?, text(&arguments[1])?, limit(arguments, 2)?, context.meter)
}

fn join<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    edit::join(list(&arguments[0])?, arguments.get(1).map_or(Ok(""), text)?, context.meter)
}

/// `indexOf`, or `lastIndexOf` if `backwards`.
pub(super) fn index_of<'a>(subject: &str, arguments: &[Val<'a>], backwards: bool) -> Fallible<Val<'a>> {
    let wanted = text(&arguments[1])?;
    let start = match arguments.get(2) {
        Some(index) if int(index)? < 0 => fail!("index out of range: {}", int(index)?),
        Some(index) => match offset(subject, index) {
            Ok(start) if start < subject.len() => Some(start),
            _ if wanted.is_empty() => Some(subject.len()),
            _ => return Ok(Val::Int(-1)),
        },
        None => None,
    };
    let found = match start {
        None if backwards => subject.rfind(wanted),
        Some(start) if backwards => subject[..subject.floor_char_boundary(start + wanted.len())].rfind(wanted),
        _ => subject[start.unwrap_or(0)..].find(wanted).map(|found| found + start.unwrap_or(0)),
    };
    Ok(found.map_or(Val::Int(-1), |found| Val::count(subject[..found].chars().count())))
}

pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(position) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[position])]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
