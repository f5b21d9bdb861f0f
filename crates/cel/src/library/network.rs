//! URLs, addresses and networks, as Go's standard library parses them.

use std::{collections::BTreeMap, net::IpAddr};

use ipnet::IpNet;

use super::signature::{Function, global, member, opaque, text};
use crate::{
    cost::Cost,
    notation::{
        url,
        url::{Url, unescaped},
    },
    value::{Fallible, Fault, Opaque, Val},
};

pub(super) const FUNCTIONS: &[Function] = &[
    global("url", 1, |a, _| Ok(Opaque::Url(valid(url::parse(text(&a[0])?), "URL")?).into())).costs(Cost::Scan),
    global("isURL", 1, |a, _| Ok(url::parse(text(&a[0])?).is_some().into())),
    member("getScheme", 1, |a, _| Ok(Val::text(&opaque!(Url, a[0]).scheme))),
    member("getHost", 1, |a, _| Ok(Val::text(&opaque!(Url, a[0]).host))),
    member("getHostname", 1, |a, _| Ok(Val::text(url::host_and_port(&opaque!(Url, a[0]).host).0))),
    member("getPort", 1, |a, _| Ok(Val::text(url::host_and_port(&opaque!(Url, a[0]).host).1))),
    member("getEscapedPath", 1, |a, _| Ok(Val::text(url::escaped(&opaque!(Url, a[0]).path)))),
    member("getQuery", 1, |a, _| query(opaque!(Url, a[0]))),
    global("ip", 1, |a, _| Ok(Opaque::Ip(valid(ip(text(&a[0])?), "IP address")?).into())).since(30).costs(Cost::Scan),
    global("isIP", 1, |a, _| Ok(ip(text(&a[0])?).is_some().into())).since(30).costs(Cost::Scan),
    global("ip.isCanonical", 1, |a, _| Ok((address(&a[0])?.to_string() == text(&a[0])?).into())).since(30),
    member("family", 1, |a, _| Ok(Val::Int(if opaque!(Ip, a[0]).is_ipv4() { 4 } else { 6 }))).since(30),
    member("isUnspecified", 1, |a, _| Ok(opaque!(Ip, a[0]).is_unspecified().into())).since(30),
    member("isLoopback", 1, |a, _| Ok(opaque!(Ip, a[0]).is_loopback().into())).since(30),
    member("isLinkLocalMulticast", 1, |a, _| Ok(is_link_local_multicast(*opaque!(Ip, a[0])).into())).since(30),
    member("isLinkLocalUnicast", 1, |a, _| Ok(is_link_local_unicast(*opaque!(Ip, a[0])).into())).since(30),
    member("isGlobalUnicast", 1, |a, _| Ok(is_global_unicast(*opaque!(Ip, a[0])).into())).since(30),
    global("cidr", 1, |a, _| Ok(Opaque::Cidr(valid(cidr(text(&a[0])?), "CIDR")?).into())).since(30).costs(Cost::Scan),
    global("isCIDR", 1, |a, _| Ok(cidr(text(&a[0])?).is_some().into())).since(30).costs(Cost::Scan),
    member("containsIP", 2, |a, _| Ok(opaque!(Cidr, a[0]).contains(&address(&a[1])?).into())).since(30),
    member("containsCIDR", 2, |a, _| Ok(opaque!(Cidr, a[0]).contains(&network(&a[1])?).into())).since(30),
    member("ip", 1, |a, _| Ok(Opaque::Ip(opaque!(Cidr, a[0]).addr()).into())).since(30),
    member("masked", 1, |a, _| Ok(Opaque::Cidr(opaque!(Cidr, a[0]).trunc()).into())).since(30),
    member("prefixLength", 1, |a, _| Ok(Val::Int(opaque!(Cidr, a[0]).prefix_len().into()))).since(30),
];

fn valid<T>(parsed: Option<T>, what: &str) -> Fallible<T> {
    parsed.ok_or_else(|| Fault::Error(format!("{what} parse error during conversion from string")))
}

fn query<'a>(url: &Url) -> Fallible<Val<'a>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in url.query.replace('+', " ").split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let Some((key, value)) = unescaped(key).zip(unescaped(value)) {
            values.entry(key).or_default().push(value);
        }
    }
    Val::map(
        values.into_iter().map(|(key, values)| Ok((Val::text(key), Val::texts(values)?))).collect::<Fallible<_>>()?,
    )
}

/// An IPv4 address inside an IPv6 one is refused.
fn ip(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().filter(|address| address.to_canonical() == *address)
}

fn cidr(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    IpNet::new(ip(address)?, length.parse::<u8>().ok().filter(|parsed| parsed.to_string() == length)?).ok()
}

fn address(value: &Val<'_>) -> Fallible<IpAddr> {
    if let Val::Str(text) = value { valid(ip(text), "IP address") } else { Ok(*opaque!(Ip, value)) }
}

fn network(value: &Val<'_>) -> Fallible<IpNet> {
    if let Val::Str(text) = value { valid(cidr(text), "CIDR") } else { Ok(*opaque!(Cidr, value)) }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(is_broadcast
        || address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address))
}
