//! Splitting, joining and replacing, with the size of the result paid for before it is made.

use crate::value::{Fallible, List, Meter, Val, fail};

/// At most `most` parts. An empty separator parts every character.
pub fn split<'a>(text: &str, separator: &str, most: usize, meter: &Meter) -> Fallible<Val<'a>> {
    meter.spend(text.matches(separator).count() * 4)?;
    if !separator.is_empty() {
        return Val::texts(text.splitn(most, separator));
    }
    let starts: Vec<_> = text.char_indices().map(|(start, _)| start).take(most).chain([text.len()]).collect();
    Val::texts(starts.windows(2).map(|part| &text[part[0]..part[1]]))
}

pub fn replace<'a>(text: &str, old: &str, new: &str, most: usize, meter: &Meter) -> Fallible<Val<'a>> {
    meter.spend_text(text.matches(old).take(most).count().saturating_mul(new.len()))?;
    Ok(Val::text(text.replacen(old, new, most)))
}

pub fn join<'a>(list: &List<'_>, separator: &str, meter: &Meter) -> Fallible<Val<'a>> {
    let mut joined = String::new();
    for (index, item) in list.iter().enumerate() {
        let item = item?;
        let Some(text) = item.as_str() else { fail!("join: invalid input of type {}", item.type_name()) };
        meter.spend_text(text.len() + separator.len() + 8)?;
        joined.extend([if index > 0 { separator } else { "" }, text]);
    }
    Ok(Val::text(joined))
}
