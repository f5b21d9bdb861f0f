//! Any edits to any document. The editor checks its own result, so it must only not panic. The last bytes choose.
#![no_main]

use clearance_manifest::{Input, Node, Reader, Tree};
use clearance_model::{
    edit::{Change, Edit},
    route::{Origin, Place, Route, Step},
};
use serde_json::json;

fn edit(root: Node<'_>, origin: Origin, [action, steps @ ..]: [u8; 5]) -> Edit {
    let (mut node, mut route) = (root, Route::default());
    for choice in steps.into_iter().map(usize::from).take_while(|choice| *choice < 200) {
        let keys = node.entries().map(|(key, value)| (Step::from(key.as_str().unwrap_or_default()), value));
        let children: Vec<_> = keys.chain(node.items().enumerate().map(|(at, item)| (at.into(), item))).collect();
        let Some((step, child)) = children.get(choice % children.len().max(1)) else { break };
        (route, node) = (route.to(step.clone()), *child);
    }
    let values = [json!(true), json!("a: #b"), json!({"c": {"d": [1]}}), json!(["e", {"f": null}])];
    let value = values[usize::from(action / 4 % 4)].clone();
    let (route, change) = match action % 4 {
        0 => (route, Change::Remove),
        1 => (route, Change::Append(value)),
        2 => (route, Change::Set(value)),
        _ => (route.to("new"), Change::Set(value)),
    };
    Edit { place: Place { origin, route }, change }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((text, choices)) = bytes.split_last_chunk::<10>() else { return };
    let Some(tree) = str::from_utf8(text).ok().and_then(|text| Tree::parse(text).ok()) else { return };
    let Some(root) = tree.roots().next() else { return };
    let reading = Reader::new("shop").read(vec![], vec![Input::Bytes { name: "input".into(), bytes: text.into() }]);
    let origin = Origin { source: reading.first_reported, length: text.len() as u32, ..Origin::default() };
    let edits: Vec<_> = choices.as_chunks().0.iter().map(|choice| edit(root, origin, *choice)).collect();
    let source = reading.sources.get(origin.source).expect("there is one source");
    let _ = source.edited(&edits.iter().collect::<Vec<_>>());
});
