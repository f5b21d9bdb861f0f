//! The program of the images that a real runtime starts. It prints what it is, and which arguments it may write to.

use std::{env, fs, net::TcpListener};

fn main() {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field =
        |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().split_whitespace();
    let first = |name: &str| field(name).next().unwrap_or_default();
    let writable: Vec<_> =
        env::args().skip(1).filter(|folder| fs::write(format!("{folder}/probe"), "").is_ok()).collect();
    writable.iter().for_each(|folder| _ = fs::remove_file(format!("{folder}/probe")));
    println!(
        r#"{{"uid": {}, "gid": {}, "groups": [{}], "capabilities": {}, "lowPorts": {}, "writable": {writable:?}}}"#,
        first("Uid:"),
        first("Gid:"),
        field("Groups:").collect::<Vec<_>>().join(", "),
        u64::from_str_radix(first("CapEff:"), 16).unwrap_or_default().count_ones(),
        TcpListener::bind("127.0.0.1:80").is_ok(),
    );
}
