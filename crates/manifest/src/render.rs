//! Renders charts and kustomizations with the user's own `helm`, `kustomize` or `kubectl`.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{Renderer, Unrendered, text::count_lines, to_yaml};

/// Where Kustomize says which file an object came from.
const ORIGIN_ANNOTATION: &str = "config.kubernetes.io/origin: |";

/// How to render.
#[derive(Clone, Debug, Default)]
pub struct Rendering {
    /// Arguments for `helm template`, such as `--values=prod.yaml`.
    pub helm_arguments: Vec<String>,
}

/// A folder's manifests.
#[derive(Default)]
pub(crate) struct Rendered {
    pub bytes: Vec<u8>,
    /// The first line of each document and its template, which is empty if it is not known.
    pub templates: Vec<(u32, PathBuf)>,
}

impl Rendering {
    /// `None` if no program for it is on the path.
    pub(crate) fn render(&self, target: &Unrendered, namespace: &str) -> Option<io::Result<Rendered>> {
        match target.renderer {
            Renderer::Helm => self.chart(target, namespace),
            Renderer::Kustomize => kustomization(&target.folder),
        }
        .transpose()
    }

    fn chart(&self, target: &Unrendered, namespace: &str) -> io::Result<Option<Rendered>> {
        let mut helm = Command::new("helm");
        helm.args(["template", "--include-crds", &format!("--namespace={namespace}")])
            .args(&self.helm_arguments)
            .arg(target.argument());
        // The path in Helm's comment starts with the chart's name, which need not be its folder's.
        let template = |document: &str| {
            let (_, inside) = document.lines().find_map(|line| line.strip_prefix("# Source: "))?.split_once('/')?;
            Some(target.folder.join(inside))
        };
        Ok(run(&mut helm)?.map(|bytes| Rendered::new(bytes, template)))
    }
}

/// Builds `folder` through a kustomization that asks for each object's origin.
fn kustomization(folder: &Path) -> io::Result<Option<Rendered>> {
    let scratch = tempfile::tempdir()?;
    let (from, to) = (scratch.path().canonicalize()?, folder.canonicalize()?);
    // Kustomize takes no absolute path as a resource.
    let way =
        pathdiff::diff_paths(&to, &from).ok_or_else(|| io::Error::other("the temporary folder is on another drive"))?;
    let wrapper = json!({"resources": [way.to_string_lossy()], "buildMetadata": ["originAnnotations"]});
    fs::write(from.join("kustomization.yaml"), to_yaml(&wrapper))?;
    let built = match run(Command::new("kustomize").arg("build").arg(&from))? {
        None => run(Command::new("kubectl").arg("kustomize").arg(&from))?,
        built => built,
    };
    let template = |document: &str| {
        let origin = document.split_once(ORIGIN_ANNOTATION)?.1.trim_start().strip_prefix("path: ")?.lines().next()?;
        Some(normalised(&folder.join(pathdiff::diff_paths(from.join(origin).canonicalize().ok()?, &to)?)))
    };
    Ok(built.map(|bytes| Rendered::new(bytes, template)))
}

/// `overlay/../base` as `base`.
fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut done, part| {
        if !(part == Component::ParentDir && done.file_name().is_some() && done.pop()) {
            done.push(part);
        }
        done
    })
}

/// What the program writes, or `None` if there is no such program.
fn run(command: &mut Command) -> io::Result<Option<Vec<u8>>> {
    match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(output) if !output.status.success() => {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason = said.lines().find(|line| line.to_lowercase().starts_with("error")).unwrap_or(said.trim());
            Err(io::Error::other(format!("{} could not render it: {reason}", command.get_program().display())))
        }
        output => output.map(|output| Some(output.stdout)),
    }
}

impl Rendered {
    fn new(bytes: Vec<u8>, template_of: impl Fn(&str) -> Option<PathBuf>) -> Self {
        let (mut templates, mut line) = (Vec::new(), 1);
        for document in String::from_utf8_lossy(&bytes).split_inclusive("\n---\n") {
            templates.push((line, template_of(document).unwrap_or_default()));
            line += count_lines(document.as_bytes());
        }
        Self { bytes, templates }
    }
}
