//! Renders a chart or a kustomization as it is, for a [`Reader`](crate::Reader) that is told to.
//!
//! The command line uses `clearance-sources`, which knows the target, dependencies, Flux and Argo CD.

use std::{
    io,
    process::{Command, Stdio},
};

use crate::{
    Renderer, Unrendered,
    deployed::{Document, Rendered, Written, real_path},
};

/// How to render.
#[derive(Clone, Debug, Default)]
pub struct Rendering {
    /// Arguments for `helm template`, such as `--values=prod.yaml`.
    pub helm_arguments: Vec<String>,
}

impl Rendering {
    /// `None` if no program for it is on the path.
    pub(crate) fn render(&self, target: &Unrendered, namespace: &str) -> Option<Rendered> {
        let run = |program: &str, arguments: &[&str]| {
            let output = Command::new(program).args(arguments).arg(target.argument()).stdin(Stdio::null()).output();
            Some((program.to_owned(), output))
                .filter(|(_, output)| !output.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound))
        };
        let (program, output) = match target.renderer {
            Renderer::Helm => {
                let own = self.helm_arguments.iter().map(String::as_str);
                run(
                    "helm",
                    &["template", "--include-crds", "--namespace", namespace]
                        .into_iter()
                        .chain(own)
                        .collect::<Vec<_>>(),
                )
            }
            Renderer::Kustomize => run("kustomize", &["build"]).or_else(|| run("kubectl", &["kustomize"])),
        }?;
        let (text, failure) = match output {
            Ok(output) if output.status.success() => (String::from_utf8_lossy(&output.stdout).into(), None),
            Ok(output) => (String::new(), Some(String::from_utf8_lossy(&output.stderr).trim().into())),
            Err(error) => (String::new(), Some(error.to_string())),
        };
        // The path in Helm's comment starts with the chart's name, which need not be its folder's.
        let template = |document: &str| {
            let (_, name) = document.lines().find_map(|line| line.strip_prefix("# Source: "))?.split_once('/')?;
            let file = real_path(&target.folder.join(name));
            let text = std::fs::read_to_string(&file).ok()?.into();
            Some(Written::Template {
                file: Some(file),
                name: name.into(),
                text,
                keys: String::new(),
                values: <_>::default(),
            })
        };
        let document = |text: &str| Document { text: text.into(), written: template(text).unwrap_or(Written::Unknown) };
        Some(Rendered {
            name: format!("{} (rendered)", target.folder.display()),
            documents: text.split("\n---\n").map(document).collect(),
            error: failure.map(|reason: String| format!("{program} could not render it: {reason}")),
            ..Rendered::default()
        })
    }
}
