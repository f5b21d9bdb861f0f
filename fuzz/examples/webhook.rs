//! Any bytes as the body of a request to the webhook, through its reader and its verdict.
#![no_main]

use std::sync::LazyLock;

use clearance_cluster::Settings;
use clearance_live::webhook::{Enforcement, review_bytes};
use clearance_rules as rules;
use clearance_rules::finding::Property;
use clearance_run::Loaded;

static WEBHOOK: LazyLock<(Enforcement, Loaded)> = LazyLock::new(|| {
    let facts = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/shared-volume/storage.yaml");
    let rules = rules::all().filter(|rule| rule.has(Property::InWebhook)).map(|rule| (rule, None)).collect();
    let policy =
        Enforcement { options: <_>::default(), settings: Settings::default(), rules, accepted: <_>::default() };
    (policy, Loaded::of_files(Settings::default(), vec![facts.into()], Vec::new()))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(answer) = review_bytes(&WEBHOOK.0, &WEBHOOK.1.cluster, bytes) {
        serde_json::from_slice::<serde_json::Value>(&answer).expect("an answer is JSON");
    }
});
