//! Kyverno heeds PolicyExceptions only where the flags of its admission controller say so.

use std::sync::OnceLock;

use clearance_cel::value::{Fallible, Fault};
use clearance_cluster::View;
use clearance_model::{pod::Container, snapshot::KYVERNO_FLAGS};

/// The positions of the workloads that run the controller.
#[derive(Default)]
struct Controllers(OnceLock<Vec<usize>>);

fn is_controller(container: &&Container) -> bool {
    container.image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some("kyverno")
}

/// The last value of a flag, as Go reads it.
fn value<'c>(container: &'c Container, flag: &str) -> Option<&'c str> {
    let words = container.command.iter().chain(&container.args).map(|word| word.as_str());
    let mut values = words.clone().zip(words.skip(1).chain([""])).filter_map(|(word, next)| {
        match word.trim_start_matches('-').strip_prefix(flag.trim_start_matches('-'))? {
            "" if flag == KYVERNO_FLAGS[0] => Some("true"),
            "" => Some(next),
            rest => rest.strip_prefix('='),
        }
    });
    values.by_ref().last()
}

pub(super) fn heeds(view: View<'_>, namespace: &str) -> Fallible<bool> {
    let workloads = &view.cluster.workloads;
    let container = |position: usize| workloads[position].pod.spec.containers.iter().find(is_controller);
    let all = view
        .derived::<Controllers>()
        .0
        .get_or_init(|| (0..workloads.len()).filter(|at| container(*at).is_some()).collect());
    let seen = all.iter().rfind(|at| view.scopes.shows(view.source, workloads[**at].origin.source));
    // An older snapshot holds no arguments at all.
    let controller =
        seen.and_then(|at| container(*at).filter(|own| !own.args.is_empty() || !workloads[*at].is_stored()));
    let Some(controller) = controller else {
        return Err(Fault::needs("Kyverno's Deployment, whose flags say whether a PolicyException counts"));
    };
    match KYVERNO_FLAGS.map(|flag| value(controller, flag)) {
        [None | Some("false" | "False" | "FALSE" | "f" | "F" | "0"), _] => Ok(false),
        [_, None | Some("")] => {
            Err(Fault::needs("Kyverno's `--exceptionNamespace`, which says where a PolicyException counts"))
        }
        [_, Some(own)] => Ok(own == "*" || own == namespace),
    }
}
