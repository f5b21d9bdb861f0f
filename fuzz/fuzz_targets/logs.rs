//! Any bytes through the readers of audit logs and of pasted errors.
#![no_main]

use clearance_engine::{gates::selinux::Policy, plans::fix::from_error};
use clearance_host::selinux::{Diagnosis, Log};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut log, policy) = (Log::default(), Policy::default());
    log.read(bytes).expect("memory can be read");
    log.denials().for_each(|denial| drop(denial.explanation(&policy)));
    Diagnosis::of(&log, &policy);

    let text = from_error::unescape(&String::from_utf8_lossy(bytes));
    from_error::missing_permissions(&text, None).iter().for_each(|missing| drop(missing.manifests()));
    from_error::refused_pods(&text);
});
