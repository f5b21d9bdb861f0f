//! The controller is killed, and the API server restarted, while grants come and go.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use clearance_testkit::{Client, ControlPlane, seed, test, wait_until};
use serde_json::{Value, json};

use crate::{controller, support::*, webhook};

const GRANTS: usize = 200;

/// Several grants share each binding, and some share a subject.
fn grant(index: usize) -> Value {
    let spec =
        json!({"serviceAccount": format!("account-{}", index % 7), "scc": (["anyuid", "nonroot"][index / 20 % 2])});
    controller::grant(&format!("team-{}", index % 20), &format!("grant-{index}"), spec)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn key(object: &Value) -> (String, String) {
    (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

/// Whether there is exactly what the `live` grants call for.
fn is_exact(admin: &Client, live: &BTreeSet<usize>) -> bool {
    let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for grant in live.iter().copied().map(grant) {
        let binding = (key(&grant).0, format!("clearance:scc:{}", text(&grant["spec"]["scc"])));
        wanted.entry(binding).or_default().insert(text(&grant["spec"]["serviceAccount"]));
    }
    let list = |path: &str| items(&admin.get(path).expect_success()["items"]).to_vec();
    let managed = |resource: &str| list(&format!("{RBAC}/{resource}?labelSelector=clearance.dev/managed-by"));
    let subjects = |binding: &Value| items(&binding["subjects"]).iter().map(|subject| text(&subject["name"])).collect();
    let grants = list("/apis/clearance.dev/v1alpha1/sccgrants");
    let is_settled = |one: &Value| {
        one["status"]["conditions"][0]["status"] == "True" && one["metadata"]["deletionTimestamp"].is_null()
    };
    grants.iter().map(key).collect::<BTreeSet<_>>() == live.iter().map(|index| key(&grant(*index))).collect()
        && grants.iter().all(is_settled)
        && managed("roles").iter().map(key).collect::<BTreeSet<_>>().iter().eq(wanted.keys())
        && managed("rolebindings").iter().map(|one| (key(one), subjects(one))).collect::<BTreeMap<_, _>>() == wanted
}

#[test]
fn the_end_state_is_exact_after_kills_and_a_restart() {
    let mut cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    create_storage(&admin);
    install(&cluster, controller::VALUES);
    (0..20).for_each(|team| admin.create_namespace(&format!("team-{team}"), &json!({})));
    let _webhook = webhook::start(&cluster, &json!({"version": 1}), "--mode enforce");
    let mut running = controller::start(&cluster);
    let seed = seed(fastrand::u64(..));
    let mut dice = fastrand::Rng::with_seed(seed);

    let mut live: BTreeSet<_> = (0..GRANTS).collect();
    live.iter().for_each(|index| drop(admin.create(&grant(*index)).expect_success()));
    for round in 0..8 {
        running.await_log("leading");
        for _ in 0..dice.usize(20..80) {
            let index = dice.usize(..GRANTS);
            if live.remove(&index) {
                admin.delete(&admin.path(&grant(index))).expect_success();
            } else if admin.create(&grant(index)).is_success() {
                // It fails while the last one of that name waits for its finalizer.
                live.insert(index);
            }
        }
        // A whole team leaves, so that the last grant of a binding goes too.
        for index in live.extract_if(.., |index| index % 20 == round) {
            admin.delete(&admin.path(&grant(index))).expect_success();
        }
        std::thread::sleep(Duration::from_millis(dice.u64(..150)));
        if round == 3 || round == 7 {
            cluster.restart();
        } else {
            drop(running);
            running = controller::start(&cluster);
        }
    }
    wait_until("the end state is exact", || is_exact(&admin, &live));

    // The webhook's watches have come back: only they can tell of a new label on a namespace that it knows.
    admin.create(&claim("team-0", "data")).expect_success();
    let attempt = || admin.dry_run().create(&pod("team-0", "reports", &webhook::rewriting()));
    wait_until("the webhook refuses the pod", || attempt().message().contains("[fsgroup-shared-volume]"));
    admin
        .patch("/api/v1/namespaces/team-0", &json!({"metadata": {"labels": {"clearance.dev/mode": "audit"}}}))
        .expect_success();
    wait_until("the webhook follows the label", || attempt().is_success());
}
