//! The parsers' fast paths against the full parsers, and the emitter against both. A zero byte separates texts.
#![no_main]

use clearance_manifest::{Tree, to_yaml};
use serde::Deserialize;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let value = |text: &str| Tree::parse(text).ok()?.roots().next().and_then(|root| Value::deserialize(root).ok());
    Tree::assert_replicas_agree(input.split('\0'));
    for text in input.split('\0') {
        Tree::assert_block_agrees(text);
        if let Some(read) = value(text) {
            assert_eq!(value(&to_yaml(&read)), Some(read));
        }
    }
});
