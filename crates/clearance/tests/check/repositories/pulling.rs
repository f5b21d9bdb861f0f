use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
};

use clearance_testkit::test;
use serde_json::json;

use super::*;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", data_encoding::HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()))
}

/// Serves `package` on loopback as a chart repository and as an OCI registry. Returns the address, and what is asked for.
fn serve(package: Vec<u8>) -> (String, mpsc::Receiver<String>) {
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
            let (status, body) = pages.get(path).map_or((404, &[][..]), |body| (200, body));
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
    let (address, asked) = serve(fs::read(repository.0.path().join("packages/web-1.0.0.tgz")).unwrap());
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
        repository.shell("rm -rf ../HELM_CACHE_HOME").expect_success();
        assert_says(&said(&repository.check(""), "not-judged")[0], &["chart `web 1.0.0` is not here", "--pull"]);
        assert_eq!(verdicts(&repository.check("--level baseline --charts ../packages")), ["shop/web false"]);
        assert_eq!(asked.try_iter().count(), 0);

        let report = repository.check("--level baseline --pull=charts");
        assert_eq!((verdicts(&report), said(&report, "not-judged")), (vec!["shop/web false".into()], vec![]));
        assert_says(&asked.try_iter().join(" "), &[wanted]);
        assert_eq!((verdicts(&repository.check("--level baseline")), asked.try_iter().count()), (verdicts(&report), 0));
    }
}
