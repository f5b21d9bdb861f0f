//! Which units a change can reach.
//!
//! A unit whose files are the same at both commits renders to the same at both. It still matters if a fact that its
//! workloads read has changed, or if it may hold a fact that a changed object reads.

use clearance_manifest::{deployed::OpenedInputs, objects_in};
use clearance_model::{
    fact_kinds::FACT_KINDS,
    json::{given_namespace, name, text},
    overlay_scope::OverlayScope,
};
use foldhash::HashSet;
use itertools::Itertools;
use serde_json::Value;

use crate::{Deployment, Unit, alternatives, deployer::Deployer};

/// What a changed object may say, and the words of the units that may then hold a fact for it.
const NEEDS: [(&str, &[&str]); 4] = [
    (
        "",
        &[
            "kind: Namespace",
            "\"Namespace\"",
            "Admission",
            "LimitRange",
            "ResourceQuota",
            "kyverno.io/v",
            "gatekeeper.sh/v",
        ],
    ),
    (
        "containers",
        &[
            "SecurityContextConstraints",
            "securitycontextconstraints",
            "system:openshift:scc",
            "odSecurityPolic",
            "podsecuritypolicies",
        ],
    ),
    ("laim", &["StorageClass", "CSIDriver", "PersistentVolume", "claimName"]),
    (
        "\"key\"",
        &["kind: ConfigMap", "kind: Secret", "Generator", "SealedSecret", "ExternalSecret", "kind: Certificate"],
    ),
];

/// The words that are looked for in a unit's files.
pub fn words() -> Vec<&'static str> {
    NEEDS.iter().flat_map(|(_, words)| *words).copied().chain(Deployer::SIGNS).collect()
}

/// An object that is at one commit and not at the other.
struct Changed {
    object: Value,
    text: String,
    /// That of its unit, if it is at the later commit.
    scope: OverlayScope,
    namespace: Option<String>,
}

impl Changed {
    fn reaches(&self, unit: &Unit, scope: &OverlayScope) -> bool {
        let kind = text(&self.object["kind"]);
        let own = if kind == "Namespace" { Some(name(&self.object)) } else { self.namespace.as_deref() };
        let is_near = own.zip(unit.order.namespace.as_deref()).is_none_or(|(own, other)| own == other);
        let is_read = match FACT_KINDS.iter().find(|fact| fact.name == kind) {
            // Charts bring accounts and roles for their own pods, and a binding may name those of any other.
            Some(fact) => is_near || kind == "RoleBinding" || !(fact.namespaced || kind == "Namespace"),
            // A pod may name one of these, or the Secret that is made from it.
            None if ["ConfigMap", "Certificate"].contains(&kind) || kind.ends_with("Secret") => is_near,
            None => NEEDS[0].1.iter().any(|word| self.text.contains(word)),
        };
        let needs = NEEDS.iter().filter(|(sign, _)| self.text.contains(sign)).flat_map(|(_, words)| *words);
        self.scope.can_see(scope) && (is_read || needs.into_iter().any(|word| unit.mentions.contains(word)))
    }
}

/// Whether the pods of `unit` depend on `changed`, whatever they are.
fn governs(changed: &Changed, unit: &Unit, scope: &OverlayScope) -> bool {
    let (kind, api_version) = (text(&changed.object["kind"]), text(&changed.object["apiVersion"]));
    let is_own = |namespace: Option<&str>| namespace.is_some() && namespace == unit.order.namespace.as_deref();
    let applies = match kind {
        "Namespace" => is_own(Some(name(&changed.object))),
        "LimitRange" | "ResourceQuota" => is_own(changed.namespace.as_deref()),
        "SecurityContextConstraints" | "PodSecurityPolicy" => true,
        _ => {
            kind.contains("AdmissionPolicy")
                || ["kyverno.io/", "gatekeeper.sh/"].iter().any(|group| api_version.contains(group))
        }
    };
    applies && changed.scope.can_see(scope)
}

/// `walk` renders both sides, the later first, less the units whose digests it is told to spare.
pub fn render(
    found: [&OpenedInputs; 2],
    have_facts_changed: bool,
    walk: impl Fn(&(dyn Fn(u64) -> bool + Sync)) -> [Deployment; 2],
) -> [Deployment; 2] {
    if have_facts_changed {
        let mut sides = walk(&|_| false);
        sides[0].units.iter_mut().for_each(|unit| unit.has_new_facts = true);
        return sides;
    }
    let [now, then] = walk(&|_| true).map(|side| side.units.iter().map(|unit| unit.digest).collect::<HashSet<_>>());
    let mut spared = &now & &then;
    let sides = walk(&|digest| spared.contains(&digest));
    let overlay_scopes = alternatives::overlay_scopes(&sides[0].units, 0);
    let changed = changed(found, &sides, &overlay_scopes, &spared);
    let mut governed = HashSet::default();
    for (unit, scope) in sides[0].units.iter().zip(&overlay_scopes) {
        governed.extend(changed.iter().any(|one| governs(one, unit, scope)).then_some(unit.digest));
        if changed.iter().any(|one| one.reaches(unit, scope)) {
            spared.remove(&unit.digest);
        }
    }
    let mut sides = walk(&|digest| spared.contains(&digest));
    sides[0].units.iter_mut().for_each(|unit| unit.has_new_facts = governed.contains(&unit.digest));
    sides
}

fn changed(
    found: [&OpenedInputs; 2],
    sides: &[Deployment; 2],
    overlay_scopes: &[OverlayScope],
    same: &HashSet<u64>,
) -> Vec<Changed> {
    let texts = found.map(|found| found.files.iter().map(|file| file.whole_text()).collect::<HashSet<_>>());
    let [now, then] = [0, 1].map(|side| {
        let mut all = Vec::new();
        let mut take = |manifests: &str, overlay: &OverlayScope, scope: Option<&str>| {
            all.extend(objects_in(manifests).into_iter().map(|object| {
                let namespace = given_namespace(&object).or(scope).map(String::from);
                Changed { text: format!("{namespace:?}{object}"), scope: overlay.clone(), namespace, object }
            }));
        };
        texts[side].difference(&texts[1 - side]).for_each(|text| take(text, &OverlayScope::default(), None));
        for unit in sides[side].units.iter().filter(|unit| !same.contains(&unit.digest)) {
            let at = unit.path().and_then(|path| path.file_name());
            let mut later = sides[0].units.iter().positions(|other| match side {
                0 => std::ptr::eq(other, unit),
                _ => !same.contains(&other.digest) && other.path().and_then(|path| path.file_name()) == at,
            });
            let scope = later
                .next()
                .filter(|_| later.next().is_none())
                .map(|at| overlay_scopes[at].clone())
                .unwrap_or_default();
            unit.documents().iter().for_each(|one| take(&one.text, &scope, unit.order.namespace.as_deref()));
        }
        all
    });
    let [new, old] = [&now, &then].map(|side| side.iter().map(|one| one.text.clone()).counts());
    now.into_iter().chain(then).filter(|one| new.get(&one.text) != old.get(&one.text)).collect()
}
