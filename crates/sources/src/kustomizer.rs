//! Runs the user's own `kustomize` or `kubectl` on files that were made for it, and asks for each object's origin.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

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
    let numbered = documents.iter().enumerate();
    let file = |(number, one): (_, &RenderedDocument)| {
        (format!("{number}.yaml").into(), format!("{}\n", one.text).into_bytes().into())
    };
    let (mut files, mut fields): (Vec<_>, _) = (numbered.map(file).collect(), fields.clone());
    fields["resources"] = (0..documents.len()).map(|number| format!("{number}.yaml")).collect();
    fields["buildMetadata"] = json!(["originAnnotations"]);
    files.push(("kustomization.yaml".into(), clearance_manifest::to_yaml(&fields).into_bytes().into()));
    let original = |way: &str| documents.get(way.trim_end_matches(".yaml").parse::<usize>().ok()?);
    build(&files, Path::new("."), false, context, |way| {
        original(way).map_or(WrittenIn::Unknown, |one| one.written.clone())
    })
}

/// Builds `folder` of `files`. `written` is told each origin, as a path from that folder.
pub(crate) fn build(
    files: &[(PathBuf, Cow<'_, [u8]>)],
    folder: &Path,
    is_unrestricted: bool,
    context: &RenderContext,
    written: impl Fn(&str) -> WrittenIn,
) -> Result<Vec<RenderedDocument>, RenderFailure> {
    let run = || {
        let scratch = Scratch::new()?;
        files.iter().try_for_each(|(name, bytes)| scratch.write(name, bytes).map(drop))?;
        let with = |program, command| {
            let program = ExternalProgram::isolated(program, &scratch, context.options.timeout()).args([command]);
            let program = program.args(is_unrestricted.then_some("--load-restrictor=LoadRestrictionsNone"));
            program.args([scratch.path().join(folder)]).run("could not render it")
        };
        let output = with("kustomize", "build").or_else(|failure| match failure.cause {
            FailureCause::NoProgram => with("kubectl", "kustomize")
                .map_err(|next| if next.cause == FailureCause::NoProgram { failure } else { next }),
            _ => Err(failure),
        });
        output.map_err(|mut failure| {
            failure.gap.reason = failure.gap.reason.replace(&scratch.path().display().to_string(), "");
            failure
        })
    };
    let output = context.output(&["kustomize", "kubectl"], (files, folder, is_unrestricted), run)?;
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
