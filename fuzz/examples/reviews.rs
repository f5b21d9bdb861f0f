//! Any bytes as a stream of reviews, through authorization and admission. The first byte says where a read ends.
#![no_main]

use std::{io::Read, sync::LazyLock};

use clearance_access::authorization::authorize;
use clearance_admission::review;
use clearance_cluster::{Cluster, Settings};
use clearance_manifest::{Reader, Stream};
use clearance_model::{
    review::{AccessSpec, AdmissionRequest},
    user::User,
};
use serde::Deserialize;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let facts = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/kubeadm/pods.yaml");
    Cluster::new(Settings::default(), Reader::new("default").read(vec![facts.into()], vec![]).objects)
});

#[derive(Default, Deserialize)]
#[serde(default)]
struct Review {
    spec: AccessSpec,
    request: Option<AdmissionRequest>,
}

fn answer(Review { spec, request }: Review) {
    let user = User { name: spec.user.clone(), groups: spec.groups.clone() };
    spec.request().map(|request| authorize(CLUSTER.view(), &user, &request).reason());
    let chain = clearance_policy::chain(&CLUSTER);
    request.map(|write| review::admit(&chain, CLUSTER.view(), &write).map_err(|refusal| refusal.status(&write)));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (first, second) = bytes.split_at(bytes.first().map_or(0, |byte| bytes.len().min(usize::from(*byte))));
    let mut stream = Stream::new(first.chain(second));
    while let Some(batch) = stream.next_batch().expect("memory can be read") {
        batch.into_iter().filter_map(|item| serde_json::from_str(&item.json.ok()?).ok()).for_each(answer);
    }
});
