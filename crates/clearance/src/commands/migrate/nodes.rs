//! `clearance migrate nodes`.

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, bail, ensure};
use clearance_host::api_audit::ApiAudit;
use clearance_model::{usage::LoggedRequest, wording::counted};
use clearance_plans::migrate::{nodes, nodes::NodeMigration};
use clearance_run::output::escape::inert;

use super::{Args, Discoveries, Status, text};
use crate::commands::audit_logs;

pub fn run(args: &Args, logs: &[PathBuf]) -> anyhow::Result<Status> {
    audit_logs::ensure_one_stream(&args.paths, logs)?;
    let log = read_logs(logs)?;
    let session = args.load()?;
    let (found, plan) =
        nodes::plan(&session.loaded.cluster, &log, &|origin| text::place(&session.loaded.sources, origin));
    args.conclude(&session, &found, &plan)
}

fn read_logs(paths: &[PathBuf]) -> anyhow::Result<Vec<(LoggedRequest, usize)>> {
    let mut audit = ApiAudit::default();
    for path in paths {
        let read = match path.to_str() {
            Some("-") => audit.read(&mut io::stdin().lock()),
            _ => File::open(path).and_then(|mut file| audit.read(&mut file)),
        };
        // A proof must not rest on a part of a log.
        if let Some(line) = read.with_context(|| format!("cannot read {}", path.display()))? {
            bail!("{}:{line}: expected an audit event, as JSON on one line", path.display());
        }
    }
    let requests = audit.into_requests();
    ensure!(paths.is_empty() || !requests.is_empty(), "the audit log holds no request that was answered and allowed");
    Ok(requests)
}

impl Discoveries for NodeMigration {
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
