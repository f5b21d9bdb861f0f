//! What the documentation shows is what the program does.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use clearance_rules as rules;
use clearance_testkit::{conda_program, kubectl, test};
use itertools::Itertools;

use crate::clearance;

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_rule_reference_is_generated_from_the_code() {
    let link = |rule: &rules::finding::Rule| {
        format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.name, rule.severity, rule.summary)
    };
    let sections = rules::all().map(|rule| clearance(&["rules", rule.name], "").stdout).join("\n");
    let expected = format!(
        "# Rules\n\nGenerated from the code by `UPDATE_DOCS=1 cargo test rule_reference`. `clearance rules NAME` prints a section.\n\n\
         | rule | severity | summary |\n| --- | --- | --- |\n{}\n{sections}",
        rules::all().map(link).join("")
    );
    let path = root().join("docs/rules.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == expected, "run `UPDATE_DOCS=1 cargo test rule_reference`");
}

/// Runs each `$ ` line of each `console` block, and finds each line shown under it, whole or cut short, in its output.
///
/// A page in `examples` runs in a copy of its own folder, and any other page in a copy of the project's root.
#[cfg(unix)]
#[test]
fn the_commands_in_console_blocks_print_what_is_shown() {
    let folders = |name: &str| fs::read_dir(root().join(name)).unwrap().map(|entry| entry.unwrap().path());
    let guides = folders("examples")
        .map(|folder| (folder.join("README.md"), Path::new("examples").join(folder.file_name().unwrap())));
    let pages = folders("docs").chain([root().join("README.md")]).map(|page| (page, PathBuf::new()));
    let programs = Path::new(env!("CARGO_BIN_EXE_clearance")).parent().unwrap();
    let tools = [conda_program("kubernetes-helm", "4.2.0", "helm"), kubectl()];
    let programs = tools.iter().filter_map(|tool| tool.parent()).chain([programs]).rev().map(Path::display).join(":");
    let mut commands = 0;
    for (page, folder) in guides.chain(pages).filter(|(page, _)| page.is_file()) {
        let copy = tempfile::tempdir().unwrap();
        assert!(Command::new("cp").arg("-R").arg(root().join("examples")).arg(copy.path()).status().unwrap().success());
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for (command, shown) in
            blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|run| run.split_once('\n').unwrap_or((run, "")))
        {
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(copy.path().join(&folder));
            let output = shell.env("PATH", format!("{}:{}", programs, env::var("PATH").unwrap())).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            assert!(matches!(output.status.code(), Some(0 | 1)), "{}: `{command}` failed:\n{printed}", page.display());

            for line in shown.lines().map(str::trim).filter(|line| !["", "...", "…"].contains(line)) {
                assert!(
                    printed.lines().any(|real| real.trim().starts_with(line)),
                    "{}: `{command}` does not print `{line}`:\n{printed}",
                    page.display()
                );
            }
            commands += 1;
        }
    }
    assert!(commands > 3);
}
