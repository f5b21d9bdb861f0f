//! The volumes that no claim holds, searched as the binder does: the smallest that fits.

use std::sync::{Arc, Mutex, PoisonError};

use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    byte_size::ByteSize,
    selector::{LabelSelector, Operator},
    storage::{ClaimSpec, PersistentVolume},
};
use foldhash::HashMap;
use itertools::Itertools;

/// If none of this many fits, the claim is a choosy one, and its candidates are worth keeping.
const FIRST_TRIES: usize = 16;

/// A label's key, and its value unless any will do.
type WantedLabel = (Text, Option<Text>);

/// The available volumes of one class. Lists hold positions in `volumes`, in order.
#[derive(Debug, Default)]
pub(super) struct AvailableVolumes {
    /// The size of each and its position among the cluster's definitions, the smallest first.
    volumes: Vec<(ByteSize, usize)>,
    labelled: HashMap<WantedLabel, Vec<usize>>,
    /// By what a claim asks for, its size aside.
    fitting: Mutex<HashMap<ClaimSpec, Arc<[usize]>>>,
}

impl AvailableVolumes {
    /// The volumes at these `positions` of `definitions`.
    pub fn new(definitions: &[Object<PersistentVolume>], positions: Vec<usize>) -> Self {
        let volumes =
            positions.into_iter().map(|at| (definitions[at].spec.capacity.storage, at)).sorted().collect_vec();
        let mut labelled = HashMap::<_, Vec<_>>::default();
        for (position, (_, at)) in volumes.iter().enumerate() {
            for (key, value) in definitions[*at].meta.labels.iter() {
                for label in [(key.into(), Some(value.into())), (key.into(), None)] {
                    labelled.entry(label).or_default().push(position);
                }
            }
        }
        Self { volumes, labelled, fitting: Mutex::default() }
    }

    pub(crate) fn best_for<'c>(&self, view: View<'c>, claim: &ClaimSpec) -> Option<&'c Object<PersistentVolume>> {
        let table = &view.cluster.facts.persistent_volumes;
        let defined = |position: usize| &table.definitions()[self.volumes[position].1];
        let if_fits = |position| table.get(view.source, "", defined(position).name()).filter(|one| fits(one, claim));
        let too_small = self.volumes.partition_point(|(size, _)| *size < claim.resources.requests.storage);
        (too_small..self.volumes.len()).take(FIRST_TRIES).find_map(if_fits).or_else(|| {
            let demand = ClaimSpec { resources: Default::default(), ..claim.clone() };
            let mut known = self.fitting.lock().unwrap_or_else(PoisonError::into_inner);
            let fitting = Arc::clone(known.entry(demand).or_insert_with(|| {
                let selected = claim.selector.as_ref().and_then(|selector| self.selectable(selector));
                let candidates = selected.unwrap_or_else(|| (0..self.volumes.len()).collect());
                candidates.into_iter().filter(|position| fits(defined(*position), claim)).collect()
            }));
            drop(known);
            fitting[fitting.partition_point(|position| *position < too_small)..].iter().copied().find_map(if_fits)
        })
    }

    /// The volumes that meet the selector's rarest demand for a label. `None` if it demands none.
    fn selectable(&self, selector: &LabelSelector) -> Option<Vec<usize>> {
        let having = |key: &str, value: Option<&str>| {
            self.labelled.get(&(key.into(), value.map(Text::from))).map_or(&[][..], Vec::as_slice)
        };
        let by_labels = selector.match_labels.iter().map(|(key, value)| vec![having(key, Some(value))]);
        let by_expressions = selector.match_expressions.iter().filter_map(|one| match one.operator {
            Operator::In => Some(one.values.iter().map(|value| having(&one.key, Some(value))).collect()),
            Operator::Exists => Some(vec![having(&one.key, None)]),
            Operator::NotIn | Operator::DoesNotExist => None,
        });
        let count = |lists: &Vec<&[usize]>| lists.iter().map(|list| list.len()).sum::<usize>();
        Some(by_labels.chain(by_expressions).min_by_key(count)?.into_iter().kmerge().copied().collect())
    }
}

fn fits(volume: &Object<PersistentVolume>, claim: &ClaimSpec) -> bool {
    let is_block = |mode: &Option<Text>| mode.as_deref() == Some("Block");
    claim.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
        && is_block(&claim.volume_mode) == is_block(&volume.spec.volume_mode)
        && claim.selector.as_ref().is_none_or(|selector| selector.matches(&volume.meta.labels))
}
