//! The policies of a cluster, compiled once and indexed by the kinds that they are for.

use std::sync::{Arc, RwLock};

use clearance_model::{Text, api_resource::group_and_version, route::Origin, version::KubeVersion};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::{
    facts::PolicyFacts,
    field::{Compiled, InvalidPolicy, PolicyField},
    gatekeeper::Gatekeeper,
    kinds::PolicyRole,
    kubernetes,
    kubernetes::{Binding, BoundPolicy},
    kyverno,
    kyverno::{CelException, CelPolicy, RuleException, RulePolicy},
    request::{PolicyRequest, Review},
    verdict::{Engine, Mutated, PolicyVerdict},
    webhooks,
};

/// Whether mutation runs for the first time, or again because the object changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    First,
    Second,
}

#[derive(Default)]
pub struct PolicySet {
    /// The policies that did not compile. They judge nothing.
    pub invalid: Vec<InvalidPolicy>,
    validating: Vec<BoundPolicy>,
    mutating: Vec<BoundPolicy>,
    rule_policies: Vec<RulePolicy>,
    cel_policies: Vec<CelPolicy>,
    rule_exceptions: Vec<RuleException>,
    cel_exceptions: Vec<CelException>,
    gatekeeper: Gatekeeper,
    by_kind: RwLock<HashMap<[Text; 3], Arc<Selection>>>,
}

/// The positions of the policies that could match an object of one kind. A Kyverno policy comes with its rules.
struct Selection {
    validating: Vec<usize>,
    mutating: Vec<usize>,
    validating_rules: Vec<(usize, Vec<usize>)>,
    mutating_rules: Vec<(usize, Vec<usize>)>,
    cel_policies: Vec<usize>,
    has_gatekeeper: bool,
}

fn positions<T>(all: &[T], is_wanted: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..all.len()).filter(|position| is_wanted(&all[*position])).collect()
}

