//! Any bytes as a snapshot: of a cluster, which then gives the facts of a check, or of a tree.
#![no_main]

use std::{fs, sync::LazyLock};

use clearance_cluster::Settings;
use clearance_host::tree::TreeSnapshot;
use clearance_manifest::Input;
use clearance_run::{Loaded, Report};

static FILE: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::new().expect("a file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"clearance") {
        fs::write(FILE.path(), bytes).expect("a temporary file can be written");
        return drop(TreeSnapshot::read(FILE.path()));
    }
    let facts = Input::Bytes { name: "snapshot".into(), bytes: bytes.into() };
    let pod = Input::Bytes { name: "pod".into(), bytes: include_bytes!("../../examples/shop/log-agent.yaml").into() };
    let loaded = Loaded::of_files(Settings::default(), vec![facts], vec![pod]);
    if let Some(head) = loaded.cluster.snapshot() {
        let _ = (head.kube_version(), head.parsed_release(), head.openshift_version());
        Report::new(&loaded, &<_>::default());
    }
});
