//! URLs as Go's `ParseRequestURI` reads them. A browser's parser differs: it normalises, and refuses a bare path.

/// The parts of a URL, as they are written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    pub scheme: String,
    pub host: String,
    pub path: String,
    pub query: String,
}

/// An absolute URL or an absolute path.
pub fn parse(text: &str) -> Option<Url> {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    if text.chars().any(|c| c.is_ascii_control()) {
        return None;
    }
    let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
    let rest = rest.split('#').next()?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        _ if rest.starts_with('/') || text == "*" => ("", rest),
        _ if scheme.is_empty() => return None,
        _ => ("", ""),
    };
    let host = authority.rsplit('@').next()?;
    let is_valid = host_and_port(host).1.bytes().all(|digit| digit.is_ascii_digit())
        && !host.contains([' ', '\\', '^', '`', '{', '|', '}'])
        && host.starts_with('[') == host.contains(']')
        && unescaped(path).is_some();
    is_valid.then(|| Url {
        scheme: scheme.to_ascii_lowercase(),
        host: host.into(),
        path: path.into(),
        query: query.into(),
    })
}

pub(crate) fn host_and_port(host: &str) -> (&str, &str) {
    let (name, port) = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""));
    (name.trim_start_matches('[').trim_end_matches(']'), port)
}

pub fn unescaped(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.extend(data_encoding::HEXLOWER_PERMISSIVE.decode(digits.as_bytes()).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(String::from_utf8_lossy(&bytes).into())
}

pub fn escaped(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@[]/%".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
