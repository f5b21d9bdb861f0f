//! `clearance migrate nodes`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::ensure;
use clearance::{
    engine::{
        plans::migrate::nodes::{self, Nodes},
        wording::counted,
    },
    output::escape::inert,
};

use super::{Args, Found, Status, audit_log, text};

pub fn run(args: &Args, logs: &[PathBuf]) -> anyhow::Result<Status> {
    let streams = args.paths.iter().chain(logs).filter(|path| *path == Path::new("-"));
    ensure!(streams.count() <= 1, "only one input can be `-`");
    let log = audit_log::read(logs)?;
    let session = args.load()?;
    let (found, plan) =
        nodes::plan(&session.loaded.cluster, &log, &|origin| text::place(&session.loaded.sources, origin));
    args.conclude(&session, &found, &plan)
}

impl Found for Nodes {
    fn write(&self, _: bool, out: &mut dyn Write) -> io::Result<()> {
        let authorizers = self.authorizers.as_ref().map_or("unknown".into(), |names| names.join(", "));
        let restriction = self.node_restriction.map_or("unknown", |is_on| if is_on { "on" } else { "off" });
        writeln!(out, "Authorizers: {}\nNodeRestriction: {restriction}", inert(&authorizers))?;
        if self.replayed > 0 {
            writeln!(out, "Replayed: {}", counted(self.replayed, "request"))?;
        }
        text::section("Permissive grants", self.permissive.iter().cloned(), out)
    }
}
