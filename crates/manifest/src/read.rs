//! Inputs to objects, on all cores.

use std::{
    io,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use clearance_model::{
    Meta, Object,
    overlay_scope::OverlayScopes,
    route::{Origin, SourceId},
};
use rayon::prelude::*;

use crate::{
    Objects, Originals, ReadError, Source, Sources, Unrendered,
    content::{Content, SMALL_BYTES, Window},
    decode::{Decoded, Decoder, InOrder, PodPool},
    deployed::{Exclusions, Opened, OpenedInputs, Provenance, Rendered, UnopenedInput, bounds_around, open},
    input::Input,
    kept_trees::KeptTrees,
    split::{Batches, Lists, Piece},
};

/// All that was read, and all that could not be.
#[derive(Debug, Default)]
pub struct Reading {
    /// In the order of the input.
    pub objects: Objects,
    pub sources: Sources,
    /// The first source that is under review, and not only facts.
    pub first_reported: SourceId,
    /// How many Kubernetes objects of any kind the sources under review hold.
    pub reported_objects: usize,
    /// How many documents in directories were no Kubernetes objects.
    pub skipped: usize,
    pub unrendered: Vec<Unrendered>,
    pub errors: Vec<ReadError>,
}

/// Adds what the inputs say of their objects as a whole.
fn describe_inputs(objects: &mut Objects, sources: &[Source]) {
    let mut scopes = Vec::new();
    for (id, source) in (1..).map(SourceId).zip(sources) {
        objects.outcomes.extend(source.outcomes.iter().map(|outcome| (id, outcome.clone())));
        let Some(origins) = &source.origins else { continue };
        scopes.resize_with(sources.len(), Default::default);
        scopes[id.0 as usize - 1] = origins.provenance.scope.clone();
        objects.unrendered.extend(origins.shortfalls.iter().cloned().map(|(kind, name, body)| {
            let origin = Origin { source: id, line: 1, ..Origin::default() };
            Object { kind, meta: Meta { name: name.into(), ..Meta::default() }, origin, body }
        }));
    }
    objects.scopes = Some(
        OverlayScopes { rendered: scopes, found: sources.iter().map(|source| source.discovered).collect() }.into(),
    );
}

/// Reads inputs.
#[derive(Debug)]
pub struct Reader {
    default_namespace: String,
    bytes_read: AtomicU64,
    pods: PodPool,
}

impl Reader {
    /// A reader that puts objects without a namespace into `default_namespace`.
    pub fn new(default_namespace: &str) -> Self {
        Self { default_namespace: default_namespace.into(), bytes_read: AtomicU64::new(0), pods: PodPool::default() }
    }

    /// The progress of a read on another thread.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Reads `facts` and then `subjects`, whose objects are under review. Nothing that fails hides anything else.
    pub fn read(&self, facts: Vec<Input>, subjects: Vec<Input>) -> Reading {
        let bounds = bounds_around(facts.iter().chain(&subjects).filter_map(Input::path));
        self.read_found(OpenedInputs::open(facts, subjects, &Exclusions::default(), &bounds))
    }

    /// Reads facts and subjects that are open already, and rendered as far as they will be.
    pub fn read_found(&self, found: [OpenedInputs; 2]) -> Reading {
        let (mut reading, mut opened) = (Reading::default(), Vec::new());
        for OpenedInputs { files, folders, rendered, errors, .. } in found {
            reading.first_reported = SourceId(opened.len() as u32 + 1);
            opened.extend(files.into_iter().chain(rendered.into_iter().map(Rendered::open)));
            reading.unrendered.extend(folders);
            reading.errors.extend(errors);
        }
        self.read_all(opened.into_par_iter(), reading)
    }

    /// Reads `sources` again, each with the text that `revised` gives for it, and then `added`.
    pub fn reread(
        &self,
        sources: &Sources,
        first_reported: SourceId,
        revised: impl Fn(SourceId) -> Option<String> + Sync,
        added: Vec<Input>,
    ) -> Reading {
        let known =
            sources.all.par_iter().enumerate().map(|(position, source)| match revised(SourceId(position as u32 + 1)) {
                Some(text) => Source { content: Arc::new(Content::Memory(text.into())), ..source.clone() },
                None => source.clone(),
            });
        let known = known.map(|source| Opened { source: source.into(), failure: None });
        let added = added.into_par_iter().map(|input| open(UnopenedInput { input, discovered: false }));
        self.read_all(known.chain(added), Reading { first_reported, ..Reading::default() })
    }

    fn read_all(&self, opened: impl IndexedParallelIterator<Item = Opened>, mut reading: Reading) -> Reading {
        let (first_reported, trees) = (reading.first_reported, KeptTrees::default());
        let read = opened.enumerate().map(|(position, Opened { source, failure })| {
            let provenance = source.origins.as_ref().map(|origins| &origins.provenance);
            let decoder = Decoder {
                id: SourceId(position as u32 + 1),
                source: &source,
                default_namespace: provenance
                    .and_then(|own| own.namespace.as_deref())
                    .unwrap_or(&self.default_namespace),
                pods: &self.pods,
                trees: &trees,
            };
            let mut decoded = self.read_source(&decoder);
            provenance.into_iter().for_each(|provenance| settle(&mut decoded, provenance));
            decoded.errors.extend(failure.map(|message| ReadError { file: source.name.clone(), line: None, message }));
            decoded.count = if decoder.id < first_reported { 0 } else { decoded.count };
            (source, decoded)
        });
        // One result for each of many small files would be mostly empty space.
        let gathered = read.fold(<(Vec<_>, Decoded)>::default, |mut all, (source, decoded)| {
            all.0.push(Arc::unwrap_or_clone(source));
            all.1.append(decoded);
            all
        });
        let (sources, parts): (Vec<_>, Vec<_>) = gathered.unzip();
        let Decoded { mut objects, count: reported_objects, skipped, mut errors, .. } = Decoded::concat(parts);
        reading.errors.append(&mut errors);
        let sources: Vec<_> = sources.into_iter().flatten().collect();
        let originals = Originals::new(sources.iter().map(|source| source.content.clone()), trees);
        objects.originals = originals.clone();
        describe_inputs(&mut objects, &sources);
        Reading { objects, sources: Sources { all: sources, originals }, reported_objects, skipped, ..reading }
    }

    fn read_source(&self, decoder: &Decoder<'_>) -> Decoded {
        let content = &decoder.source.content;
        let decode = |batch: io::Result<Vec<Piece>>, input: &mut Window<'_>, decoded: &mut Decoded| match batch {
            Ok(pieces) => {
                decoder.take_batch(&pieces, None, input, decoded);
                self.bytes_read.fetch_add(pieces.iter().map(Piece::size).sum(), Ordering::Relaxed);
            }
            Err(error) => decoded.errors.push(decoder.unreadable(&error)),
        };
        if content.size() <= SMALL_BYTES {
            let (mut batches, mut input) = (Batches::new(content, Lists::Whole), content.window());
            let mut decoded = Decoded::default();
            while let Some(batch) = batches.next(&mut input) {
                decode(batch, &mut input, &mut decoded);
            }
            return decoded;
        }
        // Cores take turns at splitting, and each decodes what it has split.
        let in_parallel = |lists| {
            let (shared, gathered) = (Mutex::new((Batches::new(content, lists), 0)), Mutex::new(InOrder::default()));
            (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).for_each(|_| {
                let mut input = content.window();
                loop {
                    let mut turn = shared.lock().unwrap_or_else(PoisonError::into_inner);
                    let Some(batch) = turn.0.next(&mut input) else { return };
                    let (position, mut decoded) = (turn.1, Decoded::default());
                    turn.1 += 1;
                    drop(turn);
                    decode(batch, &mut input, &mut decoded);
                    gathered.lock().unwrap_or_else(PoisonError::into_inner).add(position, decoded);
                }
            });
            gathered.into_inner().unwrap_or_else(PoisonError::into_inner).all
        };
        let mut decoded = match in_parallel(Lists::Split) {
            decoded if decoded.items_share_anchors => in_parallel(Lists::Whole),
            decoded => take_untyped_items(decoder, decoded),
        };
        decoded.sort();
        decoded
    }
}

