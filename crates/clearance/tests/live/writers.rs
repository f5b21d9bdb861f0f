//! Every command that writes a file, against a full disk, other owners and links.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown, symlink},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Command, Output},
};

use clearance_testkit::{skip, test};
use serde_json::json;

use crate::{retries::stand_in, support::*};

const NOBODY: u32 = 65534;
const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: web, image: web}]\n";
const BASELINE: &str = r#"{"version": 1, "findings": []}"#;
const SNAPSHOT: &str = r#"{"kind": "List", "items": [{"apiVersion": "clearance.dev/v1alpha1", "kind": "Snapshot"}]}"#;

struct Writer {
    arguments: &'static str,
    file: &'static str,
    /// What it may replace.
    old: Option<&'static str>,
}

const WRITERS: [Writer; 6] = [
    Writer { arguments: "fix out/web.yaml --level restricted --write", file: "web.yaml", old: Some(POD) },
    Writer { arguments: "check pod.yaml --level restricted --write-baseline out/b", file: "b", old: Some(BASELINE) },
    Writer { arguments: "snapshot out/facts", file: "facts", old: Some(SNAPSHOT) },
    Writer { arguments: "migrate labels pod.yaml -n shop --out out", file: "02-enforce.sh", old: Some("") },
    Writer {
        arguments: "fix pod.yaml --level restricted -o kustomize --out out",
        file: "kustomization.yaml",
        old: Some(""),
    },
    Writer { arguments: "volumes preview tree --fs-group 7 --snapshot out/undo", file: "undo", old: None },
];

