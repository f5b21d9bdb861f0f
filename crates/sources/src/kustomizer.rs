//! Runs the user's own `kustomize` or `kubectl` on a kustomization that asks for each object's origin.

use std::{path::Path, process::Command};

use clearance_manifest::{
    deployed::{Document, Written},
    to_yaml,
};
use serde_json::{Value, json};

use crate::{
    files,
    program::{Cause, Failure, run},
};

const ORIGIN: &str = "    config.kubernetes.io/origin: |";

/// Puts `documents` through a kustomization with these `fields`. Each stays written where it was.
pub(crate) fn post_render(documents: &[Document], fields: &Value) -> Result<Vec<Document>, Failure> {
    let (scratch, mut fields) = (tempfile::tempdir()?, fields.clone());
    for (number, document) in documents.iter().enumerate() {
        files::place(&scratch.path().join(format!("{number}.yaml")), format!("{}\n", document.text).as_bytes())?;
    }
    fields["resources"] = (0..documents.len()).map(|number| format!("{number}.yaml")).collect();
    let original = |way: &str| documents.get(way.trim_end_matches(".yaml").parse::<usize>().ok()?);
    build(scratch.path(), fields, &[], |way| original(way).map_or(Written::Unknown, |one| one.written.clone()))
}

pub(crate) fn build(
    folder: &Path,
    mut fields: Value,
    flags: &[String],
    written: impl Fn(&str) -> Written,
) -> Result<Vec<Document>, Failure> {
    fields["buildMetadata"] = json!(["originAnnotations"]);
    files::place(&folder.join("kustomization.yaml"), to_yaml(&fields).as_bytes())?;
    let with = |program, command| run(Command::new(program).arg(command).args(flags).arg(folder));
    let output = with("kustomize", "build").or_else(|failure| match failure.cause {
        Cause::NoProgram => {
            with("kubectl", "kustomize").map_err(|next| if next.cause == Cause::NoProgram { failure } else { next })
        }
        _ => Err(failure),
    })?;
    Ok(output.split("\n---\n").map(|text| without_origin(text, &written)).collect())
}

/// Kustomize writes every object in one style, so its annotation can be cut out as lines.
fn without_origin(text: &str, written: impl Fn(&str) -> Written) -> Document {
    let mut lines: Vec<_> = text.lines().collect();
    let Some(mut start) = lines.iter().position(|line| *line == ORIGIN) else {
        return Document { text: text.into(), written: Written::Unknown };
    };
    let end = start + 1 + lines[start + 1..].iter().take_while(|line| line.starts_with("      ")).count();
    let field = |key: &str| lines[start..end].iter().find_map(|line| line.trim_start().strip_prefix(key));
    let way = field("path: ").or(field("configuredIn: ")).filter(|_| field("repo: ").is_none());
    let written = way.map_or(Written::Unknown, |way| written(way.trim_matches(['"', '\''])));
    if start > 0 && lines[start - 1] == "  annotations:" && lines.get(end).is_none_or(|line| !line.starts_with("    "))
    {
        start -= 1;
    }
    lines.drain(start..end);
    Document { text: lines.join("\n"), written }
}
