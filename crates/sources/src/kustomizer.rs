//! Runs the user's own `kustomize` or `kubectl` on files that were made for it, and asks for each object's origin.

use std::path::Path;

use clearance_manifest::deployed::{Document, Written};
use serde_json::{Value, json};

use crate::{
    Workshop,
    failure::{Cause, Failure},
    program::Program,
    scratch::Scratch,
};

const ORIGIN: &str = "    config.kubernetes.io/origin: |";

/// Puts `documents` through a kustomization with these `fields`, which name no file. Each stays written where it was.
pub(crate) fn post_render(
    documents: &[Document],
    fields: &Value,
    workshop: &Workshop,
) -> Result<Vec<Document>, Failure> {
    let (scratch, mut fields) = (Scratch::new()?, fields.clone());
    for (number, document) in documents.iter().enumerate() {
        scratch.write(format!("{number}.yaml"), format!("{}\n", document.text).as_bytes())?;
    }
    fields["resources"] = (0..documents.len()).map(|number| format!("{number}.yaml")).collect();
    fields["buildMetadata"] = json!(["originAnnotations"]);
    scratch.write("kustomization.yaml", clearance_manifest::to_yaml(&fields).as_bytes())?;
    let original = |way: &str| documents.get(way.trim_end_matches(".yaml").parse::<usize>().ok()?);
    build(&scratch, Path::new("."), false, workshop, |way| {
        original(way).map_or(Written::Unknown, |one| one.written.clone())
    })
}

/// Builds `folder` of `scratch`. `written` is told each origin, as a path from that folder.
pub(crate) fn build(
    scratch: &Scratch,
    folder: &Path,
    is_unrestricted: bool,
    workshop: &Workshop,
    written: impl Fn(&str) -> Written,
) -> Result<Vec<Document>, Failure> {
    let with = |program, command| {
        let program = Program::isolated(program, scratch, workshop.options.timeout()).args([command]);
        let program = program.args(is_unrestricted.then_some("--load-restrictor=LoadRestrictionsNone"));
        program.args([scratch.path().join(folder)]).run("could not render it")
    };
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
    let way = field("path: ").or(field("configuredIn: "));
    let written = way.map_or(Written::Unknown, |way| written(way.trim_matches(['"', '\''])));
    if start > 0 && lines[start - 1] == "  annotations:" && lines.get(end).is_none_or(|line| !line.starts_with("    "))
    {
        start -= 1;
    }
    lines.drain(start..end);
    Document { text: lines.join("\n"), written }
}
