//! Any bytes as `.clearance.yaml`, and what is accepted as the settings of a check.
#![no_main]

use std::{fs, sync::LazyLock};

use clearance_cluster::Settings;
use clearance_run::{Loaded, Report, config::Config};

static FILE: LazyLock<tempfile::NamedTempFile> = LazyLock::new(|| tempfile::NamedTempFile::new().expect("a file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fs::write(FILE.path(), bytes).expect("a temporary file can be written");
    let Ok(Config { defaults, rules, volumes, selinux_policy, .. }) = Config::read(FILE.path()) else { return };
    let (kube_version, level) = (defaults.kube_version, defaults.level);
    let settings = Settings { kube_version, level, volumes, selinux_policy, selinux: true, ..Settings::default() };
    let files = ["shared-volume/reports.yaml", "shared-volume/storage.yaml", "shop/log-agent.yaml"];
    let inputs = files.map(|file| format!("{}/../examples/{file}", env!("CARGO_MANIFEST_DIR")).into());
    Report::new(&Loaded::of_files(settings, Vec::new(), inputs.into()), &rules);
});
