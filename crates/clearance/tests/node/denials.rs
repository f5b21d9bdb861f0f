//! `selinux explain` and `selinux module`.

use std::fs;

use clearance_testkit::test;
use serde_json::json;
use tempfile::TempDir;

use crate::{clearance, example};

/// A folder whose `audit.log` has one denial of a process in this domain, and then `rest`.
fn logged(domain: &str, rest: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let record = format!(
        "type=AVC msg=audit(1700000000.1:7): avc:  denied  {{ read }} for  pid=9 comm=\"agent\" name=\"messages\" \
         scontext=system_u:system_r:{domain}:s0:c1,c2 tcontext=system_u:object_r:var_log_t:s0 tclass=file permissive=0"
    );
    fs::write(folder.path().join("audit.log"), format!("{record}\n{rest}")).unwrap();
    folder
}

#[test]
fn a_container_s_denial_gets_a_remedy_and_a_service_s_gets_none() {
    let folder = logged("container_t", "");
    let run = clearance(&folder, "selinux explain audit.log -o json");
    let report = run.json();
    let denial = json!(["source", "target", "class", "permissions"].map(|key| &report["denials"][0][key]));
    assert_eq!(denial, json!(["container_t", "var_log_t", "file", ["read"]]));
    assert_eq!((run.status, &report["remedy"]), (1, &json!("use-type:container_logreader_t")));
    clearance(logged("httpd_t", ""), "selinux explain audit.log").assert_says(0, "no denial of a container");
}

#[test]
fn a_broken_record_is_named_and_hides_no_other() {
    let folder = logged("container_t", "avc:  denied  { write } for  pid=9\n");
    let run = clearance(&folder, "selinux explain audit.log absent.log");
    for words in ["audit.log:2: this denial is cut short", "cannot read absent.log", "remedy: use-type"] {
        run.assert_says(2, words);
    }
    clearance(&folder, "selinux module audit.log").assert_says(2, "no module is written");
}

#[test]
fn a_module_from_a_log_allows_the_denial_and_says_that_less_would_do() {
    let run = clearance(logged("container_t", ""), "selinux module --name agent --log audit.log");
    run.assert_says(0, "(allow process var_log_t (file (getattr ioctl lock open read)))");
    run.assert_says(0, "(allow process var_log_t (dir (getattr ioctl lock open read search)))");
    run.assert_says(0, "less would do: set `seLinuxOptions.type: container_logreader_t`");
    clearance(logged("httpd_t", ""), "selinux module audit.log").assert_says(2, "there is no module to write");
}

#[test]
fn a_module_from_a_workload_covers_its_host_paths() {
    let module = |flags: &str| clearance(example("device-plugin"), &format!("selinux module app {flags}"));
    module("--workload plugin").assert_says(0, "(allow process kubelet_t (unix_stream_socket (connectto)))");
    module("--workload absent").assert_says(2, "no workload is called `absent`");
    module("--name container").assert_says(2, "would replace the node's container policy");
}

#[test]
fn the_scc_that_comes_with_a_module_gives_a_pod_its_type() {
    let folder = logged("container_t", "");
    let delivered = clearance(&folder, "selinux module --name agent audit.log --as machineconfig");
    fs::write(folder.path().join("module.yaml"), delivered.stdout).unwrap();
    let mut pod = crate::pod(json!({}), json!({"hostPath": {"path": "/var/log"}}));
    pod["metadata"]["annotations"] = json!({"openshift.io/required-scc": "selinux-agent"});
    let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "agent"},
        "roleRef": {"kind": "ClusterRole", "name": "selinux-agent"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}]});
    fs::write(folder.path().join("pod.json"), format!("{pod}\n{binding}")).unwrap();
    let report = clearance(&folder, "check pod.json --with module.yaml --platform openshift -o json").json();
    assert_eq!(report["workloads"][0]["scc"]["policy"], "selinux-agent");
    assert_eq!(report["workloads"][0]["selinux"][0]["domain"], "agent.process");
}

#[test]
fn the_runtime_s_socket_takes_both_of_its_permissions_and_no_shipped_type() {
    let folder = tempfile::tempdir().unwrap();
    let record = "avc:  denied  { write } for  pid=9 name=\"containerd.sock\" scontext=system_u:system_r:container_t:s0:c1,c2 \
                  tcontext=system_u:object_r:container_var_run_t:s0 tclass=sock_file permissive=0";
    fs::write(folder.path().join("audit.log"), record).unwrap();
    clearance(&folder, "selinux explain audit.log").assert_says(1, "remedy: custom-module");
    clearance(&folder, "selinux module audit.log")
        .assert_says(0, "container_runtime_t (unix_stream_socket (connectto))");
}

#[test]
fn a_module_covers_the_socket_that_two_containers_share() {
    let folder = tempfile::tempdir().unwrap();
    let container = |name| json!({"name": name, "image": name, "volumeMounts": [{"name": "v", "mountPath": "/csi"}]});
    let spec = json!({"containers": [container("a"), container("b")], "volumes": [{"name": "v", "hostPath": {"path": "/var/lib/kubelet/own"}}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "driver"}, "spec": spec});
    fs::write(folder.path().join("pod.json"), pod.to_string()).unwrap();
    clearance(&folder, "selinux module pod.json").assert_says(0, "(sock_file (create getattr setattr unlink write))");
}
