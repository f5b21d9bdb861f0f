//! `clearance selinux explain`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clearance_host::selinux::{AvcDenial, AvcLog, LogDiagnosis};
use clearance_manifest::Bounds;
use clearance_model::{selinux::SelinuxSettings, wording::counted};
use clearance_run::{config::Config, output::escape::inert};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::commands::{Status, TextOrJson, console};

#[derive(clap::Args)]
pub struct Args {
    /// Text from audit.log, ausearch, the journal or dmesg [default: standard input]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The configuration [default: .clearance.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let policy = Config::load(args.config.as_deref(), Bounds::default())?.selinux_policy;
    let (log, status) = super::read_logs(&args.logs);
    let diagnosis = LogDiagnosis::of(&log, &policy);
    match args.output {
        TextOrJson::Text if status == Status::Unusable && log.denials().next().is_none() => Ok(()),
        TextOrJson::Text => console::print(|out, _| write_text(&log, &policy, &diagnosis, out)),
        TextOrJson::Json => console::print_json(&json!({
            "version": 1,
            "denials": log.denials().map(|denial| describe(denial, &policy)).collect::<Value>(),
            "remedy": diagnosis.remedy.map(|remedy| remedy.to_string()),
            "help": diagnosis.help,
            "notes": diagnosis.notes,
        })),
    }?;
    Ok(status.max(Status::failing_if(diagnosis.remedy.is_some())))
}

fn describe(denial: &AvcDenial, policy: &SelinuxSettings) -> Value {
    let AvcDenial { source, target, class, permissions, count, objects, commands, enforced, .. } = denial;
    json!({
        "source": source, "target": target, "class": class, "permissions": permissions, "count": count,
        "objects": objects, "commands": commands, "enforced": enforced, "explanation": denial.explanation(policy),
    })
}

fn write_text(log: &AvcLog, policy: &SelinuxSettings, diagnosis: &LogDiagnosis, out: &mut dyn Write) -> io::Result<()> {
    for denial in log.denials() {
        let AvcDenial { source, target, class, .. } = denial;
        let (permissions, times) = (denial.permissions.iter().format(" "), counted(denial.count, "time"));
        let mode = if denial.enforced { "" } else { ", only logged" };
        writeln!(out, "{source} was denied {{ {permissions} }} on {target}:{class} ({times}{mode})")?;
        for (title, examples) in [("by", &denial.commands), ("at", &denial.objects)] {
            if !examples.is_empty() {
                writeln!(out, "  {title}: {}", inert(&examples.iter().join(", ")))?;
            }
        }
        writeln!(out, "  {}\n", inert(&denial.explanation(policy)))?;
    }
    let Some(remedy) = diagnosis.remedy else { return writeln!(out, "The log shows no denial of a container.") };
    writeln!(out, "remedy: {remedy}")?;
    diagnosis.help.iter().try_for_each(|help| writeln!(out, "  = help: {}", inert(help)))?;
    diagnosis.notes.iter().try_for_each(|note| writeln!(out, "  = note: {}", inert(note)))
}