impl PolicySet {
    /// Compiles the policies among `documents` for a cluster of this release.
    pub fn compile<'d>(documents: impl IntoIterator<Item = (Origin, &'d Value)>, server: KubeVersion) -> Self {
        let with_role = |(origin, value)| {
            let document = PolicyField::root(value, origin);
            Some((PolicyRole::of(group_and_version(document.text("apiVersion")).0, document.text("kind"))?, document))
        };
        let mut documents: Vec<_> = documents.into_iter().filter_map(with_role).collect();
        let is_cluster_wide = |role| matches!(role, PolicyRole::Validating | PolicyRole::Mutating);
        documents.sort_by_cached_key(|(role, own)| {
            (*role, if is_cluster_wide(*role) { "" } else { own.namespace() }, own.name())
        });
        let mut set = Self::default();
        let (templates, others): (Vec<_>, Vec<_>) =
            documents.iter().partition(|(role, _)| *role == PolicyRole::Template);
        set.invalid = set.gatekeeper.add_templates(&templates.iter().map(|(_, document)| document).collect::<Vec<_>>());
        for (role, document) in others {
            if let Err(invalid) = set.add(*role, document, server) {
                set.invalid.push(invalid);
            }
        }
        set
    }

    fn add(&mut self, role: PolicyRole, document: &PolicyField<'_>, server: KubeVersion) -> Compiled<()> {
        let bind = |policies: &mut [BoundPolicy]| {
            let binding = Binding::compile(document)?;
            // They are cluster-wide, and so were added in the order of their names.
            if let Ok(position) = policies.binary_search_by(|policy| policy.name.cmp(&binding.policy)) {
                policies[position].bindings.push(binding);
            }
            Ok(())
        };
        match role {
            PolicyRole::Validating => self.validating.push(BoundPolicy::compile(document, server)?),
            PolicyRole::Mutating => self.mutating.push(BoundPolicy::compile(document, server)?),
            PolicyRole::ValidatingBinding => bind(&mut self.validating)?,
            PolicyRole::MutatingBinding => bind(&mut self.mutating)?,
            PolicyRole::KyvernoRules => self.rule_policies.push(RulePolicy::compile(document)?),
            PolicyRole::KyvernoCel => self.cel_policies.extend(CelPolicy::compile(document)?),
            PolicyRole::RuleException => self.rule_exceptions.push(RuleException::compile(document)?),
            PolicyRole::CelException => self.cel_exceptions.push(CelException::compile(document)?),
            PolicyRole::Gatekeeper => self.gatekeeper.add(document)?,
            // They are compiled together.
            PolicyRole::Template => {}
        }
        Ok(())
    }

    fn selection(&self, request: &PolicyRequest<'_>) -> Arc<Selection> {
        let key = [request.api_version, request.kind, request.subresource].map(Text::from);
        if let Some(known) = self.by_kind.read().ok().and_then(|by_kind| by_kind.get(&key).cloned()) {
            return known;
        }
        let bound = |all| {
            positions(all, |policy: &BoundPolicy| !policy.bindings.is_empty() && policy.constraints.is_for(request))
        };
        let rules = |mutating| {
            let all = self.rule_policies.iter().map(|policy| policy.rules_for(request, mutating)).enumerate();
            all.filter(|(_, rules)| !rules.is_empty()).collect()
        };
        let selection = Arc::new(Selection {
            validating: bound(&self.validating),
            mutating: bound(&self.mutating),
            validating_rules: rules(false),
            mutating_rules: rules(true),
            cel_policies: positions(&self.cel_policies, |policy| policy.is_for(request)),
            has_gatekeeper: self.gatekeeper.is_for(request),
        });
        if let Ok(mut by_kind) = self.by_kind.write() {
            by_kind.insert(key, selection.clone());
        }
        selection
    }

    /// Whether any policy of `engine` could match an object of the request's kind.
    pub fn is_for(&self, engine: Engine, request: &PolicyRequest<'_>) -> bool {
        let selection = self.selection(request);
        match engine {
            Engine::MutatingAdmissionPolicy => !selection.mutating.is_empty(),
            Engine::ValidatingAdmissionPolicy => !selection.validating.is_empty(),
            Engine::Gatekeeper => selection.has_gatekeeper,
            Engine::Kyverno => {
                !(selection.validating_rules.is_empty()
                    && selection.mutating_rules.is_empty()
                    && selection.cel_policies.is_empty())
            }
        }
    }

    /// Whether `engine` has any policy that changes objects.
    pub fn mutates(&self, engine: Engine) -> bool {
        match engine {
            Engine::MutatingAdmissionPolicy => !self.mutating.is_empty(),
            Engine::ValidatingAdmissionPolicy => false,
            Engine::Gatekeeper => self.gatekeeper.mutates(),
            Engine::Kyverno => {
                self.rule_policies.iter().any(|policy| policy.mutates)
                    || self.cel_policies.iter().any(CelPolicy::mutates)
            }
        }
    }

    pub(crate) fn reads_inventory(&self) -> bool {
        self.gatekeeper.reads_inventory
    }

    pub fn mutate(&self, engine: Engine, pass: Pass, request: PolicyRequest<'_>, facts: &dyn PolicyFacts) -> Mutated {
        let (selection, review, mut mutated) =
            (self.selection(&request), Review::new(request, facts), Mutated::default());
        match engine {
            _ if request.object.is_null() => {}
            Engine::Gatekeeper if webhooks::pass_over(engine, webhooks::MUTATING, &review) => {}
            Engine::MutatingAdmissionPolicy => {
                let policies = selection.mutating.iter().map(|position| &self.mutating[*position]);
                return kubernetes::mutate(
                    policies.filter(|policy| pass == Pass::First || policy.is_reinvoked),
                    &review,
                );
            }
            Engine::Gatekeeper if pass == Pass::First && selection.has_gatekeeper => {
                return self.gatekeeper.mutate(&review);
            }
            Engine::Kyverno if !kyverno::is_filtered_out(&review) => {
                for (position, rules) in &selection.mutating_rules {
                    self.rule_policies[*position].mutate(rules, &review, &self.rule_exceptions, &mut mutated);
                }
                let policies = selection.cel_policies.iter().map(|position| &self.cel_policies[*position]);
                for policy in policies.filter(|policy| policy.mutates() && (pass == Pass::First || policy.is_reinvoked))
                {
                    policy.mutate(&review, &self.cel_exceptions, &mut mutated);
                }
            }
            _ => {}
        }
        mutated
    }

    /// `failed` are the policies that the object's controller has failed. One that only audits has nothing to add.
    pub fn validate(
        &self,
        engine: Engine,
        request: PolicyRequest<'_>,
        facts: &dyn PolicyFacts,
        failed: &HashSet<&str>,
    ) -> Vec<PolicyVerdict> {
        let (selection, review, mut verdicts) = (self.selection(&request), Review::new(request, facts), Vec::new());
        match engine {
            Engine::Gatekeeper if webhooks::pass_over(engine, webhooks::VALIDATING, &review) => {}
            // The API server's own policies never judge each other.
            Engine::ValidatingAdmissionPolicy if !request.kind.contains("AdmissionPolicy") => {
                selection
                    .validating
                    .iter()
                    .for_each(|position| kubernetes::validate(&self.validating[*position], &review, &mut verdicts));
            }
            Engine::Gatekeeper if selection.has_gatekeeper => return self.gatekeeper.validate(&review),
            Engine::Kyverno if !kyverno::is_filtered_out(&review) => {
                for (position, rules) in &selection.validating_rules {
                    let policy = &self.rule_policies[*position];
                    if policy.may_deny || !failed.contains(policy.name.as_str()) {
                        policy.validate(rules, &review, &self.rule_exceptions, &mut verdicts);
                    }
                }
                let policies = selection.cel_policies.iter().map(|position| &self.cel_policies[*position]);
                verdicts.extend(
                    policies
                        .filter(|policy| !policy.mutates())
                        .filter_map(|policy| policy.validate(&review, &self.cel_exceptions)),
                );
            }
            _ => {}
        }
        verdicts
    }
}