/// A folder with every writer's input, and `out` to write to.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for inner in ["", "out", "tree", "other"].map(|name| folder.path(name)) {
            fs::create_dir_all(&inner).unwrap();
            set_mode(&inner, 0o777);
        }
        fs::write(folder.path("pod.yaml"), POD).unwrap();
        stand_in(folder.0.path(), "Pod", |_| (200, json!({"metadata": {}, "items": []})));
        folder
    }

    /// With the file that `writer` may replace.
    fn before(writer: &Writer) -> (Self, PathBuf) {
        let folder = Self::new();
        let file = folder.path("out").join(writer.file);
        writer.old.iter().for_each(|old| fs::write(&file, old).unwrap());
        (folder, file)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs the program after some shell commands.
    fn run_after(&self, commands: &str, arguments: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{commands} exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_clearance")]);
        shell.env("KUBECONFIG", "config").current_dir(&self.0).output().unwrap()
    }

    fn run(&self, arguments: &str) -> Run {
        self.run_after("", arguments).into()
    }

    fn written(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = ["out", "other"].into_iter().flat_map(|folder| fs::read_dir(self.path(folder)).unwrap());
        entries.map(|entry| entry.unwrap().path()).map(|path| (path.clone(), fs::read(path).ok())).collect()
    }

    #[track_caller]
    fn assert_refuses(&self, reason: &str, run: impl FnOnce() -> Run) {
        let (before, run) = (self.written(), run());
        assert!(run.status == 2 && run.stderr.contains(reason), "{reason}: {}", run.stderr);
        assert!(!run.stderr.contains("fixed ") && !run.stderr.contains("wrote "), "{}", run.stderr);
        assert_eq!(self.written(), before, "{}", run.stderr);
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn replacers() -> impl Iterator<Item = &'static Writer> {
    WRITERS.iter().filter(|writer| writer.old.is_some())
}

#[test]
fn a_full_disk_or_a_kill_leaves_everything_as_it_was_and_the_retry_works() {
    for writer in &WRITERS {
        let (folder, file) = Folder::before(writer);
        folder.assert_refuses("too large", || folder.run_after("trap '' XFSZ; ulimit -f 0;", writer.arguments).into());
        let before = folder.written();
        assert!(folder.run_after("ulimit -c 0; ulimit -f 0;", writer.arguments).status.signal().is_some());
        assert_eq!(folder.written(), before);
        assert_eq!(folder.run(writer.arguments).status, 0, "{}", writer.arguments);
        assert_ne!(fs::read_to_string(file).unwrap(), writer.old.unwrap_or_default());
    }
}

#[test]
fn a_link_stays_and_what_it_leads_to_keeps_its_mode_and_acl() {
    // Version 2, then the owner, user 7, the group, the mask and the others.
    let entries = [(1_u16, 6_u16, u32::MAX), (2, 4, 7), (4, 4, u32::MAX), (0x10, 4, u32::MAX), (0x20, 0, u32::MAX)];
    let bytes = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let acl = [vec![2, 0, 0, 0], entries.map(bytes).concat()].concat();
    for writer in replacers() {
        let (folder, file) = Folder::before(writer);
        let real = folder.path("other/real");
        fs::rename(&file, &real).and_then(|()| symlink(&real, &file)).unwrap();
        xattr::set(&real, "system.posix_acl_access", &acl).unwrap();
        assert_eq!(folder.run(writer.arguments).status, 0, "{}", writer.arguments);
        assert!(file.is_symlink() && Some(&*fs::read_to_string(&real).unwrap()) != writer.old);
        assert_eq!(real.metadata().unwrap().mode() & 0o777, 0o640);
        assert_eq!(xattr::get(&real, "system.posix_acl_access").unwrap().as_ref(), Some(&acl));
    }
}

#[test]
fn hard_links_links_to_nothing_read_only_files_and_other_kinds_are_left_alone() {
    for writer in replacers() {
        let (folder, file) = Folder::before(writer);
        set_mode(&file, 0o444);
        folder.assert_refuses("read-only", || folder.run(writer.arguments));
        set_mode(&file, 0o644);
        fs::hard_link(&file, folder.path("other/twin")).unwrap();
        folder.assert_refuses("hard link", || folder.run(writer.arguments));
    }
    for writer in &WRITERS[1..] {
        let folder = Folder::new();
        let file = folder.path("out").join(writer.file);
        symlink("../other/planted", &file).unwrap();
        folder.assert_refuses(writer.file, || folder.run(writer.arguments));
        fs::write(&file, POD).unwrap();
        folder.assert_refuses("exists", || folder.run(writer.arguments));
    }
}

#[test]
fn a_file_keeps_its_owner_and_group_or_is_left_alone() {
    let folder = Folder::new();
    if folder.path("").metadata().unwrap().uid() != 0 {
        skip("only root can make another user's file");
    }
    // The build's folder may be closed to other users.
    let copy = folder.path("clearance");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_clearance")).arg(&copy).status().unwrap().success());
    for writer in &WRITERS {
        let (folder, file) = Folder::before(writer);
        let as_nobody = || {
            let mut command = Command::new(&copy);
            command.args(writer.arguments.split(' ')).env("KUBECONFIG", "config").current_dir(&folder.0);
            command.uid(NOBODY).gid(NOBODY).output().unwrap().into()
        };
        fs::write(&file, writer.old.unwrap_or_default()).unwrap();
        set_mode(&file, 0o666);
        for (user, reason) in [(NOBODY, "its group 8"), (7, "belongs to user 7")] {
            chown(&file, Some(user), Some(8)).unwrap();
            folder.assert_refuses(writer.old.map_or("exists", |_| reason), as_nobody);
        }
        assert_eq!(folder.run(writer.arguments).status, writer.old.map_or(2, |_| 0));
        assert_eq!(file.metadata().map(|kept| (kept.uid(), kept.gid())).unwrap(), (7, 8));
    }
}

#[test]
fn a_fix_that_was_not_written_is_not_reported_as_done() {
    let (folder, file) = Folder::before(&WRITERS[0]);
    set_mode(&file, 0o444);
    let account = folder.run("fix out pod.yaml --level restricted --write -o json").json();
    assert!(items(&account["done"]).iter().all(|note| note["file"] == "pod.yaml"));
    assert!(account["left"][0]["text"].as_str().unwrap().ends_with("because it is read-only"));
    assert_eq!(account["summary"]["admittedAfter"], 1);
}

#[test]
fn grants_are_added_to_what_their_file_holds_or_nothing_changes() {
    let folder = Folder::new();
    let (grants, arguments) = (folder.path("out/web.grants.yaml"), "fix out/web.json --platform openshift --write");
    let spec =
        json!({"hostPID": true, "containers": [{"name": "web", "image": "web", "securityContext": {"runAsUser": 7}}]});
    fs::write(folder.path("out/web.json"), pod("shop", "web", &spec).to_string()).unwrap();
    symlink("../other/planted", &grants).unwrap();
    folder.assert_refuses("link to nothing", || folder.run(arguments));
    fs::write(&grants, "PATH=/bin").unwrap();
    folder.assert_refuses("cannot be added", || folder.run(arguments));
    fs::write(&grants, "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: mine").unwrap();
    assert_eq!(folder.run(arguments).status, 0);
    let objects = clearance_manifest::objects_in(&fs::read_to_string(grants).unwrap());
    assert_eq!((objects.len(), &objects[0]["metadata"]["name"]), (3, &json!("mine")));
}

#[test]
fn two_plans_never_share_a_folder() {
    let folder = Folder::new();
    fs::write(folder.path("out/01-grant.sh"), "#!/bin/sh").unwrap();
    folder.assert_refuses("01-grant.sh from another run", || folder.run(WRITERS[3].arguments));
}

#[test]
fn a_diff_applies_whatever_the_file_is_called() {
    clearance_testkit::installed("git");
    let folder = Folder::new();
    let applied =
        folder.run_after(r#"cp pod.yaml "$(printf 'out/caf\351.yaml')";"#, "fix out --level restricted | git apply");
    assert!(applied.status.success(), "{}", String::from_utf8_lossy(&applied.stderr));
    assert_eq!(folder.run("check out --level restricted").status, 0);
}
