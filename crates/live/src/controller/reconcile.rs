//! One pass over one namespace. It reads from the API server and from no cache, so it is safe to stop anywhere.

use std::{collections::BTreeMap, time::Duration};

use clearance_model::json::name;
use itertools::Itertools;
use k8s_openapi::jiff::Timestamp;

use super::{
    access::GrantObjects,
    adoption::Adoption,
    grant::{BINDINGS, GRANTS, GrantedScc, ROLES, SccGrant, managed},
    problem::{KindInNamespace, Problem},
    status::{ADOPTED, GRANTED, READY, State},
};
use crate::{api::Api, resource::Resource};

static NAMESPACES: Resource = Resource::fixed("v1", "Namespace", "namespaces");

/// How long a grant is in force before it replaces anything, so that every API server's authorizer has seen it.
const SETTLING: Duration = Duration::from_secs(5);
/// The longest time between passes. It catches what a watch has missed.
const RESYNC: Duration = Duration::from_secs(300);

/// How a pass ended.
#[derive(Debug, Default)]
pub(super) struct Pass {
    pub problems: Vec<Problem>,
    /// When time alone calls for the next one. `None` in a namespace without grants.
    pub again: Option<Duration>,
}

impl Pass {
    fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    fn wake_at(&mut self, time: Timestamp) {
        let wait = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        self.again = Some(wait.min(self.again.unwrap_or(RESYNC)));
    }
}

/// What every pass shares.
pub(super) struct Reconciler {
    pub api: Api,
    /// The ClusterRoles that may be granted.
    pub cluster_roles: Vec<String>,
}

impl Reconciler {
    pub async fn reconcile(&self, namespace: &str) -> Pass {
        let mut pass = Pass::default();
        let Some(listed) = pass.note(self.at(&GRANTS, namespace).list("").await) else { return pass };
        let parse = |grant| {
            serde_json::from_value::<SccGrant>(grant).map_err(|error| Problem::RequestFailed(error.to_string()))
        };
        let mut grants: Vec<_> = listed.into_iter().filter_map(|grant| pass.note(parse(grant))).collect();
        pass.again = (!grants.is_empty()).then_some(RESYNC);
        match self.read(namespace, &grants).await {
            Ok((false, accesses)) => self.converge(namespace, &mut grants, accesses, &mut pass).await,
            // The namespace takes every binding with it, and waits for them itself. Until then, they name nobody.
            Ok((true, accesses)) => {
                for mut access in accesses.into_values() {
                    if let Err(problem) = access.converge(&self.api, namespace).await {
                        tracing::warn!(namespace, %problem, "leaving a binding to the deletion of its namespace");
                    }
                }
                for grant in &mut grants {
                    pass.note(grant.set_finalizer(&self.api, false).await);
                }
            }
            Err(problem) => {
                for grant in grants.iter_mut().filter(|_| matches!(problem, Problem::MissingPermission(_))) {
                    pass.note(grant.report(&self.api, &[(READY, State::Failed(problem.clone()))]).await);
                }
                pass.problems.push(problem);
            }
        }
        pass
    }

