//! Any bytes as a baseline. One that is read is the same once it has been written.
#![no_main]

use std::{fs, sync::LazyLock};

use clearance_live::webhook::Accepted;
use clearance_run::baseline::Baseline;

static FILE: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::new().expect("a file"));

fn read(bytes: &[u8]) -> Option<Baseline> {
    fs::write(FILE.path(), bytes).expect("a temporary file can be written");
    Baseline::read(FILE.path()).ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(baseline) = read(bytes) else { return };
    let (mut accepted, mut written) = (Accepted::default(), Vec::new());
    baseline.entries().for_each(|(object, rule, field)| accepted.add(object, rule, field));
    baseline.write(&mut written).expect("memory can be written");
    assert!(read(&written).expect("what was written can be read").entries().eq(baseline.entries()));
});
