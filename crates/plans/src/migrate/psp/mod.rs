//! From PodSecurityPolicy to Pod Security, with ValidatingAdmissionPolicies for what that cannot express.

mod admission_policies;
mod cel;
mod cleanup;
mod copies;
mod evaluation;
mod holders;
mod levels;
mod profiles;
mod reliance;
mod translation;

use clearance_cluster::{Cluster, control_plane::ServerSource};
use clearance_model::{route::SourceId, version::KubeVersion};
use clearance_rules::{control_plane::psp_plugin, survey::Survey};
use evaluation::ADMISSION_POLICIES;
use itertools::Itertools;
pub use levels::NamespaceLevel;
pub use reliance::PolicyUse;
use serde::Serialize;

use super::{
    Breakage, Locate, Plan, PlanAction, PlanStep,
    control_plane::findings,
    proof::{BeforeAndAfter, Planner, each_workload, is_running, newly_refused, no_longer_admitted},
    rehearsal::{Rehearsal, scope_notes},
};

const PLUGIN: &str = "PodSecurityPolicy";
/// The first release that has Pod Security on by default.
const POD_SECURITY: KubeVersion = KubeVersion(23);
/// The last release with PodSecurityPolicy.
const LAST: KubeVersion = KubeVersion(24);

/// What `migrate psp` finds.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Psp {
    pub workloads: Vec<PolicyUse>,
    pub namespaces: Vec<NamespaceLevel>,
}

/// Plans the way off PodSecurityPolicy. A release from 1.25 on that the caller names is the one to upgrade to.
pub fn plan(cluster: &Cluster, locate: Locate<'_>) -> (Psp, Plan) {
    if cluster.facts.psps.is_empty() {
        let notes = vec!["the input holds no PodSecurityPolicy".into()];
        return (Psp::default(), Plan { steps: Vec::new(), notes });
    }
    let mut planner = Planner::new(rehearsal(cluster), notes(cluster));
    let is_on = cluster.kube_version > LAST || cluster.control_plane.plugin(PLUGIN) != Some(false);
    if planner.cluster.kube_version < POD_SECURITY {
        upgrade(&mut planner, "upgrade-for-pod-security", POD_SECURITY);
    }

    let reliance::Reliance { usages, step, patches, doubts } = reliance::of(&planner.cluster, cluster);
    reliance::rehearse(&mut planner.rehearsal.objects.workloads, &patches);
    planner.take(step, each_workload(is_disturbed));
    let last_step = admission_policies::step(&planner.rehearsal, is_on);
    if is_on {
        planner.take(copies::step(&planner.cluster), each_workload(is_disturbed));
    }

    let (namespaces, steps) = levels::steps(&planner.rehearsal, cluster.settings.level);
    steps.into_iter().for_each(|step| planner.take(step, each_workload(is_disturbed)));
    let configure = levels::configure(&mut planner.rehearsal, &planner.cluster, cluster);
    planner.take(configure, each_workload(is_disturbed));

    let cleanup = cleanup::step(&planner.cluster);
    if is_on {
        let step = PlanStep { breaks: doubts, ..disable(&planner.cluster, locate) };
        // To the gates, a cluster without policies is one without the plugin.
        planner.rehearsal.objects.psps.clear();
        planner.take(step, each_workload(is_disturbed));
    }
    planner.take(cleanup, each_workload(is_disturbed));

    let goal = cluster.settings.kube_version.unwrap_or(LAST).max(KubeVersion(LAST.0 + 1));
    upgrade(&mut planner, "upgrade", goal);
    if goal < ADMISSION_POLICIES && !last_step.actions.is_empty() {
        let gap = format!("from the step that disables the plugin until Kubernetes {ADMISSION_POLICIES}");
        planner.plan.notes.push(format!("{gap}, only Pod Security is enforced"));
        upgrade(&mut planner, "upgrade-for-policies", ADMISSION_POLICIES);
    }
    // Its proof was made while the policies that it translates were there to ask.
    planner.take(last_step, |_, _| Vec::new());
    (Psp { workloads: usages, namespaces }, planner.plan)
}

