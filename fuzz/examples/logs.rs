//! Any bytes through the readers of SELinux logs, API audit logs, pasted errors and snapshots of trees.
#![no_main]

use std::{fs, sync::LazyLock};

use clearance_engine::{gates::selinux::Policy, plans::fix::from_error};
use clearance_host::{
    api_audit::ApiAudit,
    selinux::{Denial, Diagnosis, Log, Module},
    tree::Snapshot,
};

static FILE: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::new().expect("a file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut log, policy) = (Log::default(), Policy::default());
    log.read(bytes).expect("memory can be read");
    log.denials().for_each(|denial| drop(denial.explanation(&policy)));
    Diagnosis::of(&log, &policy);
    let module = Module::new("app".parse().expect("a name"), log.denials().map(Denial::access));
    let cil = module.expect("a log yields only identifiers").to_string();
    assert_eq!(cil.matches('(').count(), cil.matches(')').count());

    ApiAudit::default().read(bytes).expect("memory can be read");

    let text = from_error::unescape(&String::from_utf8_lossy(bytes));
    from_error::missing_permissions(&text, None).iter().for_each(|missing| drop(missing.manifests()));
    from_error::refused_pods(&text);

    if bytes.starts_with(b"clearance") {
        fs::write(FILE.path(), bytes).expect("a temporary file can be written");
        let _ = Snapshot::read(FILE.path());
    }
});
