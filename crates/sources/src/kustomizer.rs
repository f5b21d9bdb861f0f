//! Runs the user's own `kustomize` or `kubectl` on files that were made for it, and asks for each object's origin.

use std::path::Path;

use clearance_manifest::deployed::{RenderedDocument, WrittenIn};
use serde_json::{Value, json};

use crate::{
    RenderContext,
    failure::{FailureCause, RenderFailure},
    program::ExternalProgram,
    scratch::Scratch,
};

const ORIGIN: &str = "    config.kubernetes.io/origin: |";

/// Puts `documents` through a kustomization with these `fields`, which name no file. Each stays written where it was.
pub(crate) fn post_render(
    documents: &[RenderedDocument],
    fields: &Value,
    context: &RenderContext,
) -> Result<Vec<RenderedDocument>, RenderFailure> {
    let (scratch, mut fields) = (Scratch::new()?, fields.clone());
    for (number, document) in documents.iter().enumerate() {
        scratch.write(format!("{number}.yaml"), format!("{}\n", document.text).as_bytes())?;
    }
    fields["resources"] = (0..documents.len()).map(|number| format!("{number}.yaml")).collect();
    fields["buildMetadata"] = json!(["originAnnotations"]);
    scratch.write("kustomization.yaml", clearance_manifest::to_yaml(&fields).as_bytes())?;
    let original = |way: &str| documents.get(way.trim_end_matches(".yaml").parse::<usize>().ok()?);
    build(&scratch, Path::new("."), false, context, |way| {
        original(way).map_or(WrittenIn::Unknown, |one| one.written.clone())
    })
}

/// Builds `folder` of `scratch`. `written` is told each origin, as a path from that folder.
pub(crate) fn build(
    scratch: &Scratch,
    folder: &Path,
    is_unrestricted: bool,
    context: &RenderContext,
    written: impl Fn(&str) -> WrittenIn,
) -> Result<Vec<RenderedDocument>, RenderFailure> {
    let with = |program, command| {
        let program = ExternalProgram::isolated(program, scratch, context.options.timeout()).args([command]);
        let program = program.args(is_unrestricted.then_some("--load-restrictor=LoadRestrictionsNone"));
        program.args([scratch.path().join(folder)]).run("could not render it")
    };
    let output = with("kustomize", "build").or_else(|failure| match failure.cause {
        FailureCause::NoProgram => with("kubectl", "kustomize")
            .map_err(|next| if next.cause == FailureCause::NoProgram { failure } else { next }),
        _ => Err(failure),
    })?;
    Ok(output.split("\n---\n").map(|text| without_origin(text, &written)).collect())
}

/// Kustomize writes every object in one style, so its annotation can be cut out as lines.
fn without_origin(text: &str, written: impl Fn(&str) -> WrittenIn) -> RenderedDocument {
    let mut lines: Vec<_> = text.lines().collect();
    let Some(mut start) = lines.iter().position(|line| *line == ORIGIN) else {
        return RenderedDocument { text: text.into(), written: WrittenIn::Unknown };
    };
    let end = start + 1 + lines[start + 1..].iter().take_while(|line| line.starts_with("      ")).count();
    let field = |key: &str| lines[start..end].iter().find_map(|line| line.trim_start().strip_prefix(key));
    let way = field("path: ").or(field("configuredIn: "));
    let written = way.map_or(WrittenIn::Unknown, |way| written(way.trim_matches(['"', '\''])));
    if start > 0 && lines[start - 1] == "  annotations:" && lines.get(end).is_none_or(|line| !line.starts_with("    "))
    {
        start -= 1;
    }
    lines.drain(start..end);
    RenderedDocument { text: lines.join("\n"), written }
}
