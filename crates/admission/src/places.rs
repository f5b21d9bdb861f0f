//! From a pod that a policy has rearranged back to the user's own lines.

use std::sync::Arc;

use clearance_model::{
    Text,
    cause::{Cause, Cure},
    pod::{Container, Pod},
    route::{Route, Step},
};
use foldhash::HashMap;

use crate::{Ruling, Trace};

/// For each list of the admitted pod, where each item is written. An inserted one is written nowhere.
pub(super) struct Places([(&'static str, Vec<Option<usize>>); 3]);

impl Places {
    pub fn new(written: &Pod, admitted: &Pod) -> Self {
        let (old, new) = (&written.spec, &admitted.spec);
        let name: fn(&Container) -> &Text = |container| &container.name;
        Self([
            ("initContainers", positions(&old.init_containers, &new.init_containers, name)),
            ("containers", positions(&old.containers, &new.containers, name)),
            ("volumes", positions(&old.volumes, &new.volumes, |volume| &volume.name)),
        ])
    }

    /// Rewrites every route, and puts what was inserted behind the user's own containers and volumes.
    pub(crate) fn map_to_source(&self, trace: &mut Trace<'_>) {
        let candidates = trace.scc.iter_mut().flat_map(|verdict| &mut verdict.candidates);
        let violations =
            trace.pod_security.iter_mut().filter_map(Arc::get_mut).flat_map(|verdict| &mut verdict.violations);
        let grounds = trace.rulings.iter_mut().flat_map(|step| match &mut step.ruling {
            Ruling::Refuse(denial) => &mut denial.grounds[..],
            _ => &mut [],
        });
        let causes = (candidates.flat_map(|candidate| &mut candidate.objections).map(|one| &mut one.cause))
            .chain(violations.flat_map(|violation| &mut violation.causes))
            .chain(grounds.map(|ground| &mut ground.cause))
            .chain(
                trace
                    .policies
                    .iter_mut()
                    .filter(|result| result.is_of_pod)
                    .flat_map(|result| &mut Arc::make_mut(result).causes),
            );
        for Cause { route, cure } in causes {
            if !self.translate(route) {
                *cure = Cure::Grant;
            }
        }
        for invalid in &mut trace.invalid {
            self.translate(&mut invalid.route);
        }
        let Some(pod) = &mut trace.pod else { return };
        self.restore_order(pod);
        if let Some(verdict) = &mut trace.scc {
            let submitted = &mut verdict.submitted.pod;
            Self::new(pod, submitted).restore_order(submitted);
        }
    }

    /// Whether the field is the user's own. If not, the route ends at the list that it was inserted into.
    fn translate(&self, route: &mut Route) -> bool {
        let [_, Step::Key(list), Step::Index(index), ..] = &mut route.0[..] else { return true };
        let Some((_, homes)) = self.0.iter().find(|(key, _)| list == key) else { return true };
        match homes.get(*index).copied().flatten() {
            Some(home) => *index = home,
            None => route.0.truncate(2),
        }
        route.0.len() > 2
    }

    fn restore_order(&self, pod: &mut Arc<Pod>) {
        let spec = &mut Arc::make_mut(pod).spec;
        let [(_, init), (_, ordinary), (_, volumes)] = &self.0;
        sort(&mut spec.init_containers, init);
        sort(&mut spec.containers, ordinary);
        sort(&mut spec.volumes, volumes);
    }
}

fn positions<T>(written: &[T], admitted: &[T], name: impl Fn(&T) -> &Text) -> Vec<Option<usize>> {
    let homes: HashMap<_, _> = written.iter().enumerate().map(|(index, item)| (name(item), index)).collect();
    admitted.iter().map(|item| homes.get(name(item)).copied()).collect()
}

fn sort<T>(items: &mut Box<[T]>, homes: &[Option<usize>]) {
    let mut placed: Vec<_> = std::mem::take(items).into_iter().zip(homes).collect();
    placed.sort_by_key(|(_, home)| home.unwrap_or(usize::MAX));
    *items = placed.into_iter().map(|(item, _)| item).collect();
}
