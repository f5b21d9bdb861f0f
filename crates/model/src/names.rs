//! The forms of names. Each function returns what is wrong with one, in the API server's words.

pub type Fault = Option<&'static str>;

/// Whether `text` is of `allowed` characters, with any of `marks` between them.
fn is_word(text: &str, allowed: fn(&u8) -> bool, marks: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(allowed)
        && bytes.last().is_some_and(allowed)
        && bytes.iter().all(|byte| allowed(byte) || marks.contains(byte))
}

/// Whether `text` is lower-case letters and digits, with `marks` only between them.
pub fn is_lower_word(text: &str, marks: &[u8]) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), marks)
}

fn unless(is_sound: bool, fault: &'static str) -> Fault {
    (!is_sound).then_some(fault)
}

fn short(name: &str) -> Fault {
    unless(name.len() <= 63, "must be no more than 63 characters")
}

fn medium(name: &str) -> Fault {
    unless(name.len() <= 253, "must be no more than 253 characters")
}

pub fn dns_label(name: &str) -> Fault {
    short(name).or(unless(
        is_lower_word(name, b"-"),
        "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end \
         with an alphanumeric character",
    ))
}

pub fn dns_1035_label(name: &str) -> Fault {
    short(name).or(unless(
        is_lower_word(name, b"-") && name.starts_with(|c: char| c.is_ascii_lowercase()),
        "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic \
         character, and end with an alphanumeric character",
    ))
}

pub fn dns_subdomain(name: &str) -> Fault {
    medium(name).or(unless(
        name.split('.').all(|part| is_lower_word(part, b"-")),
        "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start \
         and end with an alphanumeric character",
    ))
}

/// A subdomain, or one after `*.`.
pub fn host(name: &str) -> Fault {
    medium(name).or(dns_subdomain(name.strip_prefix("*.").unwrap_or(name)))
}

pub fn port_name(name: &str) -> Fault {
    unless(name.len() <= 15, "must be no more than 15 characters")
        .or(unless(name.contains(|c: char| c.is_ascii_lowercase()), "must contain at least one letter (a-z)"))
        .or(unless(!name.contains("--"), "must not contain consecutive hyphens"))
        .or(unless(
            is_lower_word(name, b"-"),
            "must contain only alpha-numeric characters (a-z, 0-9), and inner hyphens",
        ))
}

pub fn label_value(value: &str) -> Fault {
    short(value).or(unless(
        value.is_empty() || is_word(value, u8::is_ascii_alphanumeric, b"-_."),
        "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start \
         and end with an alphanumeric character",
    ))
}

/// The key of a label or a taint, with or without a prefix.
pub fn qualified(key: &str) -> Fault {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.and_then(dns_subdomain).or(unless(name.len() <= 63, "name part must be no more than 63 characters")).or(
        unless(
            is_word(name, u8::is_ascii_alphanumeric, b"-_."),
            "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
         alphanumeric character",
        ),
    )
}

/// The same in any letter case, as the key of an annotation.
pub fn qualified_in_any_case(key: &str) -> Fault {
    qualified(key).and_then(|_| qualified(&key.to_lowercase()))
}

/// A key of a ConfigMap or a Secret.
pub fn data_key(key: &str) -> Fault {
    medium(key).or(unless(key != "." && !key.starts_with(".."), "must not be '.', or start with '..'")).or(unless(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)),
        "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    ))
}

/// What any name must be, since it goes into a URL.
pub fn path_segment(name: &str) -> Fault {
    unless(!matches!(name, "." | ".."), "may not be '.' or '..'")
        .or(unless(!name.contains('/'), "may not contain '/'"))
        .or(unless(!name.contains('%'), "may not contain '%'"))
}

pub fn domain_prefixed_path(text: &str) -> Fault {
    let (domain, path) = text.split_once('/').unwrap_or_default();
    let is_path = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte));
    unless(is_path && !path.is_empty(), "must be a domain-prefixed path (such as \"acme.io/foo\")")
        .or(dns_subdomain(domain))
}

/// A name as it is once the server has added its random letters to this `generateName`.
pub fn completed(prefix: &str) -> String {
    prefix.strip_suffix('-').filter(|stem| !stem.is_empty()).map_or_else(|| prefix.into(), |stem| format!("{stem}a"))
}

/// Of `known`, the name that `written` is a slip for: in letter case, separators, or a letter or two.
pub fn nearest<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let own = plain(written);
    let most = if own.len() < 4 { 0 } else { 1 + usize::from(own.len() > 7) };
    let close = known.into_iter().filter(|name| name.len().abs_diff(written.len()) <= 6);
    let distances = close.map(|name| (strsim::osa_distance(&own, &plain(name)), name));
    distances.filter(|(distance, _)| *distance <= most).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}
