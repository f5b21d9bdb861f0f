//! `clearance migrate psp`.

use std::io::{self, Write};

use anyhow::ensure;
use clearance_plans::migrate::{psp, psp::Psp};
use clearance_run::output::table::Table;

use super::{Args, Discoveries, Status, text};

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = args.load()?;
    let (cluster, sources) = (&session.loaded.cluster, &session.loaded.sources);
    ensure!(
        cluster.settings.openshift().is_none(),
        "OpenShift has SCCs in place of PodSecurityPolicy: see `migrate grants`"
    );
    let (found, plan) = psp::plan(cluster, &|origin| text::place(sources, origin));
    args.conclude(&session, &found, &plan)
}

impl Discoveries for Psp {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        if self.workloads.is_empty() {
            return Ok(());
        }
        let mut workloads = Table::new(["WORKLOAD", "PSP"]);
        self.workloads
            .iter()
            .for_each(|one| workloads.row([&one.workload.to_string(), one.psp.as_deref().unwrap_or("-")]));
        workloads.write(colour, out)?;
        for one in &self.workloads {
            let fields = one.mutations.iter().map(|(field, value)| format!("{field}: {value}"));
            text::section(&format!("{} relies on", one.workload), fields, out)?;
        }
        let mut levels = Table::new(["NAMESPACE", "LEVEL"]);
        for one in &self.namespaces {
            levels.row([&one.name, &one.level.map_or("exempt".into(), |level| level.to_string())]);
        }
        writeln!(out)?;
        levels.write(colour, out)
    }
}
