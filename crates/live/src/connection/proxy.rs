//! The proxy that Go programs choose from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// A proxy's address, in which `http://` may be left out.
pub(super) fn parse(address: &str) -> Option<Uri> {
    if address.contains("://") { address.parse().ok() } else { format!("http://{address}").parse().ok() }
}

pub(super) fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>, String> {
    let read = |name: &str| {
        [name.into(), name.to_lowercase()].iter().filter_map(|name| variable(name)).find(|text| !text.is_empty())
    };
    let (name, usual_port) =
        if server.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(usual_port);
    let is_direct = host == "localhost"
        || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
        || read("NO_PROXY")
            .is_some_and(|list| list.to_lowercase().split(',').any(|entry| exempts(entry.trim(), &host, port)));
    read(name).filter(|_| !is_direct).map(|address| parse(&address).ok_or(format!("{name} is no URL"))).transpose()
}

/// An entry that means nothing exempts nothing.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':') {
        Some((name, own)) if own.parse() == Ok(port) => name.trim_matches(['[', ']']),
        _ => entry,
    };
    match (name.trim_start_matches('*'), address) {
        ("", _) => entry == "*",
        (name, Some(address)) => name.parse() == Ok(address),
        (suffix, None) if suffix.starts_with('.') => host.ends_with(suffix),
        (_, None) => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_reached_directly_where_go_would() {
        let cases = [
            ("https://127.0.0.1:6443", "", true),
            ("https://[::1]", "", true),
            ("https://localhost", "", true),
            ("http://api.example", "", true),
            ("https://api.example", "other,", false),
            ("https://api.example", "other, Example,", true),
            ("https://example", ".example", false),
            ("https://api.example", "*.example:443", true),
            ("https://api.example:6443", "example:443", false),
            ("https://myexample", "example", false),
            ("https://192.0.2.7", ",192.0.2.0/24", true),
            ("https://192.0.2.7", "2.7,192.0.2.0/33", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://192.0.2.7", "*", true),
        ];
        for (server, list, is_direct) in cases {
            let variables = [("https_proxy", "proxy.example:3128"), ("NO_PROXY", list)];
            let variable =
                |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string());
            let expected = (!is_direct).then(|| Uri::from_static("http://proxy.example:3128"));
            assert_eq!(from_environment(&server.parse().unwrap(), variable).unwrap(), expected, "{server} {list}");
        }
    }
}
