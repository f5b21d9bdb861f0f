//! One name for each file, and the name to show for it.

use std::{
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

/// The absolute path without links. That of a file which does not exist starts with that of its nearest folder.
pub fn real_path(path: &Path) -> PathBuf {
    let absolute =
        std::path::absolute(if path == Path::new("") { Path::new(".") } else { path }).unwrap_or_else(|_| path.into());
    let known =
        absolute.ancestors().find_map(|start| Some((start.canonicalize().ok()?, absolute.strip_prefix(start).ok()?)));
    let (start, rest) = known.unwrap_or((PathBuf::new(), &absolute));
    let folded = rest.components().fold(start, |mut done, part| {
        if !(part == Component::ParentDir && done.pop()) {
            done.push(part);
        }
        done
    });
    // `absent/../link` comes back among the files that exist.
    let has_parent = |path: &Path| path.components().any(|part| part == Component::ParentDir);
    if has_parent(rest) && !has_parent(&folded) { real_path(&folded) } else { folded }
}

/// A real path from the working directory, unless it is far from there.
pub fn shown(path: &Path) -> String {
    static HERE: LazyLock<PathBuf> = LazyLock::new(|| real_path(Path::new(".")));
    let way = pathdiff::diff_paths(path, &*HERE)
        .filter(|way| way.iter().count() + 1 < path.iter().count() || path.starts_with(&*HERE));
    Some(way.as_deref().unwrap_or(path).display().to_string())
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| ".".into())
}
