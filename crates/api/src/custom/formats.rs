//! The formats of strings that the API server checks. It passes over any other.

use std::{net::Ipv6Addr, sync::LazyLock};

use clearance_cel::{has_format, notation::duration};
use clearance_model::{names, pattern::pattern};

use crate::common::parse_address;

pub(super) fn holds(format: &str, text: &str) -> bool {
    static IN_WORDS: LazyLock<regex_lite::Regex> = LazyLock::new(|| {
        pattern(r"(?i)\d+\s*(ns|us|µs|ms|s|m|h|hr|d|w|wk|(nano|micro|milli|sec|min|hour|day|week)[a-z]*)\b")
    });
    let is_hex = |part: &str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
    match format.replace('-', "").as_str() {
        "byte" if text.is_empty() => false,
        name @ ("uri" | "byte" | "date" | "datetime") => has_format(name, text) == Some(true),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => has_format("uuid", text) == Some(true),
        "duration" => duration::parse(text).is_some() || IN_WORDS.is_match(text),
        "ipv4" => parse_address(text).is_some() && text.contains('.'),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text
            .split_once('/')
            .and_then(|(address, prefix)| ipnet::IpNet::new(parse_address(address)?, prefix.parse().ok()?).ok())
            .is_some(),
        "mac" => text.len() >= 12 && text.split([':', '-', '.']).all(is_hex),
        "email" => text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
        "hostname" => text.split('.').all(|label| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && !label.contains([' ', '_', '/', ':', '*', '!'])
        }),
        "k8sshortname" => names::dns_label(text).is_none(),
        "k8slongname" => names::dns_subdomain(text).is_none(),
        _ => true,
    }
}
