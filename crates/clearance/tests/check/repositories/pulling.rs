use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    sync::mpsc,
};

use clearance_testkit::test;
use serde_json::json;

use super::*;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", data_encoding::HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()))
}

/// Serves `package` on loopback as a chart repository and as an OCI registry, and the files of `folder`, as a plain Git
/// server does. Returns the address, and what is asked for.
fn serve(package: Vec<u8>, folder: PathBuf) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, asked)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
    let metadata = json!({"apiVersion": "v2", "name": "web", "version": "1.0.0", "urls": ["web-1.0.0.tgz"]});
    let config = metadata.to_string().into_bytes();
    let blob = |kind: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(bytes), "size": bytes.len()});
    let layers = [blob("chart.content.v1.tar+gzip", &package)];
    let manifest =
        json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": blob("config.v1+json", &config), "layers": layers});
    let manifest = manifest.to_string().into_bytes();
    let pages = BTreeMap::from([
        ("/index.yaml".into(), json!({"apiVersion": "v1", "entries": {"web": [metadata]}}).to_string().into_bytes()),
        ("/web-1.0.0.tgz".into(), package.clone()),
        ("/v2/charts/web/manifests/1.0.0".into(), manifest.clone()),
        (format!("/v2/charts/web/manifests/{}", digest(&manifest)), manifest),
        (format!("/v2/charts/web/blobs/{}", digest(&config)), config),
        (format!("/v2/charts/web/blobs/{}", digest(&package)), package),
    ]);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            // Helm tries TLS first.
            if !reader.fill_buf().is_ok_and(|start| start.first().is_some_and(u8::is_ascii_uppercase)) {
                continue;
            }
            let head = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect_vec();
            let (method, path) = head[0].split(' ').next_tuple().unwrap();
            let file = fs::read(folder.join(path[1..].split('?').next().unwrap())).ok();
            let (status, body) = pages.get(path).or(file.as_ref()).map_or((404, &[][..]), |body| (200, body));
            let kind = if path.contains("/manifests/") { MANIFEST } else { "application/octet-stream" };
            let fields = format!(
                "Content-Type: {kind}\r\nContent-Length: {}\r\nDocker-Content-Digest: {}",
                body.len(),
                digest(body)
            );
            let _ = sender.send(path.to_owned());
            let _ = write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\n{fields}\r\n\r\n");
            let _ = stream.write_all(if method == "HEAD" { &[] } else { body });
        }
    });
    (address, asked)
}

#[test]
fn a_remote_chart_is_fetched_only_with_pull_and_then_kept() {
    let repository = Repository::with_chart("securityContext: {privileged: true}\n", &[]);
    repository.shell("helm package charts/web --destination ../packages && rm -r charts").expect_success();
    let (address, asked) = serve(
        fs::read(repository.0.path().join("packages/web-1.0.0.tgz")).unwrap(),
        repository.0.path().join("packages"),
    );
    let release =
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: shop}\nspec:\n";
    let source = "---\napiVersion: source.toolkit.fluxcd.io/v1\nmetadata: {name: web, namespace: shop}\n";
    let of_repository = format!(
        "{release}  chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: web}}}}}}\n\
         {source}kind: HelmRepository\nspec: {{url: 'http://{address}'}}\n"
    );
    let of_registry = format!(
        "{release}  chartRef: {{kind: OCIRepository, name: web}}\n\
         {source}kind: OCIRepository\nspec: {{url: 'oci://{address}/charts/web', ref: {{tag: 1.0.0}}}}\n"
    );
    for (objects, wanted) in [(of_repository, "/web-1.0.0.tgz"), (of_registry, "/blobs/")] {
        repository.write(&[("release.yaml", &objects)]);
        repository.shell("rm -rf ../XDG_CACHE_HOME").expect_success();
        assert_says(&said(&repository.check(""), "not-judged")[0], &["chart `web 1.0.0` is not here", "--pull"]);
        assert_eq!(verdicts(&repository.check("--level baseline --charts ../packages")), ["shop/web false"]);
        assert_eq!(asked.try_iter().count(), 0);

        let report = repository.check("--level baseline --pull=charts");
        assert_eq!((verdicts(&report), said(&report, "not-judged")), (vec!["shop/web false".into()], vec![]));
        assert_says(&asked.try_iter().join(" "), &[wanted]);
        assert_eq!((verdicts(&repository.check("--level baseline")), asked.try_iter().count()), (verdicts(&report), 0));
    }
}