/// What the way in which manifests were made says about their objects.
fn settle(decoded: &mut Decoded, provenance: &Provenance) {
    for Object { meta, .. } in &mut decoded.objects.workloads {
        let is_unnamed = provenance.is_chart_without_namespace && meta.namespace == "default";
        meta.namespace_defaulted = is_unnamed || (meta.namespace_defaulted && provenance.namespace.is_none());
    }
    let unscoped =
        decoded.objects.others.iter_mut().filter(|one| one.namespace.is_empty() && !one.kind.starts_with("Cluster"));
    unscoped.for_each(|listed| listed.namespace = provenance.namespace.as_deref().unwrap_or_default().into());
    // A stand-in for a value that is missing may have the wrong type.
    decoded.errors.retain(|_| !provenance.is_incomplete);
}

/// Reads the items that had to wait for their list's kind.
fn take_untyped_items(decoder: &Decoder<'_>, mut decoded: Decoded) -> Decoded {
    let mut untyped = std::mem::take(&mut decoded.untyped_items);
    untyped.sort_by_key(|item| item.start.offset);
    // A piece that lacks a comma holds several items, and waits once for each.
    untyped.dedup();
    let before = |offset: u64| untyped.partition_point(|item| item.start.offset < offset);
    let parts = decoded.lists.par_iter().flat_map(|(list, item_type)| {
        untyped[before(list.start.offset)..before(list.end)].par_chunks(128).map(move |batch| {
            let mut part = Decoded::default();
            decoder.take_batch(batch, Some(item_type), &mut decoder.source.content.window(), &mut part);
            part
        })
    });
    let typed: Vec<_> = parts.collect();
    Decoded::concat(std::iter::once(decoded).chain(typed))
}
