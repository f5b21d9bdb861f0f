//! Tests that this machine cannot run.

use std::{
    io::Write,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

struct Skipped(String);

/// Ends the test, which must have the attribute [`crate::test`]. With `CLEARANCE_TEST_NO_SKIP` set, it fails instead.
pub fn skip(reason: impl Into<String>) -> ! {
    let reason = reason.into();
    assert!(std::env::var_os("CLEARANCE_TEST_NO_SKIP").is_none(), "this test may not be skipped, and {reason}");
    resume_unwind(Box::new(Skipped(reason)))
}

pub fn unless_skipped(test: impl FnOnce()) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(test)) else { return };
    let Some(Skipped(reason)) = payload.downcast_ref() else { resume_unwind(payload) };
    let line = format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    // The harness hides what `eprintln!` prints in a test that passes.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
