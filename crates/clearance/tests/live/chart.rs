//! The chart, and the plain manifests that are rendered from it.

use std::fs;

use clearance_testkit::{ControlPlane, test};

use crate::support::*;

const RENDERED: [(&str, &str); 2] = [
    ("kubernetes.yaml", "openshift=false,webhook.certificate=cert-manager,controller.enabled=false"),
    ("openshift.yaml", "openshift=true,webhook.certificate=service-ca,controller.sccs={nonroot-v2}"),
];

#[test]
fn the_plain_manifests_are_rendered_from_the_chart() {
    for (file, values) in RENDERED {
        let (path, expected) = (root().join("deploy").join(file), render(values).expect_success());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &expected).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == expected, "run `UPDATE_DOCS=1 cargo test plain_manifests`");
    }
}

#[test]
fn check_finds_nothing_in_the_chart() {
    let folder = tempfile::tempdir().unwrap();
    let everything = "controller.sccs={anyuid,nonroot-v2},controller.clusterRoles={view},controller.adoption=true";
    for (platform, openshift) in [("kubernetes", false), ("openshift", true)] {
        for values in ["replicas=2", everything] {
            let rendered = render(&format!("openshift={openshift},{values}")).expect_success();
            fs::write(folder.path().join("chart.yaml"), rendered).unwrap();
            let arguments = format!("check chart.yaml --level restricted --platform {platform} -o json");
            let report = clearance(&folder.path().join("none"), &arguments).json();
            assert_eq!(report["findings"], serde_json::json!([]), "{platform} {values}");
            assert_eq!(report["workloads"].as_array().unwrap().len(), 2);
        }
    }
}

#[test]
fn an_unknown_source_of_certificates_is_refused() {
    assert!(render("webhook.certificate=acme").stderr.contains("must be generated, cert-manager or service-ca"));
}

#[test]
fn helm_finds_openshift_keeps_the_keys_in_an_upgrade_and_uninstalls_cleanly() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    serve_sccs(&admin);
    admin.create(&scc("anyuid", "RunAsAny", &[])).expect_success();
    install(&cluster, "controller.sccs={anyuid}");
    let role = format!("{RBAC}/clusterroles/clearance-webhook");
    assert!(admin.get(&role).body["rules"].to_string().contains("securitycontextconstraints"));

    let registration = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/clearance-webhook";
    let webhook = || admin.get(registration).expect_success()["webhooks"][0].take();
    let before = webhook();
    let chart = chart();
    let upgrade = [
        "upgrade",
        "clearance",
        chart.to_str().unwrap(),
        "--reuse-values",
        "--set=webhook.excludedNamespaces={legacy}",
    ];
    run_helm(&cluster, &upgrade).expect_success();
    let after = webhook();
    assert!(after["namespaceSelector"].to_string().contains("legacy"));
    assert!(before["clientConfig"]["caBundle"].is_string() && after["clientConfig"] == before["clientConfig"]);

    run_helm(&cluster, &["uninstall", "clearance"]).expect_success();
    assert_eq!([admin.get(registration).status, admin.get(&role).status], [404, 404]);
}
