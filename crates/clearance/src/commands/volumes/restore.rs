//! `clearance volumes restore`.

use std::io::{self, Write};

use anyhow::Context;
use clearance_host::{
    tree,
    tree::{RestoreResult, TreeSnapshot, display_path},
};
use clearance_run::output::escape::inert;
use serde_json::json;

use super::RestoreArgs;
use crate::commands::{Status, TextOrJson, console};

#[derive(Default)]
struct Tally {
    changed: usize,
    unchanged: usize,
    gone: usize,
    replaced: usize,
    failed: usize,
}

impl Tally {
    fn count(&mut self, path: &[u8], outcome: &RestoreResult) {
        *match outcome {
            RestoreResult::Differs { .. } => &mut self.changed,
            RestoreResult::Unchanged => &mut self.unchanged,
            RestoreResult::Gone => &mut self.gone,
            RestoreResult::Replaced => {
                console::note(format_args!("{} is another file now, and is left alone", display_path(path)));
                &mut self.replaced
            }
            RestoreResult::Failed(error) => {
                console::error(format_args!("cannot restore {}: {error}", display_path(path)));
                &mut self.failed
            }
        } += 1;
    }
}

pub fn run(args: &RestoreArgs) -> anyhow::Result<Status> {
    let snapshot = TreeSnapshot::read(&args.snapshot)?;
    let root = args.root.as_ref().unwrap_or(&snapshot.root);
    let mut outcomes = tree::restore(&snapshot, root, args.write)
        .with_context(|| format!("cannot open {}; --root names where the tree is now", root.display()))?;
    let mut tally = Tally::default();
    console::print_as(args.output.syntax(), |out, _| {
        if args.output == TextOrJson::Json {
            write!(out, r#"{{"version":1,"written":{},"changes":["#, args.write)?;
        }
        for (path, outcome) in outcomes.by_ref() {
            tally.count(path, &outcome);
            if let RestoreResult::Differs { from, to } = outcome {
                write_change(args.output, tally.changed == 1, path, [from, to], out)?;
            }
        }
        write_tally(args, &tally, out)
    })?;
    // A reader that closes the pipe must not leave the tree half restored.
    outcomes.for_each(|(path, outcome)| tally.count(path, &outcome));
    Ok(if tally.failed > 0 { Status::Unusable } else { Status::Clear })
}

fn write_change(
    format: TextOrJson,
    is_first: bool,
    path: &[u8],
    states: [tree::Status; 2],
    out: &mut dyn Write,
) -> io::Result<()> {
    let path = display_path(path);
    let states = states.map(|state| (state.uid, state.gid, format!("{:04o}", state.group_and_mode().mode)));
    if format == TextOrJson::Text {
        let [from, to] = states.map(|(uid, gid, mode)| format!("{uid}:{gid} {mode}"));
        return writeln!(out, "{from} -> {to}  {}", inert(&path));
    }
    let [from, to] = states.map(|(uid, gid, mode)| json!({"uid": uid, "gid": gid, "mode": mode}));
    write!(out, "{}\n{}", if is_first { "" } else { "," }, json!({"path": path, "from": from, "to": to}))
}

fn write_tally(args: &RestoreArgs, tally: &Tally, out: &mut dyn Write) -> io::Result<()> {
    let Tally { changed, unchanged, gone, replaced, failed } = tally;
    if args.output == TextOrJson::Json {
        return writeln!(
            out,
            "\n],\"unchanged\":{unchanged},\"gone\":{gone},\"replaced\":{replaced},\"failed\":{failed}}}"
        );
    }
    let verb = if args.write { "restored" } else { "to restore" };
    let hint = if args.write || *changed == 0 { "" } else { " Nothing was changed: add --write." };
    writeln!(out, "{changed} {verb}, {unchanged} unchanged, {gone} gone, {replaced} replaced, {failed} failed.{hint}")
}
