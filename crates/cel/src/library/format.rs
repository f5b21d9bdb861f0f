//! `'%s has %d'.format([…])`.

use itertools::Itertools;

use super::{
    signature::{Context, Function, list, member, text},
    standard::to_text,
    strings::quoted,
};
use crate::{
    cost::Cost,
    value::{Fallible, Fault, Meter, Opaque, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[member("format", 2, format).since(29).costs(Cost::Scan)];

fn format<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let (mut rest, mut values) = (text(&arguments[0])?, list(&arguments[1])?.iter());
    let mut out = String::new();
    while let Some((before, clause)) = rest.split_once('%') {
        out.push_str(before);
        let (precision, clause) = match clause.strip_prefix('.') {
            Some(clause) => clause.split_at(clause.find(|c: char| !c.is_ascii_digit()).unwrap_or(clause.len())),
            None => ("6", clause),
        };
        let mut after = clause.chars();
        let written = match after.next() {
            Some('%') => "%".into(),
            Some(verb) => {
                let value = values.next().ok_or_else(|| Fault::error("index out of range"))??;
                let precision: u8 = precision.parse().map_err(|_| Fault::error("error while parsing precision"))?;
                clause_of(verb, precision.into(), &value, context.meter)?
            }
            None => fail!("unexpected end of string"),
        };
        context.meter.spend_text(written.len())?;
        out.push_str(&written);
        rest = after.as_str();
    }
    Ok(Val::text(out + rest))
}

fn clause_of(verb: char, precision: usize, value: &Val<'_>, meter: &Meter) -> Fallible<String> {
    let whole = match *value {
        Val::Int(number) => Some(i128::from(number)),
        Val::Uint(number) => Some(i128::from(number)),
        Val::Bool(flag) if verb == 'b' => Some(i128::from(flag)),
        _ => None,
    };
    let signed = whole.map(|number| (if number < 0 { "-" } else { "" }, number.unsigned_abs()));
    Ok(match (verb, signed, value) {
        ('s', ..) => shown(value, meter)?,
        ('d', Some((sign, size)), _) => format!("{sign}{size}"),
        ('b', Some((sign, size)), _) => format!("{sign}{size:b}"),
        ('o', Some((sign, size)), _) => format!("{sign}{size:o}"),
        ('x', Some((sign, size)), _) => format!("{sign}{size:x}"),
        ('x', _, Val::Str(text)) => data_encoding::HEXLOWER.encode(text.as_bytes()),
        ('x', _, Val::Opaque(opaque)) if let Opaque::Bytes(bytes) = &**opaque => data_encoding::HEXLOWER.encode(bytes),
        ('X', ..) => clause_of('x', precision, value, meter)?.to_uppercase(),
        ('f', _, Val::Float(number)) => grouped(&format!("{number:.precision$}")),
        ('e', _, Val::Float(_)) => return Err(Fault::lacks("the clause `%e` of `format`")),
        _ => fail!("error during formatting: `%{verb}` cannot be used on {}", value.type_name()),
    })
}

/// The server formats for `en-US`, with a comma between thousands.
fn grouped(number: &str) -> String {
    let (start, end) = (usize::from(number.starts_with('-')), number.find('.').unwrap_or(number.len()));
    let mut grouped = number.to_owned();
    (start + 1..end).rev().skip(2).step_by(3).for_each(|position| grouped.insert(position, ','));
    grouped
}

fn shown(value: &Val<'_>, meter: &Meter) -> Fallible<String> {
    let inner = |value: Val<'_>| {
        let text = match (&value, value.as_opaque()) {
            (Val::Str(text), _) => quoted(text),
            (Val::Float(number), _) => format!("{number:.6}"),
            (_, Some(Opaque::Bytes(_))) => format!("b{}", quoted(&to_text(&value)?)),
            (_, Some(Opaque::Duration(_))) => format!("duration({})", quoted(&to_text(&value)?)),
            (_, Some(Opaque::Timestamp(_))) => format!("timestamp({})", quoted(&to_text(&value)?)),
            _ => shown(&value, meter)?,
        };
        meter.spend_text(text.len() + 8).map(|()| text)
    };
    Ok(match (value, value.as_opaque()) {
        (Val::Null, _) => "null".into(),
        (_, Some(Opaque::Type(name))) => (*name).into(),
        (Val::List(list), _) => {
            format!("[{}]", list.iter().map(|item| inner(item?)).collect::<Fallible<Vec<_>>>()?.join(", "))
        }
        (Val::Map(map), _) => {
            let entries = map.iter().map(|entry| entry.and_then(|(key, value)| Ok((inner(key)?, inner(value)?))));
            let entries = entries.collect::<Fallible<Vec<_>>>()?;
            format!("{{{}}}", entries.iter().sorted().map(|(key, value)| format!("{key}:{value}")).join(", "))
        }
        _ => to_text(value)?,
    })
}
