//! RuntimeClass.

use clearance_model::names;
use foldhash::HashSet;

use super::KindRules;
use crate::{common, field::Field, pod::scheduling};

pub(super) const RULES: KindRules = KindRules {
    takes_any_finalizer: true,
    validate,
    update: |class| class.immutable(&["handler"]),
    ..KindRules::USUAL
};

fn validate(class: &Field<'_, '_>) {
    class.at("handler").required().is(names::dns_label);
    common::overhead(class, "overhead.podFixed");
    common::labels(class, "scheduling.nodeSelector");
    let mut seen = HashSet::default();
    for toleration in class.items("scheduling.tolerations") {
        scheduling::toleration(&toleration);
        toleration.unique(&mut seen, ["key", "operator", "value", "effect"].map(|key| toleration.at(key).text()));
    }
}
