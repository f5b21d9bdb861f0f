//! Any bytes as the body of a request to the webhook, through its reader and its verdict.
#![no_main]

use std::sync::LazyLock;

use clearance::{
    Loaded,
    engine::{cluster::Settings, rules},
    live::webhook::{DEFAULT_RULES, Policy, review_bytes},
};

static WEBHOOK: LazyLock<(Policy, Loaded)> = LazyLock::new(|| {
    let facts = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/shared-volume/storage.yaml");
    let rules = DEFAULT_RULES.into_iter().filter_map(rules::named).map(|rule| (rule, None)).collect();
    let policy = Policy { options: <_>::default(), settings: Settings::default(), rules, accepted: <_>::default() };
    (policy, Loaded::read(Settings::default(), vec![facts.into()], Vec::new()))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(answer) = review_bytes(&WEBHOOK.0, &WEBHOOK.1.cluster, bytes) {
        serde_json::from_slice::<serde_json::Value>(&answer).expect("an answer is JSON");
    }
});
