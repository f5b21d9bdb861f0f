//! Job.

use clearance_cluster::Cluster;
use clearance_model::{
    data::validation_features::{ELASTIC_JOBS, JOB_REPLACEMENT_POLICY, MUTABLE_SUSPENDED_JOBS},
    json_edit::{each_mut, entry, fill},
    names,
};
use serde_json::{Value, json};

use super::KindRules;
use crate::{
    common,
    field::Field,
    pod,
    pod::defaults::complete_template,
    update::change::{Changes, IMMUTABLE},
};

pub(super) const RULES: KindRules = KindRules { defaults, validate, update, ..KindRules::USUAL };

const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

fn defaults(cluster: &Cluster, job: &mut Value) {
    if let Some(labels) = job.pointer("/spec/template/metadata/labels").cloned() {
        fill(entry(job, "metadata"), json!({"labels": labels}));
    }
    let spec = entry(job, "spec");
    complete_as_template(spec);
    if spec["completions"].is_null() && spec["parallelism"].is_null() {
        fill(spec, json!({"completions": 1}));
    }
    let retries = if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX };
    fill(
        spec,
        json!({"parallelism": 1, "backoffLimit": retries, "completionMode": "NonIndexed", "suspend": false, "manualSelector": false}),
    );
    if cluster.has(JOB_REPLACEMENT_POLICY) {
        let policy = if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
        fill(spec, json!({"podReplacementPolicy": policy}));
    }
}

/// The defaults that it has in a CronJob too.
pub(super) fn complete_as_template(spec: &mut Value) {
    complete_template(entry(spec, "template"));
    for rule in spec.get_mut("podFailurePolicy").into_iter().flat_map(|policy| each_mut(policy, "rules")) {
        each_mut(rule, "onPodConditions").for_each(|condition| fill(condition, json!({"status": "True"})));
    }
}

fn validate(job: &Field<'_, '_>) {
    let (spec, name) = (job.at("spec"), job.at("metadata.name"));
    validate_spec(&spec, !spec.has("parallelism"));
    let selector = spec.at("selector");
    common::label_selector(&selector);
    if spec.at("manualSelector").is_true() {
        let misses = common::misses(&selector, &common::string_map(&spec.at("template.metadata.labels")));
        selector.required().invalid_if(misses, "`selector` does not match template `labels`");
    } else {
        // It goes into a label of each pod.
        name.invalid_if(name.text().len() > 63, "must be no more than 63 characters");
        let generated =
            NAME_LABELS.map(|key| (key, name.text())).into_iter().chain(UID_LABELS.map(|key| (key, "a new UID")));
        for (key, wanted) in generated.clone() {
            spec.entry("template.metadata.labels", key).one_of(&[wanted]);
        }
        selector.invalid_if(common::misses(&selector, &generated.collect()), "`selector` not auto-generated");
    }
    if spec.at("completionMode").text() == "Indexed" {
        let last = spec.at("completions").number().unwrap_or(1) - 1;
        name.is(|name| names::dns_label(&format!("{name}-{last}")).filter(|_| last >= 0));
    }
}

/// `completes_once` is whether `completions` is 1 by default.
pub(super) fn validate_spec(spec: &Field<'_, '_>, completes_once: bool) {
    for key in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ] {
        spec.at(key).at_least(0);
    }
    spec.at("managedBy").is(names::domain_prefixed_path).at_most_bytes(spec.at("managedBy").text().len(), 63);
    spec.at("backoffLimitPerIndex").required_if(spec.has("maxFailedIndexes"), "when maxFailedIndexes is specified");
    if spec.at("completionMode").one_of(&["NonIndexed", "Indexed"]).text() == "Indexed" {
        let completions = spec
            .at("completions")
            .required_if(!completes_once, "when completion mode is Indexed")
            .number()
            .unwrap_or(1);
        let is_large = completions > 100_000 && spec.has("backoffLimitPerIndex");
        let most = if is_large { 10_000 } else { 100_000 };
        spec.at("parallelism").at_most(most);
        spec.at("maxFailedIndexes")
            .required_if(is_large, "must be specified when completions is above 100000")
            .at_most(completions.min(most));
        spec.with("successPolicy", |policy| success_policy(policy, completions));
    } else {
        for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            spec.with(key, |field| field.invalid("requires indexed completion mode"));
        }
    }
    let has_policy = spec.has("podFailurePolicy");
    spec.at("podReplacementPolicy").one_of(if has_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] });
    spec.at("podFailurePolicy.rules").at_most_items(20);
    spec.each("podFailurePolicy.rules", |rule| failure_rule(spec, rule));
    pod::template(&spec.at("template"));
    let restart = spec.at("template.spec.restartPolicy");
    match restart.text() {
        "" | "Always" => restart.missing("valid values: \"OnFailure\", \"Never\""),
        policy => {
            _ = restart.invalid_if(
                has_policy && policy == "OnFailure",
                "only \"Never\" is supported when podFailurePolicy is specified",
            )
        }
    }
}

