//! `clearance migrate labels`.

use std::io::{self, Write};

use clearance_plans::migrate::{
    labels,
    labels::{Blocker, Labels},
};
use clearance_run::output::table::Table;
use itertools::Itertools;

use super::{Args, Discoveries, Status, text::section};

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let session = args.load()?;
    let (found, plan) = labels::plan(&session.loaded.cluster);
    args.conclude(&session, &found, &plan)
}

impl Discoveries for Labels {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let mut table = Table::new(["NAMESPACE", "ENFORCES", "CAN ENFORCE", "PLAN"]);
        for one in &self.namespaces {
            let plan = one.left_alone.map_or_else(|| one.goal.to_string(), |reason| format!("left alone: {reason}"));
            table.row([one.name.clone(), one.current.to_string(), one.recommended.to_string(), plan]);
        }
        table.write(colour, out)?;
        let line = |blocker: &Blocker| {
            format!("{} {}: {}", blocker.kind, blocker.name, blocker.violations.iter().map(|one| one.reason).join(", "))
        };
        for one in &self.namespaces {
            let name = &one.name;
            if let Some(next) = &one.next {
                let title = format!("What keeps {name} from {}", next.level);
                section(&title, next.blockers.iter().map(line), out)?;
                section(&format!("{title}, with no pod for a dry run to see"), next.dormant.iter().map(line), out)?;
            }
            let warnings = one.warnings.iter().map(|warning| format!("Warning: {warning}"));
            section(&format!("A dry run of {} in {name}", one.goal), warnings, out)?;
        }
        Ok(())
    }
}
