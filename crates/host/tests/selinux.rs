//! From a log to a remedy and a module.

mod support;

use clearance_host::selinux::{AvcLog, LogDiagnosis, Module, ModuleName, machine_config};
use clearance_model::selinux::{SelinuxAccess, SelinuxSettings};
use clearance_testkit::test;
use support::allows;

fn record(permissions: &str, target: &str, class: &str) -> String {
    format!(
        "avc:  denied  {{ {permissions} }} for  pid=7 comm=\"app\" path=2F6120622E747874 \
         scontext=system_u:system_r:container_t:s0:c1,c2 tcontext=system_u:object_r:{target} tclass={class} permissive=0\n"
    )
}

fn read(text: impl AsRef<[u8]>) -> AvcLog {
    let mut log = AvcLog::default();
    assert_eq!(log.read(&mut text.as_ref()).ok(), Some(vec![]));
    log
}

#[test]
fn the_remedy_is_the_least_that_covers_the_log() {
    let logs = record("open read", "container_log_t:s0", "file");
    for (text, expected) in [
        (record("read", "container_file_t:s0:c3,c4", "file"), "match-level"),
        (record("write", "mnt_t:s0", "dir"), "relabel"),
        (logs.clone(), "use-type:container_logreader_t"),
        (record("connectto", "kubelet_t:s0", "unix_stream_socket"), "use-type:container_device_plugin_t"),
        (record("open read", "cert_t:s0", "file"), "boolean:container_read_certs"),
        (record("write", "nfs_t:s0", "file"), "boolean:virt_use_nfs"),
        (logs + &record("read", "shadow_t:s0", "file"), "custom-module"),
        (record("read", "site_specific_t:s0", "file"), "custom-module"),
    ] {
        let remedy = LogDiagnosis::of(&read(&text), &SelinuxSettings::default()).remedy;
        assert_eq!(remedy.unwrap().to_string(), expected, "{text}");
    }
}

#[test]
fn a_denial_of_a_host_service_gets_no_remedy() {
    let log = read(record("read", "shadow_t:s0", "file").replace("container_t", "httpd_t"));
    assert_eq!((log.denials().count(), LogDiagnosis::of(&log, &SelinuxSettings::default()).remedy), (1, None));
}

#[test]
fn the_journal_counts_once_in_any_encoding() {
    let one = record("read", "etc_t:s0", "file");
    let journal = format!("node audit[7]: AVC {one}node kernel: audit: type=1400 audit(1.0:1): {one}").repeat(3);
    let utf16 =
        format!("\u{feff}{}", journal.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [journal.replace(' ', "\u{a0}").into_bytes(), journal.into_bytes(), utf16] {
        let log = read(bytes);
        let denial = log.denials().next().unwrap();
        assert_eq!((denial.count, denial.objects.first().unwrap().as_str()), (3, "/a b.txt"));
    }
}

#[test]
fn text_that_is_no_identifier_never_reaches_a_module() {
    let text = format!("noise\n{}", record("read))(allow", "etc_t:s0", "file"));
    assert_eq!(AvcLog::default().read(&mut text.as_bytes()).unwrap(), [2]);
    assert!(Module::new("agent".parse().unwrap(), [SelinuxAccess::new("etc_t)", "file", "read")]).is_err());
    assert!(["a b", "a)", "Agent", "9", "", "container"].iter().all(|name| name.parse::<ModuleName>().is_err()));
}

#[test]
fn a_module_allows_the_denials_to_its_own_domain_only() {
    let log = read(
        record("write", "container_var_run_t:s0", "sock_file")
            + &record("connectto", "container_runtime_t:s0", "unix_stream_socket")
            + &record("sys_admin", "container_t:s0:c1,c2", "capability"),
    );
    let cil =
        Module::new("my-agent".parse().unwrap(), log.denials().map(|denial| denial.access())).unwrap().to_string();
    for access in [
        "container_var_run_t (sock_file (write))",
        "container_runtime_t (unix_stream_socket (connectto))",
        "self (capability (sys_admin))",
    ] {
        assert!(allows(&cil, &format!("my-agent.process {access}")), "{access}");
        assert!(!allows(&cil, &format!("container_t {access}")), "{access}");
    }
    assert!(allows(&cil, "my-agent.process container_file_t (file (write))"));
    assert!(!allows(&cil, "my-agent.process shadow_t (file (read))"));
}

#[test]
fn a_machine_config_carries_a_module_that_compiles() {
    let hooks = SelinuxSettings::default().label("/etc/kubernetes/hooks", "Directory");
    let module =
        Module::new("hooks".parse().unwrap(), hooks.writing().into_iter().map(SelinuxAccess::for_everyday_use));
    let yaml = machine_config(&module.unwrap(), &"worker".parse().unwrap());
    let data = yaml.lines().find_map(|line| line.split_once("base64,")).unwrap().1;
    let cil = String::from_utf8(data_encoding::BASE64.decode(data.as_bytes()).unwrap()).unwrap();
    assert!(allows(&cil, "hooks.process kubernetes_file_t (file (create))"));
    assert!(!allows(&cil, "container_t kubernetes_file_t (file (create))"));
}
