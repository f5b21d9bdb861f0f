//! A plan as files: for each step its manifests, and a script of `kubectl` commands.

use std::path::Path;

use clearance_manifest::{Sources, to_yaml};
use clearance_model::wording::{counted, shell_word};
use clearance_plans::migrate::{Plan, PlanAction, PlanStep, PlanTarget};
use clearance_run::{
    fix::Revision,
    output::{escape::inert, mask::Mask},
};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{console, text::describe};

/// Writes the plan's files to `folder`, unless it holds those of another plan.
pub fn write(plan: &Plan, sources: &Sources, folder: &Path) -> anyhow::Result<()> {
    let files =
        (0..plan.steps.len()).flat_map(|done| of_step(&plan.steps[..done], &plan.steps[done], sources)).collect_vec();
    if files.is_empty() {
        return Ok(());
    }
    let texts = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect_vec();
    console::write_folder(folder, &texts, is_of_a_step)?;
    console::say(format_args!("wrote {} to {}", counted(files.len(), "file"), folder.display()));
    Ok(())
}

/// Every step has a script.
fn is_of_a_step(name: &str) -> bool {
    matches!(name.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'-', ..]) && name.ends_with(".sh")
}

/// The name and text of each file. No name holds anything from the input.
fn of_step(earlier: &[PlanStep], step: &PlanStep, sources: &Sources) -> Vec<(String, String)> {
    let stem = format!("{:02}-{}", earlier.len() + 1, step.name);
    let document = |object: &Value| format!("---\n{}", to_yaml(object));
    let (mut objects, mut patches, mut files) = (String::new(), String::new(), Vec::new());
    for action in &step.actions {
        match action {
            PlanAction::Apply { object, .. } => objects += &document(object),
            PlanAction::Patch { target, patch, .. } => patches += &document(&addressed(target, patch)),
            PlanAction::Manual { attachment: Some(attached), .. } => {
                files.push((attached.file.into(), to_yaml(&attached.content)));
            }
            PlanAction::Manual { .. } | PlanAction::Delete { .. } => {}
        }
    }
    let own = [
        ("yaml", objects),
        ("patches.yaml", patches),
        ("diff", diff(earlier, step, sources)),
        ("sh", script(step, &stem)),
    ];
    files.extend(
        own.into_iter().filter(|(_, text)| !text.is_empty()).map(|(end, text)| (format!("{stem}.{end}"), text)),
    );
    files
}

/// A patch with its target's name, as Kustomize takes it.
fn addressed(target: &PlanTarget, patch: &Value) -> Value {
    let mut object = json!({"apiVersion": target.api_version, "kind": target.kind, "metadata": {"name": target.name}});
    if !target.namespace.is_empty() {
        object["metadata"]["namespace"] = json!(target.namespace);
    }
    json_patch::merge(&mut object, patch);
    object
}

/// The step's edits to the files in the input, as the `earlier` steps leave those.
fn diff(earlier: &[PlanStep], step: &PlanStep, sources: &Sources) -> String {
    let by_source = step.edits.iter().into_group_map_by(|edit| edit.place.origin.source);
    let made = earlier.iter().flat_map(|step| &step.edits).into_group_map_by(|edit| edit.place.origin.source);
    let diffs = by_source.into_iter().sorted_by_key(|(id, _)| *id).filter_map(|(id, edits)| {
        let source = sources.get(id).filter(|source| source.path.is_some())?;
        let diff = || {
            let (name, path) = (source.name.clone(), source.path.clone());
            let made = made.get(&id).map_or(&[][..], Vec::as_slice);
            let (before, edited) = (source.edited(made)?, source.edited(&[made, &edits].concat())?);
            anyhow::Ok(
                Revision { name, path, before, edited, grants: Vec::new(), bounds: source.bounds.clone() }
                    .diff(&Mask::default())?,
            )
        };
        diff().inspect_err(|error| console::note(format_args!("no diff for {}: {error}", source.name))).ok()
    });
    diffs.collect()
}

/// Its arguments go to every `kubectl`. It fails where something is left to do by hand.
fn script(step: &PlanStep, stem: &str) -> String {
    let mut lines = vec!["#!/bin/sh".to_owned(), format!("# {}", inert(&step.title)), "set -eu".into()];
    lines.extend(step.breaks.iter().map(|breakage| format!("# Not proved safe: {}", inert(&breakage.to_string()))));
    if step.actions.iter().any(|action| matches!(action, PlanAction::Apply { .. })) {
        // On the client's side, `apply` copies each object into an annotation, which holds only 256 KiB.
        lines.push(format!(r#"kubectl "$@" apply --server-side --force-conflicts -f "$(dirname "$0")/{stem}.yaml""#));
    }
    lines.extend(step.actions.iter().filter_map(|action| match action {
        PlanAction::Apply { .. } => None,
        PlanAction::Patch { target, patch_type, patch } => {
            // Through a pipe, since an argument holds only 128 KiB.
            let command = kubectl(&format!("patch --type={patch_type} --patch-file=/dev/stdin"), target);
            Some(format!(r"printf '%s\n' {} | {command}", shell_word(&patch.to_string())))
        }
        PlanAction::Delete { target } => Some(kubectl("delete --ignore-not-found", target)),
        PlanAction::Manual { .. } => Some(format!(r"printf '%s\n' {} >&2", shell_word(&inert(&describe(action))))),
    }));
    if step.actions.iter().any(|action| matches!(action, PlanAction::Manual { .. })) {
        lines.push("exit 1".into());
    }
    lines.join("\n") + "\n"
}

fn kubectl(verb: &str, target: &PlanTarget) -> String {
    let resource = format!("{}.{}", target.kind.to_lowercase(), target.group());
    let namespace = match target.namespace.as_str() {
        "" => String::new(),
        namespace => format!(" {}", shell_word(&format!("--namespace={namespace}"))),
    };
    let (resource, name) = (shell_word(resource.trim_end_matches('.')), shell_word(&target.name));
    format!(r#"kubectl "$@" {verb}{namespace} -- {resource} {name}"#)
}