fn failure_rule(spec: &Field<'_, '_>, rule: &Field<'_, '_>) {
    let action = rule.at("action");
    action.required().one_of(&["Count", "FailIndex", "FailJob", "Ignore"]);
    action.invalid_if(
        action.text() == "FailIndex" && !spec.has("backoffLimitPerIndex"),
        "requires the backoffLimitPerIndex to be set",
    );
    rule.exactly_one(&["onExitCodes", "onPodConditions"], "requirement");
    for condition in rule.items("onPodConditions") {
        condition.at("type").required().is(names::qualified);
        condition.at("status").one_of(&["False", "True", "Unknown"]);
    }
    let Some(exit) = rule.get("onExitCodes") else { return };
    let is_in = exit.at("operator").required().one_of(&["In", "NotIn"]).text() == "In";
    let containers = || spec.items("template.spec.containers").chain(spec.items("template.spec.initContainers"));
    let why = "must be one of the container or initContainer names in the pod template";
    exit.at("containerName").is(|name| containers().all(|one| one.at("name").text() != name).then_some(why));
    let codes: Vec<_> = exit.items("values").filter_map(|code| code.number()).collect();
    exit.at("values")
        .required()
        .at_most_items(255)
        .invalid_if(!codes.is_sorted_by(|one, next| one < next), "must be ordered, and have no duplicate")
        .invalid_if(is_in && codes.contains(&0), "must not be 0 for the In operator");
}

fn success_policy(policy: &Field<'_, '_>, completions: i64) {
    policy.at("rules").required().at_most_items(20);
    for rule in policy.items("rules") {
        let (count, indexes) = (rule.at("succeededCount"), rule.at("succeededIndexes"));
        let listed = if indexes.is_set() { count_indexes(indexes.text(), completions) } else { Some(completions) };
        indexes.invalid_if(
            listed.is_none(),
            "error parsing succeededIndexes: they must rise, and be less than completions",
        );
        count.required_if(!indexes.is_set(), "at least one of succeededCount or succeededIndexes must be specified");
        count.between(0, listed.unwrap_or(completions));
    }
}

/// How many indexes a list such as `1,3-5` names.
fn count_indexes(list: &str, completions: i64) -> Option<i64> {
    let step = |(total, previous): (i64, i64), interval: &str| {
        let (first, last) = interval.split_once('-').unwrap_or((interval, interval));
        let (first, last): (i64, i64) = (first.parse().ok()?, last.parse().ok()?);
        (previous < first && (first < last || !interval.contains('-')) && last < completions)
            .then(|| (total + last - first + 1, last))
    };
    list.split(',').filter(|_| !list.is_empty()).try_fold((0, -1), step).map(|(total, _)| total)
}

fn update(job: &Changes<'_>) {
    job.immutable(&[
        "spec.selector",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.backoffLimitPerIndex",
        "spec.managedBy",
        "spec.successPolicy",
    ]);
    let new = &job.new["spec"];
    if new["completionMode"] != "Indexed" || !job.cluster.has(ELASTIC_JOBS) {
        job.immutable(&["spec.completions"]);
    } else if new["completions"] != new["parallelism"] {
        job.fixed("spec.completions", &[], "Invalid value: can only be modified in tandem with spec.parallelism");
    }
    let (mut mutable, is_free) = (Vec::new(), job.cluster.has(MUTABLE_SUSPENDED_JOBS));
    if job.old["spec"]["suspend"] == true && (is_free || job.old["status"]["startTime"].is_null()) {
        mutable.extend(["metadata", "spec.nodeSelector", "spec.tolerations", "spec.schedulingGates"]);
        let keeps = |key| job.first(&format!("spec.template.spec.affinity.{key}"), &[]).is_none();
        mutable.extend((keeps("podAffinity") && keeps("podAntiAffinity")).then_some("spec.affinity"));
        mutable
            .extend(["spec.containers.*.resources", "spec.initContainers.*.resources"].into_iter().filter(|_| is_free));
    }
    job.fixed("spec.template", &mutable, IMMUTABLE);
}