/// The cluster on a release that has the plugin, and without the copies that an earlier run of this plan made.
fn rehearsal(cluster: &Cluster) -> Rehearsal {
    let mut rehearsal = Rehearsal::of_templates(cluster);
    rehearsal.run(cluster.kube_version.min(LAST));
    // The plugin is turned off for everyone at once.
    rehearsal.settings.first_reported = SourceId(1);
    // A static pod's manifest goes to a kubelet and through no admission, so it counts as running already.
    let static_pods = cluster.control_plane.servers.iter().filter(|server| server.installer == ServerSource::StaticPod);
    let static_pods = static_pods.map(|server| server.origin).collect_vec();
    for pod in rehearsal.objects.workloads.iter_mut().filter(|workload| static_pods.contains(&workload.origin)) {
        pod.meta.uid = "static".into();
    }
    let owners = reliance::Owners::of(cluster);
    rehearsal.objects.workloads.retain(|workload| workload.is_pod() || owners.template_of(workload).is_none());
    if cluster.control_plane.plugin(PLUGIN) != Some(false) {
        rehearsal.objects.psps.retain(|policy| !copies::is_copy(policy));
    }
    if cluster.kube_version > LAST {
        rehearsal.plugins.push(PLUGIN);
    }
    rehearsal
}

fn notes(cluster: &Cluster) -> Vec<String> {
    let has_bare_pods = cluster
        .workloads
        .iter()
        .any(|workload| workload.is_pod() && workload.built().is_none() && !is_running(workload));
    let assumed = [
        (cluster.kube_version > LAST, "the cluster is taken to run Kubernetes 1.24, with the plugin on"),
        (
            has_bare_pods && cluster.settings.user.is_none(),
            "a bare pod is created by a user with no grants of their own; name one with `--as`",
        ),
        (true, "keep the files of `--out`: once the policies are deleted, the last step cannot be planned again"),
    ];
    let made = assumed.into_iter().filter(|(is_made, _)| *is_made).map(|(_, note)| note.to_owned());
    scope_notes(cluster).into_iter().chain(made).collect()
}

fn upgrade(planner: &mut Planner, name: &'static str, version: KubeVersion) {
    planner.rehearsal.run(version);
    let action =
        PlanAction::manual(None, format!("upgrade the control plane to {version}, one minor release at a time"));
    planner.take(
        PlanStep::new(name, format!("Upgrade to Kubernetes {version}"), vec![action]),
        each_workload(is_disturbed),
    );
}

fn disable(cluster: &Cluster, locate: Locate<'_>) -> PlanStep {
    let step = PlanStep::new("disable-plugin", "Disable the PodSecurityPolicy plugin on every API server", Vec::new());
    let mut step = step.curing(findings(&Survey::new(cluster, None), &[&psp_plugin::RULE]), locate, |finding| {
        let cure = match finding.object.kind {
            "Shoot" => {
                "list `{name: PodSecurityPolicy, disabled: true}` in `admissionPlugins`, and let Gardener reconcile"
            }
            _ => "take the plugin out of the flag that enables it",
        };
        cure.into()
    });
    let restart = "restart each API server without `PodSecurityPolicy` in `--enable-admission-plugins`; \
                   while one still has it, deleting the policies stops every new pod";
    step.actions.push(PlanAction::manual(None, restart));
    step
}

/// A workload that a step gets refused, or leaves with another security context.
fn is_disturbed(outcome: &BeforeAndAfter<'_>) -> Option<Breakage> {
    let BeforeAndAfter { workload, before, after, .. } = outcome;
    if reliance::is_settled(workload) {
        return newly_refused(outcome).filter(|_| is_running(workload));
    }
    no_longer_admitted(outcome).or_else(|| {
        let both_run = before.trace.passes_security() == Some(true) && after.trace.passes_security() == Some(true);
        let changes = reliance::differences(&before.pod, &after.pod).iter().join(", ");
        let reason = format!("its security context would change: {changes}");
        (both_run && !changes.is_empty()).then(|| Breakage::certain(workload.full_name(), reason))
    })
}
