//! The real CIL compiler, as a judge of what a module allows.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use clearance_testkit::skip;

fn secilc() -> PathBuf {
    Command::new("secilc").arg("--help").output().map_or_else(|_| unpacked(), |_| "secilc".into())
}

/// Debian's package, unpacked into the build folder. That needs no root, and installs nothing.
fn unpacked() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("secilc");
    let program = folder.join("usr/bin/secilc");
    let lock = fs::File::create(folder.with_extension("lock")).expect("the build folder is writable");
    lock.lock().expect("the file can be locked");
    if !program.exists() {
        fs::create_dir_all(folder.join("lists/partial")).expect("the build folder is writable");
        let script = r#"apt() { apt-get -q -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
                        apt update && apt download secilc && dpkg -x secilc_*.deb ."#;
        let done = Command::new("sh").args(["-c", script]).current_dir(&folder).output().expect("sh runs");
        if !program.exists() {
            skip(format!("it needs `secilc`: {}", String::from_utf8_lossy(&done.stderr).trim()));
        }
    }
    program
}

fn compile(policy: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("policy.cil"), [include_str!("base.cil"), policy].concat()).expect("it is writable");
    let done = Command::new(secilc()).arg("policy.cil").current_dir(&folder).output().expect("secilc runs");
    if done.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&done.stderr).into()) }
}

/// Whether the base policy with `module` allows a rule: just then a `neverallow` of it fails.
pub fn allows(module: &str, rule: &str) -> bool {
    let complaint = compile(&format!("{module}\n(neverallow {rule})")).err();
    complaint.inspect(|text| assert!(text.contains("neverallow check failed"), "{text}")).is_some()
}