    fn at<'p>(&'p self, resource: &'p Resource, namespace: &'p str) -> KindInNamespace<'p> {
        KindInNamespace { api: &self.api, resource, namespace, granting: None }
    }

    /// Whether the namespace is being deleted, and the controller's objects by name.
    async fn read(
        &self,
        namespace: &str,
        grants: &[SccGrant],
    ) -> Result<(bool, BTreeMap<String, GrantObjects>), Problem> {
        let found = self.at(&NAMESPACES, "").get(namespace).await?;
        let is_ending = found.is_none_or(|found| !found["metadata"]["deletionTimestamp"].is_null());
        match self.accesses(namespace, grants).await {
            Err(_) if is_ending => Ok((true, BTreeMap::new())),
            accesses => Ok((is_ending, accesses?)),
        }
    }

    async fn accesses(&self, namespace: &str, grants: &[SccGrant]) -> Result<BTreeMap<String, GrantObjects>, Problem> {
        let (labels, mut accesses) = (managed(), BTreeMap::<String, GrantObjects>::new());
        let lists =
            futures::try_join!(self.at(&ROLES, namespace).list(&labels), self.at(&BINDINGS, namespace).list(&labels));
        let (roles, bindings) = lists?;
        for role in roles {
            accesses.entry(name(&role).into()).or_default().role.replace(role);
        }
        for binding in bindings {
            accesses.entry(name(&binding).into()).or_default().binding.replace(binding);
        }
        for (name, own) in grants.iter().into_group_map_by(|grant| grant.spec.target.object_name()) {
            let access = accesses.entry(name).or_default();
            access.target = Some(own[0].spec.target.clone());
            access.find_unlabelled(&self.api, namespace, own.iter().any(|grant| grant.was_granted())).await?;
        }
        Ok(accesses)
    }

    async fn converge(
        &self,
        namespace: &str,
        grants: &mut [SccGrant],
        mut accesses: BTreeMap<String, GrantObjects>,
        pass: &mut Pass,
    ) {
        let now = Timestamp::now();
        for grant in grants.iter_mut() {
            // Access is given even without the finalizer: a binding that no grant wants is removed in any case.
            if !grant.is_deleted() {
                pass.note(grant.set_finalizer(&self.api, true).await);
            }
            let access = accesses.entry(grant.spec.target.object_name()).or_default();
            access.accounts.extend(self.withheld(grant, now).is_none().then(|| grant.spec.service_account.clone()));
        }
        let mut failures = BTreeMap::new();
        for (name, access) in &mut accesses {
            if let Err(problem) = access.converge(&self.api, namespace).await {
                pass.problems.push(problem.clone());
                failures.insert(name.clone(), problem);
            }
        }
        let bound: BTreeMap<_, _> = accesses.iter().map(|(name, access)| (name, access.bound())).collect();
        for grant in grants {
            let name = grant.spec.target.object_name();
            let (access, account) = (&accesses[&name], &grant.spec.service_account);
            let is_bound = bound[&name].contains(account.as_str());
            let is_revoked = !access.has_orphan() && (!is_bound || access.accounts.contains(account));
            let ready = match (self.withheld(grant, now), failures.get(&name)) {
                (Some(_), _) if let Some(problem) = access.kept_by_stranger(account) => {
                    // No watch sees that binding go.
                    pass.problems.push(problem.clone());
                    State::Failed(problem)
                }
                (Some(_), _) if is_revoked && grant.is_deleted() => {
                    pass.note(grant.set_finalizer(&self.api, false).await);
                    continue;
                }
                (Some(state), _) if is_revoked => state,
                // A passing failure says nothing about the access.
                (_, Some(Problem::Conflict(_))) => continue,
                (None, Some(Problem::RequestFailed(_))) if is_bound => continue,
                (_, Some(problem)) => State::Failed(problem.clone()),
                (_, None) => State::Met(GRANTED, format!("RoleBinding `{name}` names service account `{account}`")),
            };
            grant.spec.expires_at.iter().filter(|end| end.0 > now).for_each(|end| pass.wake_at(end.0));
            let adopted = self.adopt(grant, matches!(ready, State::Met(..)), pass).await;
            let states: Vec<_> = [(READY, ready)].into_iter().chain(adopted.map(|state| (ADOPTED, state))).collect();
            pass.note(grant.report(&self.api, &states).await);
        }
    }

    /// Why a grant gives no access, if it gives none.
    fn withheld(&self, grant: &SccGrant, now: Timestamp) -> Option<State> {
        match &grant.spec.target {
            _ if grant.is_deleted() => Some(State::Unmet("Deleted", "the grant is being deleted".into())),
            _ if grant.has_expired(now) => Some(State::Unmet("Expired", "the grant has expired".into())),
            GrantedScc::ClusterRole(name) if !self.cluster_roles.contains(name) => {
                Some(State::Failed(Problem::NotListed(name.clone())))
            }
            _ => None,
        }
    }

    async fn adopt(&self, grant: &SccGrant, is_in_force: bool, pass: &mut Pass) -> Option<State> {
        let legacy = grant.spec.adopt.as_ref()?;
        let done = State::Met("Adopted", "the legacy access is removed".into());
        if grant.condition(ADOPTED).is_some_and(|adopted| adopted.status == "True") {
            return Some(done);
        }
        let ready = grant.condition(READY).filter(|ready| ready.status == "True");
        let since = ready.map_or(Timestamp::now(), |ready| ready.last_transition_time.0);
        let settled = since.saturating_add(SETTLING).unwrap_or(Timestamp::MAX);
        if !is_in_force || settled > Timestamp::now() {
            is_in_force.then(|| pass.wake_at(settled));
            return Some(State::Unmet("Waiting", "the legacy access stays until the grant is in force".into()));
        }
        Some(match (Adoption { api: &self.api, grant, legacy }).run().await {
            Ok(()) => done,
            Err(problem) => {
                pass.problems.push(problem.clone());
                State::Failed(problem)
            }
        })
    }
}
