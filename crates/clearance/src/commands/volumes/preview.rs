//! `clearance volumes preview`.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use clearance_host::{
    tree,
    tree::{ChangedEntry, FileTree, Impact},
};
use clearance_model::wording::plural;
use clearance_node::ownership::entry::{ChangePolicy, OwnershipWalk};
use clearance_run::output::escape::inert;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{PolicyName, PreviewArgs};
use crate::commands::{Status, TextOrJson, console};

/// How many changes, groups and refusals the text lists.
const SHOWN: usize = 20;

pub fn run(args: &PreviewArgs) -> anyhow::Result<Status> {
    if let Some(path) = &args.snapshot {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and may be the only way back: name a new file",
            path.display()
        );
    }
    let policy = match args.change_policy {
        PolicyName::Always => ChangePolicy::Always,
        PolicyName::OnRootMismatch => ChangePolicy::OnRootMismatch,
    };
    let walk = OwnershipWalk { fs_group: args.fs_group, policy, read_only: args.read_only };
    let tree = console::with_progress(|| "reading the tree".into(), || FileTree::read(&args.dir));
    let tree = tree.with_context(|| format!("cannot read {}", args.dir.display()))?;
    if let Some(path) = &args.snapshot {
        tree::write_snapshot(&tree, path).with_context(|| format!("cannot write {}", path.display()))?;
        console::note(format_args!("recorded {} in {}", entries(tree.size()), path.display()));
    }
    let impact = Impact::of(&tree, walk);
    console::print_as(args.output.syntax(), |out, _| match args.output {
        TextOrJson::Text => write_text(&tree, walk, &impact, out),
        TextOrJson::Json => write_json(&tree, walk, &impact, out),
    })?;
    for (path, error) in &tree.unreadable {
        console::error(format_args!("cannot read {path}, so it is left out: {error}"));
    }
    Ok(if tree.unreadable.is_empty() { Status::failing_if(!impact.refusals.is_empty()) } else { Status::Unusable })
}

fn entries(count: usize) -> String {
    format!("{count} {}", plural(count, "entry", "entries"))
}

fn write_text(tree: &FileTree, walk: OwnershipWalk, impact: &Impact, out: &mut dyn Write) -> io::Result<()> {
    if walk.is_skipped(tree.root_status.group_and_mode()) {
        return writeln!(out, "The root matches already, so the kubelet leaves all {} alone.", entries(tree.size()));
    }
    for ChangedEntry { entry, from, to } in tree::changes(tree, walk).take(SHOWN) {
        writeln!(out, "{:>6} {:04o} -> {} {:04o}  {}", from.gid, from.mode, to.gid, to.mode, inert(&entry.path()))?;
    }
    write_rest(impact.changed, out)?;
    writeln!(out, "\nThe kubelet visits {}, and changes {}.", entries(impact.visited), impact.changed)?;
    let Impact { gain_read, gain_write, .. } = impact;
    writeln!(
        out,
        "Group {} gains read access to {}, and write access to {gain_write}.",
        walk.fs_group,
        entries(*gain_read)
    )?;
    for (group, count) in impact.losses.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count)).take(SHOWN) {
        writeln!(out, "Group {group} loses access to {}.", entries(*count))?;
    }
    write_rest(impact.losses.len(), out)?;
    if !impact.refusals.is_empty() {
        writeln!(out, "\nPrograms would then refuse {}:", entries(impact.refusals.len()))?;
    }
    for refusal in impact.refusals.iter().take(SHOWN) {
        writeln!(out, "  {}: {}", inert(&refusal.path), refusal.reason)?;
    }
    write_rest(impact.refusals.len(), out)
}

fn write_rest(count: usize, out: &mut dyn Write) -> io::Result<()> {
    if count > SHOWN { writeln!(out, "  and {} more, which `-o json` lists", count - SHOWN) } else { Ok(()) }
}

/// Renders the changes in batches on all cores: a million of them do not fit in memory as values.
fn write_json(tree: &FileTree, walk: OwnershipWalk, impact: &Impact, out: &mut dyn Write) -> io::Result<()> {
    let gains = json!({"gid": walk.fs_group, "read": impact.gain_read, "write": impact.gain_write});
    let losses: Value = impact.losses.iter().map(|(gid, count)| json!({"gid": gid, "entries": count})).collect();
    let refused: Value = impact.refusals.iter().map(|one| json!({"path": one.path, "reason": one.reason})).collect();
    write!(out, r#"{{"version":1,"entries":{},"visited":{},"#, tree.size(), impact.visited)?;
    write!(out, r#""gains":{gains},"losses":{losses},"refused":{refused},"changes":["#)?;
    let mut skipped_comma = 1;
    for batch in &tree::changes(tree, walk).chunks(1 << 15) {
        for part in batch.collect_vec().par_chunks(1 << 10).map(render).collect::<io::Result<Vec<_>>>()? {
            out.write_all(&part[std::mem::take(&mut skipped_comma)..])?;
        }
    }
    writeln!(out, "\n]}}")
}

fn render(changes: &[ChangedEntry<'_>]) -> io::Result<Vec<u8>> {
    let mut out = Vec::with_capacity(changes.len() * 128);
    for ChangedEntry { entry, from, to } in changes {
        out.extend_from_slice(b",\n{\"path\":");
        serde_json::to_writer(&mut out, &entry.path())?;
        write!(out, r#","from":{{"gid":{},"mode":"{:04o}"}}"#, from.gid, from.mode)?;
        write!(out, r#","to":{{"gid":{},"mode":"{:04o}"}}}}"#, to.gid, to.mode)?;
    }
    Ok(out)
}
