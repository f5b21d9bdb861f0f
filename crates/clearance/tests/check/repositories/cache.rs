//! Renderings that are kept for later runs.

use clearance_testkit::test;

use super::*;

/// Runs `check` with a `helm` that counts its renderings. Returns the verdicts and that count.
fn counted(repository: &Repository, arguments: &str) -> (Vec<String>, usize) {
    let real = conda_program("kubernetes-helm", "4.2.0", "helm");
    let (folder, log) = (repository.0.path().join("bin"), repository.0.path().join("log"));
    if !folder.exists() {
        repository.write(&[(
            "../bin/helm",
            &format!("#!/bin/sh\necho \"$1\" >> {}\nexec {} \"$@\"\n", log.display(), real.display()),
        )]);
    }
    let line = format!(
        "chmod +x ../bin/helm; : > ../log; PATH={}:$PATH clearance check -o json --level baseline {arguments}",
        folder.display()
    );
    (verdicts(&repository.shell(&line).json()), fs::read_to_string(log).unwrap().matches("template").count())
}

#[test]
fn a_rendering_is_used_again_until_its_input_changes_or_its_file_is_damaged() {
    let repository = Repository::with_chart("securityContext: {}\n", &[("r.yaml", &release(""))]);
    let admitted = vec!["shop/web true".to_owned()];
    assert_eq!([counted(&repository, ""), counted(&repository, "")], [(admitted.clone(), 1), (admitted.clone(), 0)]);
    assert_eq!([counted(&repository, "--no-cache").1, counted(&repository, "--kube-version 1.30").1], [1, 1]);
    repository
        .shell("for file in ../XDG_CACHE_HOME/clearance/renderings-1/*; do echo 'a: [' >> $file; done")
        .expect_success();
    assert_eq!(counted(&repository, ""), (admitted, 1));
    repository.write(&[("charts/web/values.yaml", "securityContext: {privileged: true}\n")]);
    assert_eq!(counted(&repository, ""), (vec!["shop/web false".into()], 1));
}

#[test]
fn no_rendering_with_a_secrets_value_is_kept() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: own, namespace: shop}, stringData: {values.yaml: 'securityContext: {runAsUser: 424242}'}}";
    let of_values = release("  valuesFrom: [{kind: Secret, name: own}]\n");
    for files in [
        [("r.yaml", &*of_values), ("s.yaml", secret)],
        [("r.yaml", &*release("")), ("charts/web/templates/s.yaml", secret)],
        [("own/kustomization.yaml", "resources: [s.yaml]"), ("own/s.yaml", secret)],
    ] {
        let repository = Repository::with_chart("", &files);
        assert_eq!(verdicts(&repository.check("")).len(), 1);
        assert_eq!(repository.shell("mkdir -p ../XDG_CACHE_HOME; grep -r 424242 ../XDG_CACHE_HOME").status, 1);
    }
}
