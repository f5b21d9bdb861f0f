//! Reads a YAML or JSON file of settings, which is no Kubernetes object.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::{Input, ReadError, Tree, text::count_lines};

/// Reads the one document of `path`. Unlike in a manifest, `1.30` and `off` are strings where a string is expected.
pub fn read_settings_file<T: DeserializeOwned>(path: &Path) -> Result<T, ReadError> {
    let file = path.display().to_string();
    let text = Input::Path(path.into()).text();
    let text = text.map_err(|error| ReadError { file: file.clone(), line: None, message: error.to_string() })?;
    settings_in(&text).map_err(|error| ReadError { file, ..error })
}

/// The same from a text. The error names no file.
pub fn settings_in<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    let failure = |line, message| ReadError { file: String::new(), line, message };
    let line = |offset: usize| Some(1 + count_lines(&text.as_bytes()[..offset.min(text.trim_end().len())]));
    let mut tree = Tree::parse(text).map_err(|error| failure(line(error.offset), error.message))?;
    tree.scalars_as_written = true;
    let root = tree.roots().next().ok_or_else(|| failure(None, "the file is empty".into()))?;
    if let Some((key, _)) = tree.repeated_keys(root).next() {
        return Err(failure(line(key.span().start), format!("`{}` is given twice", root.route_to(key))));
    }
    T::deserialize(root).map_err(|error| {
        let culprit = error.node.and_then(|index| tree.node(index)).unwrap_or(root);
        let field = root.route_to(culprit);
        failure(
            line(culprit.span().start),
            if field.0.is_empty() { error.message } else { format!("{field}: {error}") },
        )
    })
}
