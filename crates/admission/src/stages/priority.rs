//! Priority: the class gives the pod its priority, and the pod may name no other.

use clearance_model::{cause::Cause, json_edit::set, route};

use super::absence;
use crate::{Draft, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("Priority");

const ASSUMPTION: &str = "a PriorityClass that is not in the input exists";
const DEFAULT_POLICY: &str = "PreemptLowerPriority";
/// The classes that every API server creates.
const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

pub struct Priority;

impl Stage for Priority {
    fn name(&self) -> StageName {
        NAME
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (view, named) = (request.view, draft.demands().priority_class_name.clone());
        // What a stored pod has, this stage gave it.
        let is_given = request.is_stored();
        let classes = &view.cluster.facts.priority_classes;
        let class = match named.as_str() {
            "" if is_given => return Ruling::Pass,
            "" => classes.iter(view.source).filter(|class| class.global_default).min_by_key(|class| class.value),
            name => classes.get(view.source, "", name),
        };
        let system = SYSTEM_CLASSES.into_iter().find(|(name, _)| *name == named);
        let Some((name, value)) =
            class.map(|class| (class.name(), class.value)).or(system).or(named.is_empty().then_some(("", 0)))
        else {
            return absence::of_named(request, draft, ("PriorityClass", ""), ASSUMPTION, || {
                let text = format!("no PriorityClass with name {named} was found");
                Ruling::refuse(Some(&named), Cause::needed(route!["spec", "priorityClassName"]), text, None)
            });
        };
        if is_given {
            return Ruling::Pass;
        }
        let policy = class.and_then(|class| class.preemption_policy.as_deref()).unwrap_or(DEFAULT_POLICY);
        let own = draft.demands();
        let conflict = match own.priority {
            Some(priority) if priority != value => {
                Some(("priority", format!("the integer value of priority ({priority})"), value.to_string()))
            }
            _ if !["", policy].contains(&own.preemption_policy.as_str()) => Some((
                "preemptionPolicy",
                format!("the string value of PreemptionPolicy ({})", own.preemption_policy),
                policy.into(),
            )),
            _ => None,
        };
        if let Some((field, what, computed)) = conflict {
            let text = format!(
                "{what} must not be provided in pod spec; priority admission controller computed {computed} from the \
                 given PriorityClass name"
            );
            let set_by = class.map(|class| class.place(route!["value"]));
            return Ruling::refuse(
                Some(name).filter(|name| !name.is_empty()),
                Cause::remove(route!["spec", field], None),
                text,
                set_by,
            );
        }
        if name != named {
            draft.demands_mut().priority_class_name = name.into();
        }
        draft.patch(|pod| {
            if !name.is_empty() {
                set(pod, &route!["spec", "priorityClassName"], name.into());
            }
            set(pod, &route!["spec", "priority"], value.into());
            set(pod, &route!["spec", "preemptionPolicy"], policy.into());
        });
        Ruling::Pass
    }
}
