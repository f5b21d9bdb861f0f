//! Runs a program to its end.

use std::{
    io::{Seek, Write},
    process::{Command, Output},
};

use serde_json::Value;

/// What a run wrote.
pub struct Run {
    /// The exit status.
    pub status: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        let status = output.status.code().expect("no signal ended the program");
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// Runs `program` in the project's root, with `input` as its standard input.
    pub fn in_project(program: &str, arguments: &[&str], input: &str) -> Self {
        let mut stdin = tempfile::tempfile().expect("a temporary file");
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).expect("the temporary file is writable");
        let mut command = Command::new(program);
        command.args(arguments).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).stdin(stdin);
        command.output().expect("the program starts").into()
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }

    /// Standard output. Panics unless the exit status is 0.
    #[track_caller]
    pub fn expect_success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}
