//! Runs the program.

pub use clearance_testkit::{Dice, Run, assert_balanced, releases};

/// Runs `clearance` in the project's root.
pub fn clearance(arguments: &[&str], input: &str) -> Run {
    Run::in_project(env!("CARGO_BIN_EXE_clearance"), arguments, input)
}
