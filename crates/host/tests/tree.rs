//! Previews and restores of real trees.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

use std::{
    ffi::OsStr,
    fs::{self, Permissions},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, lchown, symlink},
    },
    path::Path,
};

use clearance_host::tree::{FileTree, Impact, RestoreResult, TreeSnapshot, restore, write_snapshot};
use clearance_node::ownership::entry::{ChangePolicy, OwnershipWalk};
use clearance_testkit::{seeds, test};

fn create(path: &Path, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, "").unwrap();
    chmod(path, mode);
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn state(path: impl AsRef<Path>) -> (u32, u32) {
    path.as_ref().symlink_metadata().map(|found| (found.gid(), found.mode())).unwrap()
}

fn snapshot_of(root: &Path) -> TreeSnapshot {
    let file = root.with_extension("snapshot");
    write_snapshot(&FileTree::read(root).unwrap(), &file).unwrap();
    assert!(write_snapshot(&FileTree::read(root).unwrap(), &file).is_err(), "a snapshot is never replaced");
    TreeSnapshot::read(&file).unwrap()
}

#[test]
fn a_preview_names_losses_and_refused_files() {
    let root = tempfile::tempdir().unwrap();
    for file in ["home/.ssh/authorized_keys", "home/.ssh/id_ed25519", "db/PG_VERSION", "db/base/1/PG_VERSION"] {
        create(&root.path().join(file), 0o600);
    }
    for folder in ["home", "home/.ssh", "db", "db/base", "db/base/1", "."] {
        chmod(&root.path().join(folder), 0o700);
    }
    create(&root.path().join("team.txt"), 0o660);
    let tree = FileTree::read(root.path()).unwrap();
    let own = tree.root_status.gid;
    let impact = Impact::of(&tree, OwnershipWalk { fs_group: own + 1, policy: ChangePolicy::Always, read_only: false });
    let refused: Vec<_> = impact.refusals.iter().map(|refusal| refusal.path.as_str()).collect();
    assert_eq!(refused, ["db", "home/.ssh", "home/.ssh/authorized_keys", "home/.ssh/id_ed25519"]);
    assert_eq!((impact.visited, impact.gain_write, impact.losses), (11, 11, [(own, 1)].into()));
}

#[test]
fn an_interrupted_restore_of_a_random_tree_can_be_finished() {
    for seed in seeds(0..20) {
        let (mut random, scratch) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let root = scratch.path().join("a volume");
        fs::create_dir(&root).unwrap();
        let (mut folders, mut paths) = (vec![root.clone()], vec![root.clone()]);
        for number in 0..40 {
            let odd = (0..4).map(|_| *random.choice(b" %\n\r\\\xff\xc3a.").unwrap());
            let name: Vec<_> = odd.chain(number.to_string().bytes()).collect();
            let path = random.choice(&folders).unwrap().join(OsStr::from_bytes(&name));
            match random.u8(..4) {
                0 => folders.push(fs::create_dir(&path).map(|()| path.clone()).unwrap()),
                1 => symlink("..", &path).unwrap(),
                _ => create(&path, random.u32(..0o10000)),
            }
            paths.push(path);
        }
        let (before, snapshot): (Vec<_>, _) = (paths.iter().map(state).collect(), snapshot_of(&root));
        for path in &paths {
            // Only root can give a file away. For anyone else, the modes alone change.
            let _ = lchown(path, None, Some(4321));
            if !path.is_symlink() {
                chmod(path, state(path).1 | 0o2770);
            }
        }
        let damaged: Vec<_> = paths.iter().map(state).collect();
        assert!(
            restore(&snapshot, &root, false)
                .unwrap()
                .filter(|(_, o)| matches!(o, RestoreResult::Differs { .. }))
                .count()
                > 0
        );
        assert_eq!(paths.iter().map(state).collect::<Vec<_>>(), damaged);
        restore(&snapshot, &root, true).unwrap().take(random.usize(..40)).for_each(drop);
        restore(&snapshot, &root, true).unwrap().for_each(drop);
        assert_eq!(paths.iter().map(state).collect::<Vec<_>>(), before, "seed {seed}");
    }
}

#[test]
fn a_restore_follows_no_link_and_passes_over_what_has_gone() {
    let scratch = tempfile::tempdir().unwrap();
    let (root, outside) = (scratch.path().join("volume"), scratch.path().join("outside/file"));
    ["folder/file", "gone", "hard", "soft"].iter().for_each(|name| create(&root.join(name), 0o666));
    create(&outside, 0o600);
    let snapshot = snapshot_of(&root);
    fs::remove_dir_all(root.join("folder")).unwrap();
    ["gone", "hard", "soft"].iter().for_each(|name| fs::remove_file(root.join(name)).unwrap());
    symlink(outside.parent().unwrap(), root.join("folder")).unwrap();
    symlink(&outside, root.join("soft")).unwrap();
    fs::hard_link(&outside, root.join("hard")).unwrap();
    let outcomes: Vec<_> =
        restore(&snapshot, &root, true).unwrap().map(|(_, outcome)| format!("{outcome:?}")).collect();
    assert_eq!(outcomes, ["Unchanged", "Replaced", "Gone", "Replaced", "Replaced", "Replaced"]);
    assert_eq!(state(&outside).1 & 0o777, 0o600);
}

#[test]
fn a_broken_snapshot_is_refused_with_its_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, expected) in [
        ("clearance-snapshot 2 /v\n", ":1: this release"),
        ("clearance-snapshot 1 /v\n1 0 0 40755 .\n", ":2: the snapshot is cut short"),
        ("clearance-snapshot 1 /v\n1 0 0 100644 a/%2E%2E/b\nend 1\n", ":2: the path does not stay"),
        ("clearance-snapshot 1 /v\n1 0 0 100644 /b\nend 1\n", ":2: the path does not stay"),
        ("clearance-snapshot 1 /v\n1 0 x 100644 b\nend 1\n", ":2: expected"),
    ] {
        fs::write(&file, text).unwrap();
        let error = TreeSnapshot::read(file.path()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