#[test]
fn vendor_fetches_all_that_is_named_in_turn_and_check_then_needs_no_network() {
    let repository = Repository::with_chart("securityContext: {privileged: true}\n", &[]);
    repository.shell("helm package charts/web --destination ../served && rm -r charts").expect_success();
    let served = repository.0.path().join("served");
    let (address, asked) = serve(fs::read(served.join("web-1.0.0.tgz")).unwrap(), served);
    let source = |kind: &str, spec: &str| {
        format!("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: other}}\nspec: {spec}\n")
    };
    let of_registry =
        release("").replace(
            "chart: {spec: {chart: charts/web, sourceRef: {kind: GitRepository, name: flux-system}}}",
            "chartRef: {kind: OCIRepository, name: other}",
        ) + &source("OCIRepository", &format!("{{url: 'oci://{address}/charts/web', ref: {{tag: 1.0.0}}}}"));
    let named = |name: &str| WEB.replacen("name: web", &format!("name: {name}"), 1);
    repository.write(&[
        ("../other/deploy/release.yaml", &of_registry),
        ("../other/base/kustomization.yaml", "resources: [web.yaml]"),
        ("../other/base/web.yaml", &named("of-base")),
        ("../served/plain.yaml", &named("of-file")),
        ("flux.yaml", &(flux_kustomization("other", "  path: deploy\n").replace("name: flux-system}\n  path", "name: other}\n  path")
            + &source("GitRepository", &format!("{{url: 'http://user:hunter2@{address}/other.git', ref: {{semver: '>=1.0.0'}}}}")))),
        ("overlay/kustomization.yaml", &format!("resources: ['http://{address}/other.git//base?ref=v1.1.0', 'http://{address}/plain.yaml']")),
        ("chart/Chart.yaml", &format!("{{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{{name: web, version: 1.x, repository: 'http://{address}'}}]}}")),
    ]);
    let commit = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm first";
    let publish =
        "git tag v1.1.0 && git clone -q --bare . ../served/other.git && git -C ../served/other.git update-server-info";
    repository
        .shell(&format!("git init -q && cd ../other && git init -q && git add . && {commit} && {publish}"))
        .expect_success();
    let states = |arguments: &str| {
        let run = repository.run(&format!("vendor -o json {arguments}"));
        let sources = run.json()["sources"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["kind"], one["state"]).replace('"', ""))
            .sorted()
            .join(", ");
        (run.status, sources)
    };
    assert_eq!((states(""), asked.try_iter().count()), ((1, "chart needed, git needed, git needed".into()), 0));
    assert_eq!(
        states("--pull --no-cache"),
        (0, "chart fetched, chart fetched, file fetched, git fetched, git fetched".into())
    );
    assert!(!repository.read(".clearance-vendor/clearance.lock").contains("hunter2") && asked.try_iter().count() > 0);

    let report = repository.check("--level baseline");
    assert_eq!(
        verdicts(&report),
        ["default/of-base true", "default/of-file true", "default/release-name false", "shop/web false"]
    );
    assert_eq!((states("--pull").1.matches("kept").count(), asked.try_iter().count()), (5, 0));

    repository.shell("for file in .clearance-vendor/*.file; do echo '# more' >> $file; done; sed -i.old 's/>=1.0.0/>=1.1.0/' flux.yaml").expect_success();
    assert_says(
        &said(&repository.check(""), "not-judged").join("\n"),
        &["clearance.lock is out of date", "lacks the digest"],
    );
    assert_eq!(states("--pull --no-cache"), (0, "chart kept, chart kept, file fetched, git fetched, git kept".into()));
    assert_eq!(repository.shell("ls .clearance-vendor").stdout.lines().count(), 6);
}
