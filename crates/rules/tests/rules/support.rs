//! A cluster from text and flags, and findings as text.

use std::{fmt::Write, fs};

use clearance_cluster::{Cluster, Platform, Settings};
use clearance_manifest::{Input, Reader, Sources, deployed::OpenedInputs};
use clearance_model::{
    image::{ImageFacts, Images},
    user::User,
    version::KubeVersion,
};
use clearance_rules::finding::{Finding, Label};
use clearance_sources::{RenderContext, RenderTarget, Renderer};
use serde_json::{Value, json};

/// Some time in 2026, so that no certificate expires under a test.
const NOW: i64 = 1_780_000_000;

/// The settings that these flags of `check` stand for.
fn settings(flags: &[&str]) -> Settings {
    let (mut settings, mut flags) = (Settings { now: Some(NOW), ..Settings::default() }, flags.iter().copied());
    while let Some(flag) = flags.next() {
        let mut value = || flags.next().unwrap();
        match flag {
            "--images" => settings.images = Some(images(value()).into()),
            "--runtime" => settings.runtime = Some(serde_json::from_value(json!(value())).unwrap()),
            "--selinux" => settings.selinux = true,
            "--kube-version" => settings.kube_version = Some(value().parse().unwrap()),
            "--level" => settings.level = Some(value().parse().unwrap()),
            "--as" => settings.user = Some(User::impersonated(value(), &[])),
            "--as-group" => settings.user.as_mut().unwrap().groups.insert(0, value().into()),
            "--openshift-version" => settings.platform = Platform::OpenShift(value().parse().unwrap()),
            "--platform" if value() == "openshift" => settings.platform = Platform::OpenShift("4.22".parse().unwrap()),
            other => panic!("no test knows the flag {other}"),
        }
    }
    settings
}

/// `base`, with `patch` merged into it.
pub fn with(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

/// A pod `web` in namespace `shop`, with these fields in its `spec`.
pub fn pod(fields: Value) -> Value {
    let spec = with(json!({"containers": [{"name": "web", "image": "web"}]}), fields);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

pub fn load(flags: &[&str], text: &str) -> (Cluster, Sources) {
    let input = Input::Bytes { name: "input".into(), bytes: text.into() };
    let [facts, subjects] = OpenedInputs::open(vec![], vec![input], &Default::default(), &Default::default());
    let renderer =
        Renderer::new(RenderContext::new(Default::default(), || RenderTarget::stock(KubeVersion::NEWEST, false)));
    let reading =
        Reader::new("default").read_found([facts, renderer.render(&subjects).onto(subjects, 0, &Default::default())]);
    assert!(reading.errors.is_empty(), "{:?}", reading.errors);
    let settings = Settings { first_reported: reading.first_reported, ..settings(flags) };
    let mut cluster = Cluster::new(settings, reading.objects);
    clearance_operators::add_workloads(&mut cluster);
    (cluster, reading.sources)
}

/// `path` names a file of facts, from the project's root.
fn images(path: &str) -> Images {
    let text = fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let facts: ImageFacts = serde_json::from_str(&text).unwrap();
    Images(facts.images.into_iter().map(|(name, builds)| (name, Ok(builds))).collect())
}

/// All that each finding says.
pub fn describe(findings: &[Finding], sources: &Sources) -> String {
    let at = |Label { place, text }: &Label| {
        let location = sources.locate(&[place]).remove(0);
        format!("{}:{} {} {text}", location.line, location.column, place.route)
    };
    let mut text = String::new();
    for finding in findings {
        let mut line = |line: String| writeln!(text, "{}", line.trim_end()).unwrap();
        line(format!("{} on {}: {}", finding.severity, finding.object, finding.message));
        line(format!("  at {}", at(&finding.label)));
        finding.related.iter().for_each(|label| line(format!("  and {}", at(label))));
        finding.notes.iter().for_each(|note| line(format!("  note: {note}")));
        line(format!("  help: {}", finding.help));
        let edits = finding.fix.iter().flat_map(|fix| &fix.edits);
        edits.for_each(|edit| line(format!("  fix: {} {:?}", edit.place.route, edit.change)));
        finding.fix.iter().flat_map(|fix| fix.risk).for_each(|risk| line(format!("  risk: {risk}")));
    }
    text
}
