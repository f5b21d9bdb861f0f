//! `volumes preview` and `volumes restore`, on real trees.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use clearance_testkit::test;
use serde_json::json;
use tempfile::TempDir;

use crate::clearance;

fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

/// A folder that holds `share`, with one file in it, and the group of both.
fn share(file: &str) -> (TempDir, u32) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("share");
    fs::create_dir(&root).unwrap();
    fs::write(root.join(file), "").unwrap();
    chmod(&root, 0o750);
    chmod(root.join(file), 0o600);
    (folder, fs::metadata(root).unwrap().gid())
}

#[test]
fn a_preview_lists_each_change_and_makes_none() {
    let (folder, gid) = share("notes");
    let run = clearance(&folder, "volumes preview share --fs-group 4321 -o json");
    let change =
        |path, from, to| json!({"path": path, "from": {"gid": gid, "mode": from}, "to": {"gid": 4321, "mode": to}});
    assert_eq!((run.status, &run.json()["entries"]), (0, &json!(2)));
    assert_eq!(run.json()["changes"], json!([change(".", "0750", "2770"), change("notes", "0600", "0660")]));
    let read_only = clearance(&folder, "volumes preview share --fs-group 4321 --read-only -o json").json();
    assert_eq!(read_only["changes"], json!([change(".", "0750", "2750"), change("notes", "0600", "0640")]));
    assert_eq!(mode(folder.path().join("share/notes")), 0o600);
}

#[test]
fn a_preview_fails_on_a_key_unless_the_root_spares_it() {
    let (folder, gid) = share("id_ed25519");
    let line = format!("volumes preview share --fs-group {gid} --change-policy OnRootMismatch");
    clearance(&folder, &line).assert_says(1, "id_ed25519: OpenSSH refuses a private key");
    chmod(folder.path().join("share"), 0o2770);
    clearance(&folder, &line).assert_says(0, "the kubelet leaves all 2 entries alone");
}

#[test]
fn a_restore_writes_only_when_told_to_and_follows_a_moved_tree() {
    let (folder, _) = share("notes");
    let record = "volumes preview share --fs-group 4321 --snapshot before";
    clearance(&folder, record).assert_says(0, "recorded 2 entries");
    clearance(&folder, record).assert_says(2, "may be the only way back");

    fs::rename(folder.path().join("share"), folder.path().join("moved")).unwrap();
    let file = folder.path().join("moved/notes");
    chmod(&file, 0o660);
    clearance(&folder, "volumes restore before").assert_says(2, "--root names where the tree is now");
    clearance(&folder, "volumes restore before --root moved").assert_says(0, "1 to restore, 1 unchanged");
    assert_eq!(mode(&file), 0o660);
    let report = clearance(&folder, "volumes restore before --root moved --write -o json").json();
    assert_eq!(
        (&report["written"], &report["changes"][0]["path"], mode(&file)),
        (&json!(true), &json!("notes"), 0o600)
    );
}

#[test]
fn what_is_no_tree_or_no_snapshot_is_bad_usage() {
    let (folder, _) = share("notes");
    clearance(&folder, "volumes preview absent --fs-group 1").assert_says(2, "cannot read absent");
    clearance(&folder, "volumes preview share --fs-group 2147483648").assert_says(2, "--fs-group");
    clearance(&folder, "volumes restore share/notes").assert_says(2, "this is not a snapshot");
}
