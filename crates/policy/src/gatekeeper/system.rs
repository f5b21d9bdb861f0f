//! All of Gatekeeper's objects, working together.

use std::{
    cell::OnceCell,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use clearance_cel::value::{Fault, json};
use clearance_model::{
    Text,
    api_resource::group_and_version,
    route::{Route, Step},
};
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::Value;

use super::{
    constraint::Constraint,
    expansion::Expansion,
    matching::{Source, fits, namespace_of},
    mutation::Mutator,
    template::Template,
};
use crate::{
    InvalidPolicy,
    field::{Compiled, PolicyField},
    request::{PolicyRequest, Review},
    verdict::{Action, Author, Engine, Mutated, PolicyObjection, PolicyVerdict},
};

/// How often an expanded object may be expanded again.
const DEEPEST_EXPANSION: usize = 4;
const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

#[derive(Default)]
pub(crate) struct Gatekeeper {
    /// By the kind of their constraints.
    templates: HashMap<Text, Arc<Template>>,
    constraints: Vec<Constraint>,
    /// By kind and name, which is the order in which they run.
    mutators: Vec<Mutator>,
    expansions: Vec<Expansion>,
    /// The `match` entries of its Config.
    exclusions: Vec<Value>,
    pub(crate) reads_inventory: bool,
}

impl Gatekeeper {
    /// Adds the templates that compile, and returns the others. They must come before their constraints.
    pub fn add_templates(&mut self, documents: &[&PolicyField<'_>]) -> Vec<InvalidPolicy> {
        let (next, compiled) = (AtomicUsize::new(0), documents.iter().map(|_| OnceLock::new()).collect_vec());
        let compile = || {
            let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for position in positions.take_while(|position| *position < documents.len()) {
                compiled[position].get_or_init(|| Template::compile(documents[position]));
            }
        };
        // Not with rayon, whose other workers may be waiting for these very policies.
        thread::scope(|scope| {
            for _ in 1..rayon::current_num_threads().min(documents.len() / 4) {
                // This thread does the work of one that cannot be started.
                drop(thread::Builder::new().spawn_scoped(scope, compile));
            }
            compile();
        });
        let (templates, invalid): (Vec<_>, _) =
            compiled.into_iter().filter_map(OnceLock::into_inner).partition_result();
        for template in templates {
            self.templates.entry(template.kind.clone()).or_insert_with(|| template.into());
        }
        invalid
    }

    /// Adds any object but a template.
    pub fn add(&mut self, document: &PolicyField<'_>) -> Compiled<()> {
        match group_and_version(document.text("apiVersion")).0 {
            "constraints.gatekeeper.sh" => {
                let constraint = Constraint::compile(document, self.templates.get(document.text("kind")).cloned())?;
                self.reads_inventory |= constraint.reads_inventory();
                self.constraints.push(constraint);
            }
            "expansion.gatekeeper.sh" => self.expansions.push(Expansion::compile(document)?),
            "mutations.gatekeeper.sh" => {
                self.mutators.push(Mutator::compile(document)?);
                self.mutators.sort_by(|left, right| (&left.kind, &left.name).cmp(&(&right.kind, &right.name)));
            }
            _ => self.exclusions.extend_from_slice(json::items(document.value, &["spec", "match"])),
        }
        Ok(())
    }

    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.constraints.iter().any(|constraint| constraint.matching.is_for(request))
            || self.mutators.iter().any(|mutator| mutator.is_for(request))
            || self.expansions.iter().any(|expansion| expansion.is_for(request))
    }

    /// Whether the Config, or the label that its webhooks heed, keeps the request from `process`.
    fn passes_over(&self, review: &Review<'_>, process: &str) -> bool {
        let namespace = namespace_of(&review.request);
        let has = |entry, key, test: &dyn Fn(&str) -> bool| {
            json::items(entry, &[key]).iter().filter_map(Value::as_str).any(test)
        };
        let excludes = |entry| {
            has(entry, "processes", &|name| name == process || name == "*")
                && has(entry, "excludedNamespaces", &|pattern| fits(pattern, namespace))
        };
        review.request.operation == "DELETE"
            || !namespace.is_empty() && self.exclusions.iter().any(excludes)
            || !json::at(review.namespace(), &["metadata", "labels", IGNORE_LABEL]).is_null()
    }

    pub fn mutates(&self) -> bool {
        !self.mutators.is_empty()
    }

    pub fn mutate(&self, review: &Review<'_>) -> Mutated {
        if self.mutators.is_empty() || self.passes_over(review, "mutation-webhook") {
            Mutated::default()
        } else {
            self.settled(review, Source::Original)
        }
    }

    /// Runs the mutators until the object stays as it is.
    fn settled(&self, received: &Review<'_>, source: Source) -> Mutated {
        let (original, mut mutated) = (received.request.object, Mutated::default());
        for _ in 0..=self.mutators.len() {
            let before = mutated.mutations.len();
            for mutator in &self.mutators {
                let result = mutator.applied(&received.of(mutated.latest(original)), source);
                mutated.record(
                    mutator.author(),
                    &mutator.place,
                    original,
                    result.map_err(|fault| PolicyObjection::fault(fault, &mutator.place)),
                );
            }
            if mutated.verdicts.iter().any(|verdict| verdict.action == Action::Audit) {
                mutated.mutations.clear();
            }
            let at_start = before
                .checked_sub(1)
                .and_then(|last| mutated.mutations.get(last))
                .map_or(original, |last| &last.object);
            if !mutated.verdicts.is_empty() || mutated.latest(original) == at_start {
                return mutated;
            }
        }
        let blamed = self.mutators.iter().take(1);
        let verdicts = blamed.map(|first| {
            first.author().verdict(PolicyObjection::fault(Fault::error("mutation not converging"), &first.place))
        });
        Mutated { verdicts: verdicts.collect(), ..Mutated::default() }
    }

    pub fn validate(&self, review: &Review<'_>) -> Vec<PolicyVerdict> {
        if self.passes_over(review, "webhook") { Vec::new() } else { self.judged(review, Source::Original, 0) }
    }

    fn judged(&self, review: &Review<'_>, source: Source, depth: usize) -> Vec<PolicyVerdict> {
        let (input, mut verdicts) = (OnceCell::new(), Vec::new());
        for constraint in &self.constraints {
            let objections = constraint.objections(review, source, &input);
            verdicts.extend(objections.into_iter().map(|objection| constraint.author().verdict(objection)));
        }
        for expansion in self.expansions.iter().filter(|expansion| expansion.is_for(&review.request)) {
            let author = Author {
                engine: Engine::Gatekeeper,
                policy: &expansion.name,
                part: "",
                action: Action::Deny,
                ignores_errors: false,
            };
            let fault = match expansion.expanded(&review.request) {
                Some(_) if depth >= DEEPEST_EXPANSION => Fault::lacks("an expansion this deep"),
                Some(object) => {
                    verdicts.extend(self.implied(expansion, &object, review, depth));
                    continue;
                }
                None => Fault::error("could not find source field"),
            };
            verdicts.push(author.verdict(PolicyObjection::fault(fault, &expansion.place)));
        }
        verdicts
    }

    /// The verdicts on `object`, which `expansion` has made of the one under `review`.
    fn implied(&self, expansion: &Expansion, object: &Value, review: &Review<'_>, depth: usize) -> Vec<PolicyVerdict> {
        let request = PolicyRequest {
            api_version: &expansion.api_version,
            kind: &expansion.kind,
            object,
            old_object: &Value::Null,
            ..review.request
        };
        let made = Review::new(request, review.facts);
        let mutated = self.settled(&made, Source::Generated);
        let mut verdicts = self.judged(&made.of(mutated.latest(object)), Source::Generated, depth + 1);
        for verdict in &mut verdicts {
            verdict.message.insert_str(0, &format!("[Implied by {}] ", expansion.name));
            verdict.action = expansion.action.unwrap_or(verdict.action);
            let template = Route(expansion.source.iter().map(|key| Step::from(key.as_str())).collect());
            verdict.route = Some(template.join(&verdict.route.take().unwrap_or_default()));
        }
        verdicts.extend(mutated.verdicts);
        verdicts
    }
}
