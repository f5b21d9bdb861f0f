//! Only the test kit's `#[test]` lets a test be skipped. No run with all programs at hand would show that one lacks it.

use std::{fs, path::Path};

use clearance_testkit::test;

fn files_with_the_plain_attribute(path: &Path) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|entry| files_with_the_plain_attribute(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let mut imports = text.split("use clearance_testkit::").skip(1).filter_map(|rest| rest.split(';').next());
    let is_imported = imports.any(|names| names.split(['{', '}', ',']).any(|name| name.trim() == "test"));
    Vec::from_iter((text.contains("\n#[test]\n") && !is_imported).then(|| path.display().to_string()))
}

#[test]
fn each_test_that_may_need_a_program_can_be_skipped() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for name in ["clearance", "host", "testkit"] {
        assert_eq!(files_with_the_plain_attribute(&crates.join(name).join("tests")), [""; 0]);
    }
}
