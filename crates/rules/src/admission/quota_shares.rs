//! What the objects under review take of each quota, together.

use clearance_model::{
    Object, address::ByAddress, amount::Amount, limits::Quota, resources::ResourceList, review::Operation,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::survey::{Survey, Traced};

/// Some pods of one workload, or one other object, and what each takes of a quota.
pub(super) struct Share<'s, 'c> {
    pub traced: Traced<'s, 'c>,
    pub count: i64,
    pub usage: &'s ResourceList,
}

impl Share<'_, '_> {
    pub fn of(&self, name: &str) -> Amount {
        self.usage.get(name).unwrap_or_default() * self.count
    }
}

pub(super) struct Shares<'s, 'c> {
    pub new: Vec<Share<'s, 'c>>,
    /// The stored workloads that those replace.
    replaced: Vec<Share<'s, 'c>>,
}

fn sum(shares: &[Share<'_, '_>], resource: &str) -> Amount {
    shares.iter().fold(Amount::default(), |sum, share| sum + share.of(resource))
}

impl Shares<'_, '_> {
    pub fn needed(&self, resource: &str) -> Amount {
        sum(&self.new, resource)
    }

    /// What is in use, and stays so.
    pub fn of_others(&self, quota: &Quota, resource: &str) -> Amount {
        let others = quota.status.used.get(resource).unwrap_or_default() + sum(&self.replaced, resource) * -1;
        if others.nanos() > 0 { others } else { Amount::default() }
    }
}

pub(super) fn by_quota<'s, 'c>(survey: &'s Survey<'c>) -> Vec<(&'c Object<Quota>, Shares<'s, 'c>)> {
    let mut by_quota = HashMap::<_, [Vec<_>; 2]>::default();
    for traced in
        survey.judged.iter().map(Traced::of).chain(survey.traces().filter(|traced| traced.workload().is_none()))
    {
        let (is_stored, count) = traced.workload().map_or((false, 1), |judged| {
            let count = match judged.workload.kind {
                "PodTemplate" | "CronJob" => 0,
                "Pod" => judged.replicas as i64,
                _ => judged.workload.replicas.unwrap_or(1).into(),
            };
            (judged.workload.is_stored(), count)
        });
        let is_new =
            traced.workload().is_none_or(|judged| judged.is_reported()) && traced.trace.admitted() != Some(false);
        for charge in traced.trace.charges.iter().filter(|_| is_stored || is_new) {
            // A quota's use has the other objects that exist, and only a live cluster tells which those are.
            let may_exist = traced.trace.operation == Operation::Update || survey.cluster.settings.stored.is_none();
            if traced.workload().is_some() || charge.quota.status.used.is_empty() || !may_exist {
                by_quota.entry(ByAddress(charge.quota)).or_default()[usize::from(is_stored)].push(Share {
                    traced,
                    count,
                    usage: &charge.usage,
                });
            }
        }
    }
    let name = |share: &Share<'_, '_>| share.traced.object().full_name();
    let with_shares = |(ByAddress(quota), [new, mut replaced]): (_, [Vec<Share<'s, 'c>>; 2])| {
        // Namesakes are alternatives, of which one is deployed.
        let new = new.into_iter().unique_by(name).collect_vec();
        let names: HashSet<_> = new.iter().map(name).collect();
        replaced.retain(|share| names.contains(&name(share)));
        (quota, Shares { new, replaced })
    };
    by_quota.into_iter().sorted_by_key(|(ByAddress(quota), _)| quota.origin).map(with_shares).collect()
}
