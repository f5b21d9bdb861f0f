//! `format.dns1123Label().validate(…)` and the other named formats.

use super::{
    signature::{Function, global, member, opaque, text},
    time,
};
use crate::{
    notation::url,
    value::{Fallible, Opaque, Val},
};

/// A name, the test of a string, and the complaint.
type Format = (&'static str, fn(&str) -> bool, &'static str);

const LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-'";
const SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.'";
const LETTER_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-'";

macro_rules! formats {
    ($($name:literal, $test:expr, $complaint:expr;)*) => {
        const FORMATS: &[Format] = &[$(($name, $test, $complaint)),*];

        pub(super) const FUNCTIONS: &[Function] = &[
            $(global(concat!("format.", $name), 0, |_, _| Ok(Opaque::Format($name).into())).since(31),)*
            global("format.named", 1, |a, _| Ok(Val::optional(named(text(&a[0])?).map(|format| Opaque::Format(format.0).into())))).since(31),
            member("validate", 2, |a, _| validate(opaque!(Format, a[0]), text(&a[1])?)).since(31),
        ];
    };
}

formats! {
    "dns1123Label", is_label, LABEL;
    "dns1123Subdomain", is_subdomain, SUBDOMAIN;
    "dns1035Label", is_letter_label, LETTER_LABEL;
    "dns1123LabelPrefix", |text| is_label(&completed(text)), LABEL;
    "dns1123SubdomainPrefix", |text| is_subdomain(&completed(text)), SUBDOMAIN;
    "dns1035LabelPrefix", |text| is_letter_label(&completed(text)), LETTER_LABEL;
    "qualifiedName", is_qualified_name, "name part must consist of alphanumeric characters, '-', '_' or '.'";
    "labelValue", |text| text.is_empty() || is_name_part(text), "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.'";
    "uri", |text| url::parse(text).is_some(), "invalid URI for request";
    "uuid", is_uuid, "does not match the UUID format";
    "byte", |text| !text.is_empty() && data_encoding::BASE64.decode(text.as_bytes()).is_ok(), "invalid base64";
    "date", |text| text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(), "invalid date";
    "datetime", |text| time::parse(&text.to_ascii_uppercase()).is_some(), "invalid datetime";
}

fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|(known, ..)| *known == name)
}

fn validate<'a>(format: &str, text: &str) -> Fallible<Val<'a>> {
    let complaint = named(format).filter(|(_, test, _)| !test(text)).map(|(.., complaint)| Val::texts([complaint]));
    Ok(Val::optional(complaint.transpose()?))
}

/// Whether `text` is of `allowed` characters, with any of `marks` between them.
fn is_word(text: &str, allowed: fn(char) -> bool, marks: &str) -> bool {
    text.starts_with(allowed) && text.ends_with(allowed) && text.chars().all(|c| allowed(c) || marks.contains(c))
}

fn is_small(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit()
}

fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text, is_small, "-")
}

fn is_letter_label(text: &str) -> bool {
    is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|label| is_word(label, is_small, "-"))
}

/// A prefix may end in a dash.
fn completed(prefix: &str) -> String {
    prefix.strip_suffix('-').filter(|stem| !stem.is_empty()).map_or_else(|| prefix.into(), |stem| format!("{stem}a"))
}

fn is_name_part(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_qualified_name(text: &str) -> bool {
    text.split_once('/').map_or_else(|| is_name_part(text), |(prefix, name)| is_subdomain(prefix) && is_name_part(name))
}

/// Each dash may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].iter().try_fold(text, |rest, length| {
        let rest = if *length == 8 { rest } else { rest.strip_prefix('-').unwrap_or(rest) };
        rest.split_at_checked(*length)
            .filter(|(group, _)| group.bytes().all(|digit| digit.is_ascii_hexdigit()))
            .map(|(_, rest)| rest)
    });
    rest == Some("")
}
