//! Seeded builds and substitutions, compared with those of the real `flux`.

use clearance_manifest::{
    Input,
    deployed::{OpenedInputs, bounds_around},
    objects_in,
};
use clearance_model::version::KubeVersion;
use clearance_sources::{Options, RenderContext, RenderTarget, Renderer};
use clearance_testkit::{Dice, seeds, test};
use serde_json::json;

use super::*;

const VALUES: [(&str, &str); 3] = [("PATHS", "/a/b.tar.gz"), ("WORD", "Hello-hello"), ("EMPTY", "")];
const OPERATIONS: [&str; 30] = [
    "",
    "",
    ",",
    ",,",
    "^",
    "^^",
    ":2",
    ":1:3",
    ": -3",
    ":x",
    "/l/L",
    "//l/L",
    "/l/",
    "/#H/J",
    "/%o/0",
    r"/\//:",
    "#*l",
    "##*l",
    "#*/",
    "##/*",
    "%l*",
    "%%l*",
    "%.*",
    "%%.*",
    ":=d",
    ":-${WORD}-x",
    "=${EMPTY:=deep}",
    ":+d",
    ":?d",
    ":-",
];
const SLIPS: [&str; 5] = ["${WORD-d}", "${a.b}", "${}", "${WORD/l}", "${WORD#}"];

fn text(dice: &mut Dice) -> String {
    let mut part = || match dice.0.u32(..40) {
        0 => dice.one(&SLIPS).into(),
        1..8 => dice.one(&["$$", "$${WORD}", "$WORD", "$(WORD)", "$$$${WORD}", "${#WORD}", "${UNSET:=d}"]).into(),
        _ => format!("${{{}{}}}", dice.one(&VALUES).0, dice.one(&OPERATIONS)),
    };
    format!("x{}-{}x", part(), part())
}

fn sample(dice: &mut Dice) -> (Repository, Value) {
    let mut map = |name: &str| {
        let annotations = if dice.one_in(6) {
            json!({"kustomize.toolkit.fluxcd.io/substitute": "disabled"})
        } else {
            json!({"a": "b"})
        };
        let data = json!({"a": text(dice), "b": text(dice)});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": annotations}, "data": data}).to_string()
    };
    let repository = Repository::new(&[
        ("apps/web.yaml", WEB),
        ("apps/one.yml", &map("one")),
        ("apps/inner/two.yaml", &map("two")),
        ("apps/inner/three.yaml", &map("three")),
        ("apps/other.json", &map("other")),
        (
            "part/kustomization.yaml",
            "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {part: '${WORD}'}}",
        ),
    ]);
    let files = [
        ("apps/inner/kustomization.yaml", "{resources: [two.yaml], namePrefix: in-}"),
        (
            "apps/kustomization.yaml",
            "{resources: [web.yaml, one.yml], namespace: own, nameSuffix: -own, images: [{name: web, newName: own, newTag: '1'}]}",
        ),
    ];
    files.into_iter().for_each(|file| repository.write(&[file][..usize::from(dice.one_in(2))]));
    repository.write(&[("apps/notes.yaml", "no: manifest")][..usize::from(dice.one_in(10))]);
    let patch = json!({"target": {"kind": "Deployment"}, "patch": "[{op: add, path: /spec/replicas, value: 3}]"});
    let settings = [
        ("targetNamespace", json!("shop")),
        ("namePrefix", json!("a-")),
        ("nameSuffix", json!("-z")),
        ("components", json!(["../part"])),
        ("patches", json!([patch])),
        ("images", json!([{"name": "web", "newName": "mirror/web", "newTag": "2"}])),
        ("commonMetadata", json!({"labels": {"team": "shop"}, "annotations": {"note": "kept"}})),
    ];
    let mut spec = json!({"interval": "1h", "prune": true, "path": "./apps", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    dice.some(&settings, 5).into_iter().for_each(|(key, value)| spec[key] = value);
    if !dice.one_in(8) {
        spec["postBuild"] = json!({"substitute": Value::from_iter(VALUES)});
    }
    let metadata = json!({"name": "apps", "namespace": "flux-system"});
    let object = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec});
    repository.write(&[("cluster.yaml", &clearance_manifest::to_yaml(&object)), (".git/HEAD", "")]);
    (repository, object)
}

/// In order, and without the labels by which Flux knows its own objects.
fn comparable(manifests: &str) -> Vec<Value> {
    let plain = objects_in(manifests).into_iter().map(|mut object| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata
            .get_mut("labels")
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|all| all.retain(|key, _| !key.contains("fluxcd.io")));
        metadata.retain(|_, value| *value != json!({}));
        object
    });
    plain.sorted_by_key(|object| object["metadata"]["name"].to_string()).collect()
}

fn ours(file: &Path) -> Option<Vec<Value>> {
    let options = Options { bounds: bounds_around([file]), ..Options::default() };
    let [_, found] = OpenedInputs::open(Vec::new(), vec![Input::from(file)], &options.exclusions, &options.bounds);
    let deployment =
        Renderer::new(RenderContext::new(options, || RenderTarget::stock(KubeVersion::NEWEST, false))).render(&found);
    let unit = Some(&deployment.units[0]).filter(|unit| unit.failure().is_none())?;
    Some(comparable(&unit.documents().iter().map(|one| &one.text).join("\n---\n")))
}

#[test]
fn builds_and_substitutions_are_those_of_flux() {
    let (flux, kustomize, mut built) =
        (conda_program("flux", "2.8.8", "flux"), conda_program("kustomize", "5.8.1", "kustomize"), Vec::new());
    // The renderer runs in this process, whose own PATH no test may change.
    let (folder, path) = (kustomize.parent().unwrap().display().to_string(), env::var("PATH").unwrap());
    if !path.starts_with(&folder) {
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("builds_and_substitutions_are_those_of_flux").env("PATH", format!("{folder}:{path}"));
        return assert_says(&Run::from(again.output().unwrap()).expect_success(), &["1 passed"]);
    }
    for seed in seeds(0..60) {
        let (repository, object) = sample(&mut Dice::new(seed));
        let ours = ours(&repository.0.path().join("shop/cluster.yaml"));
        let real = repository.shell(&format!(
            "{} build kustomization apps --path apps --kustomization-file cluster.yaml --dry-run",
            flux.display()
        ));
        built.push(real.status == 0);
        assert_eq!(
            ours,
            (real.status == 0).then(|| comparable(&real.stdout)),
            "{object}\n{}\n{}",
            real.stderr,
            repository.shell("cat apps/*.yml apps/inner/t*").stdout
        );
    }
    assert!(built.len() == 1 || (built.contains(&true) && built.contains(&false)));
}
