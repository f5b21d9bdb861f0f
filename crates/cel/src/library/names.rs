//! `format.dns1123Label().validate(…)` and the other named formats.

use clearance_model::names::{completed, dns_1035_label, dns_label, dns_subdomain, label_value, qualified};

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
    "dns1123Label", |text| dns_label(text).is_none(), LABEL;
    "dns1123Subdomain", |text| dns_subdomain(text).is_none(), SUBDOMAIN;
    "dns1035Label", |text| dns_1035_label(text).is_none(), LETTER_LABEL;
    "dns1123LabelPrefix", |text| dns_label(&completed(text)).is_none(), LABEL;
    "dns1123SubdomainPrefix", |text| dns_subdomain(&completed(text)).is_none(), SUBDOMAIN;
    "dns1035LabelPrefix", |text| dns_1035_label(&completed(text)).is_none(), LETTER_LABEL;
    "qualifiedName", |text| qualified(text).is_none(), "name part must consist of alphanumeric characters, '-', '_' or '.'";
    "labelValue", |text| label_value(text).is_none(), "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.'";
    "uri", |text| url::parse(text).is_some(), "invalid URI for request";
    "uuid", is_uuid, "does not match the UUID format";
    "byte", |text| !text.is_empty() && data_encoding::BASE64.decode(text.as_bytes()).is_ok(), "invalid base64";
    "date", |text| text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(), "invalid date";
    "datetime", |text| time::parse(&text.to_ascii_uppercase()).is_some(), "invalid datetime";
}

fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|(known, ..)| *known == name)
}

/// Whether `text` has the format of this name. `None` if there is no such format.
pub fn has_format(name: &str, text: &str) -> Option<bool> {
    named(name).map(|(_, test, _)| test(text))
}

fn validate<'a>(format: &str, text: &str) -> Fallible<Val<'a>> {
    let complaint = named(format).filter(|(_, test, _)| !test(text)).map(|(.., complaint)| Val::texts([complaint]));
    Ok(Val::optional(complaint.transpose()?))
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
