//! `clearance migrate grants`.

use std::io::{self, Write};

use clearance_plans::migrate::{grants, grants::Grants};
use clearance_run::output::table::Table;

use super::{Args, Discoveries, Status, text::section};

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = args.load()?;
    let (found, plan) = grants::plan(&session.loaded.cluster);
    args.conclude(&session, &found, &plan)
}

impl Discoveries for Grants {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let mut table = Table::new(["WORKLOAD", "SCC NOW", "SCC AFTER"]);
        for one in &self.workloads {
            let [before, after] = [&one.before, &one.after].map(|scc| scc.as_deref().unwrap_or("-"));
            table.row([&one.workload.to_string(), before, after]);
        }
        table.write(colour, out)?;
        let grants = self.grants.iter().map(|grant| {
            let scope = if grant.namespace.is_empty() { "every namespace" } else { &grant.namespace };
            format!("{} in {scope}: {}", grant.scc, grant.subjects.join(", "))
        });
        section("New grants", grants, out)
    }
}
