//! Any bytes through the splitters, the parsers, every gate and rule, the locator and the editor.
#![no_main]

use clearance_cluster::{Cluster, Platform, Settings};
use clearance_manifest::{Input, Reader, objects_in, secret_lines, to_yaml};
use clearance_model::version::OpenShiftVersion;
use clearance_rules as rules;
use clearance_rules::survey::Survey;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reading = Reader::new("shop").read(vec![], vec![Input::Bytes { name: "input".into(), bytes: bytes.into() }]);
    let platform =
        if bytes.len() % 2 == 0 { Platform::Kubernetes } else { Platform::OpenShift(OpenShiftVersion::NEWEST) };
    let cluster =
        Cluster::new(Settings { platform, level: "restricted".parse().ok(), ..Settings::default() }, reading.objects);
    let findings = rules::run(&Survey::new(&cluster, None), &rules::all().collect::<Vec<_>>(), rules::Edits::Kept);

    let places: Vec<_> = findings.iter().map(|finding| &finding.label.place).collect();
    for excerpt in reading.sources.locate(&places).into_iter().filter_map(|location| location.excerpt) {
        assert!(excerpt.text.get(excerpt.span.clone()).is_some());
    }
    let edits: Vec<_> = findings.iter().filter_map(|finding| finding.fix.as_ref()).flat_map(|fix| &fix.edits).collect();
    let source = reading.sources.get(reading.first_reported).expect("there is one source");
    if let Ok(edited) = source.edited(&edits) {
        secret_lines(&edited);
        let objects = objects_in(&edited);
        let before = objects_in(&source.text().expect("it was edited as text"));
        assert!(objects.len() == before.len() || !reading.errors.is_empty());
        objects.iter().for_each(|object| drop(to_yaml(object)));
    }
});
