//! The least rule or edit for pasted error messages.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use anyhow::ensure;
use clearance_access::escalation;
use clearance_cluster::{Platform, Settings};
use clearance_manifest::Input;
use clearance_model::{rbac::Role, user::User, version::OpenShiftVersion, wording::shell_word};
use clearance_plans::fix::{
    Options, from_error,
    from_error::{Diagnosis, ErrorRemedy, MissingPermissions, RefusedPod, WorkloadFailure},
};
use clearance_rules::{finding::Property, survey::Judged};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Fixed, files::documents};
use crate::{Loaded, config::Severities, output::escape::inert};

/// What to do about one refusal.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub problem: String,
    /// Edits to the workload, and assumptions.
    pub steps: Vec<String>,
    /// Objects to apply.
    pub objects: Vec<Value>,
}

impl Advice {
    /// The advice as YAML that `kubectl apply` takes: the words are comments.
    pub fn to_yaml(&self) -> String {
        let steps = self.steps.iter().map(|step| format!("#   {}\n", inert(step)));
        format!("# {}\n{}{}", inert(&self.problem), steps.collect::<String>(), documents(&self.objects, "\n"))
    }

    /// Adds another cause of the same workload's failure.
    fn join(&mut self, other: Self) {
        self.steps.push(format!("also, {}", other.problem));
        self.steps.extend(other.steps.iter().map(|step| format!("  {step}")));
        self.objects.extend(other.objects);
    }
}

/// The advice for each refusal in `log`. `account` is the service account of a refused pod, which no message names.
pub fn for_log(log: &str, settings: &Settings, account: &str, options: Options) -> anyhow::Result<Vec<Advice>> {
    let log = from_error::unescape(log);
    let permissions =
        from_error::missing_permissions(&log, settings.namespace.as_deref()).into_iter().map(for_permissions);
    let (mut all, mut positions, mut plans) =
        (permissions.collect::<Result<Vec<_>, _>>()?, HashMap::new(), HashMap::new());
    for WorkloadFailure { workload, diagnosis } in from_error::failures(&log) {
        let advice = match diagnosis {
            Diagnosis::Pod(pod) => {
                let plan = plans.entry((pod.standard, pod.manifest.to_string()));
                plan.or_insert_with(|| for_pod(pod, settings, account, options)).clone()
            }
            Diagnosis::Known(ErrorRemedy { problem, steps, objects, .. }) => Advice { problem, steps, objects },
            Diagnosis::Unexplained(words) => {
                Advice { problem: "no gate explains this failure".into(), steps: vec![words], objects: Vec::new() }
            }
        };
        match workload.map(|name| positions.entry(name)) {
            Some(Entry::Occupied(known)) => Advice::join(&mut all[*known.get()], advice),
            Some(Entry::Vacant(new)) => {
                all.push(Advice { problem: format!("{}: {}", new.key(), advice.problem), ..advice });
                new.insert(all.len() - 1);
            }
            None => all.push(advice),
        }
    }
    let of_owners = clearance_plans::fix::owner_references::remedies(&log).into_iter();
    all.extend(of_owners.map(|ErrorRemedy { problem, steps, objects, .. }| Advice { problem, steps, objects }));
    // Several workloads may lack one object.
    let mut printed = HashSet::new();
    all.iter_mut().for_each(|advice| advice.objects.retain(|object| printed.insert(object.to_string())));
    Ok(all)
}

fn load(settings: Settings, objects: &[Value]) -> Loaded {
    Loaded::of_files(
        settings,
        Vec::new(),
        vec![Input::Bytes { name: "the message".into(), bytes: documents(objects, "\n").into() }],
    )
}

fn for_permissions(missing: MissingPermissions) -> anyhow::Result<Advice> {
    let (objects, namespace) = (missing.manifests().to_vec(), missing.namespace.as_deref().unwrap_or_default());
    // Whoever may create a role with these rules holds them all.
    let loaded = load(Settings::default(), &objects);
    let user = User { name: missing.user.clone(), groups: Vec::new() };
    let holds_rules =
        escalation::create_role(loaded.cluster.view(), &user, namespace, &Role::new(missing.rules.clone())).is_ok();
    ensure!(holds_rules, "no role can give {} what the message asks for", missing.user);
    let scope = if namespace.is_empty() { "cluster-wide".into() } else { format!("in namespace {namespace}") };
    let assumed = missing
        .namespace_assumed
        .then(|| "assumed: that namespace, as the message names none; choose another with -n".into());
    let unnamed = missing.unnamed().map(|(verb, resource)| {
        format!("the message names no object, so `{verb}` covers all {resource}; add `resourceNames` to narrow it")
    });
    let steps = assumed.into_iter().chain(unnamed).collect();
    Ok(Advice { problem: format!("{} lacks permissions {scope}", missing.user), steps, objects })
}

fn for_pod(
    RefusedPod { standard, mut manifest }: RefusedPod,
    settings: &Settings,
    account: &str,
    options: Options,
) -> Advice {
    manifest["spec"]["serviceAccountName"] = json!(account);
    if let Some(namespace) = &settings.namespace {
        manifest["metadata"]["namespace"] = json!(namespace);
    }
    let release = settings.openshift().unwrap_or(OpenShiftVersion::DEFAULT);
    let platform = if standard.is_some() { Platform::Kubernetes } else { Platform::OpenShift(release) };
    // The message shows only a part of the pod, too little for an SCC of its own or for the node's gates.
    let loaded = load(Settings { platform, level: standard, selinux: false, ..settings.clone() }, &[manifest]);
    let fixed = Fixed::plan(
        &loaded,
        &Severities::only(|rule| rule.has(Property::SecurityRefusal)),
        Options { custom_scc: false, ..options },
    );
    let mut steps: Vec<_> = fixed.done.iter().chain(&fixed.left).map(ToString::to_string).collect();
    let objects: Vec<_> = fixed.revisions.into_iter().flat_map(|revision| revision.grants).collect();
    let instead = grant_in_place_of_edits(&loaded, account).filter(|_| objects.is_empty() && !steps.is_empty());
    let names_scc = !objects.is_empty() || instead.is_some();
    steps.extend(instead);
    if names_scc {
        steps.push(format!("assumed: the default SCCs of OpenShift {release}, and that service account; --service-account names another"));
    }
    if steps.is_empty() {
        steps.push("the message names no field to change; `clearance why` on the manifest shows the cause".into());
    }
    Advice {
        problem: standard.map_or("no SCC admits the pod".into(), |standard| format!("the pod violates {standard}")),
        steps,
        objects,
    }
}

/// It is a command and no object, so that applying the advice grants nothing that the edits spare.
fn grant_in_place_of_edits(loaded: &Loaded, account: &str) -> Option<String> {
    let judged =
        Judged::new(&clearance_policy::chain(&loaded.cluster), &loaded.cluster, loaded.cluster.workloads.first()?);
    let scc = judged.trace.scc.as_ref()?.least_admitting(judged.view)?.name();
    let namespace = loaded.cluster.settings.namespace.as_ref().map(|name| format!(" -n {}", shell_word(name)));
    Some(format!(
        "or leave the pod as it is, with the least grant: oc adm policy add-scc-to-user {scc} -z {}{}",
        shell_word(account),
        namespace.unwrap_or_default()
    ))
}
