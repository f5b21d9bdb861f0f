//! Where what was fetched or rendered is kept between runs.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// `clearance`'s own folder in the user's cache.
pub fn of_user() -> Option<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    Some(base.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("clearance"))
}

/// Writes a file that only its owner may read. Another run never sees half of it.
pub fn keep(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(file).map(drop).map_err(Into::into)
}
