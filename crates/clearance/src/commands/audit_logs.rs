//! `--audit-log`, for the commands that need only what each user has used.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use clearance_host::api_audit::{UsageError, UsageReader};
use clearance_model::{usage::Usage, user::User};
use itertools::Itertools;

use super::console;

/// Refuses to read standard input twice.
pub fn ensure_one_stream(paths: &[PathBuf], logs: &[PathBuf]) -> anyhow::Result<()> {
    let streams = paths.iter().chain(logs).filter(|path| *path == Path::new("-"));
    ensure!(streams.count() <= 1, "only one input can be `-`");
    Ok(())
}

/// Reads files, the files in folders, and `-`. Nothing may rest on a part of a log, so any fault is an error.
pub fn read(logs: &[PathBuf], is_wanted: &(dyn Fn(&User) -> bool + Sync)) -> anyhow::Result<Usage> {
    let mut reader = UsageReader::new(is_wanted);
    for path in logs.iter().map(|path| files(path)).flatten_ok() {
        let path = path?;
        let read = || match path.to_str() {
            Some("-") => reader.read(&mut io::stdin().lock()),
            _ => reader.read(&mut File::open(&path)?),
        };
        console::with_progress(|| format!("reading {}", path.display()), read).map_err(|error| match error {
            UsageError::Line(line) => anyhow!("{}:{line}: expected a whole audit event, as JSON", path.display()),
            UsageError::Io(error) => anyhow!("cannot read {}: {error}", path.display()),
        })?;
    }
    let usage = reader.finish();
    ensure!(usage.coverage.events > 0, "the audit log holds no event");
    Ok(usage)
}

fn files(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    let shown = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    shown.map(|entry| entry.path()).sorted().map(|inner| files(&inner)).flatten_ok().collect()
}
