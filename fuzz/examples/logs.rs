//! Any bytes through the readers of SELinux logs, API audit logs and pasted errors.
#![no_main]

use clearance_host::{
    api_audit::{ApiAudit, UsageReader},
    selinux::{AvcDenial, AvcLog, LogDiagnosis, Module},
};
use clearance_model::selinux::SelinuxSettings;
use clearance_plans::fix::from_error;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut log, policy) = (AvcLog::default(), SelinuxSettings::default());
    // Bytes that are no text are refused.
    let _ = log.read(&mut &*bytes);
    log.denials().for_each(|denial| drop(denial.explanation(&policy)));
    LogDiagnosis::of(&log, &policy);
    let module = Module::new("app".parse().expect("a name"), log.denials().map(AvcDenial::access));
    let cil = module.expect("a log yields only identifiers").to_string();
    assert_eq!(cil.matches('(').count(), cil.matches(')').count());

    let _ = ApiAudit::default().read(&mut &*bytes);
    let mut usage = UsageReader::new(&|_| true);
    let _ = usage.read(&mut &*bytes);
    usage.finish();

    let text = from_error::unescape(&String::from_utf8_lossy(bytes));
    from_error::missing_permissions(&text, None).iter().for_each(|missing| drop(missing.manifests()));
    from_error::failures(&text);
});
