//! The fields of a pod that say where and how it runs.

use clearance_model::{
    data::pod_features::COMPARING_TOLERATIONS,
    fields::{Fields, Held},
};

use super::{field::Field, names};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn validate<'t, N: Fields<'t>>(spec: &Field<'_, N>) {
    spec.one_of("restartPolicy", &["Always", "OnFailure", "Never"]);
    spec.one_of("preemptionPolicy", &["PreemptLowerPriority", "Never"]);
    let dns = spec.one_of("dnsPolicy", &["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    if dns == "None" && spec.node.field("dnsConfig").is_none_or(|config| config.each("nameservers").next().is_none()) {
        spec.flaw("dnsConfig", "Required value: must provide at least one DNS nameserver when `dnsPolicy` is None");
    }
    for key in ["serviceAccountName", "nodeName", "priorityClassName"] {
        spec.formed(key, names::dns_subdomain);
    }
    for key in ["hostname", "subdomain"] {
        spec.formed(key, names::dns_label);
    }
    spec.within("activeDeadlineSeconds", 1..=i32::MAX.into());
    spec.within("terminationGracePeriodSeconds", i64::MIN..=i64::MAX);
    let is_on = |key| spec.node.field(key).is_some_and(|flag| flag.held() == Held::Bool(true));
    if is_on("shareProcessNamespace") && is_on("hostPID") {
        spec.invalid("shareProcessNamespace", true, "ShareProcessNamespace and HostPID cannot both be enabled");
    }
    spec.with("nodeSelector", names::labels);
    spec.each("tolerations", toleration);
    spec.each("topologySpreadConstraints", |constraint| {
        if constraint.within("maxSkew", 1..=i64::MAX).is_none() {
            constraint.flaw("maxSkew", "Required value");
        }
        constraint.required("topologyKey");
        constraint.required("whenUnsatisfiable");
        constraint.one_of("whenUnsatisfiable", &["DoNotSchedule", "ScheduleAnyway"]);
    });
    spec.with("affinity", affinity);
}

fn toleration<'t, N: Fields<'t>>(toleration: &Field<'_, N>) {
    let (key, value) = (toleration.formed("key", names::qualified), toleration.text("value"));
    let effect = toleration.one_of("effect", &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    match toleration.one_of("operator", &["Equal", "Exists", "Gt", "Lt"]) {
        "Exists" if !value.is_empty() => {
            toleration.invalid("value", value, "value must be empty when `operator` is 'Exists'")
        }
        "Exists" => {}
        operator if key.is_empty() => {
            toleration.invalid("operator", operator, "operator must be Exists when `key` is empty")
        }
        operator @ ("Gt" | "Lt") => {
            let reason = format!("Unsupported value: {operator:?}: supported values: \"Equal\", \"Exists\"");
            toleration.flaw_unless(COMPARING_TOLERATIONS, "operator", reason);
        }
        _ => _ = toleration.formed("value", names::label_value),
    }
    if toleration.has("tolerationSeconds") && effect != "NoExecute" {
        toleration.invalid("effect", effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
    }
}

fn affinity<'t, N: Fields<'t>>(affinity: &Field<'_, N>) {
    let weigh = |weighted: &Field<'_, N>| {
        if weighted.within("weight", 1..=100).is_none() {
            weighted.flaw("weight", "Required value");
        }
    };
    affinity.with("nodeAffinity", |nodes| {
        nodes.with(REQUIRED, |selector| {
            if selector.node.each("nodeSelectorTerms").next().is_none() {
                selector.flaw("nodeSelectorTerms", "Required value: must have at least one node selector term");
            }
            selector.each("nodeSelectorTerms", node_term);
        });
        nodes.each(PREFERRED, |weighted| {
            weigh(weighted);
            weighted.with("preference", node_term);
        });
    });
    for kind in ["podAffinity", "podAntiAffinity"] {
        let term = |term: &Field<'_, N>| _ = term.required("topologyKey");
        affinity.with(kind, |pods| {
            pods.each(REQUIRED, term);
            pods.each(PREFERRED, |weighted| {
                weigh(weighted);
                weighted.with("podAffinityTerm", term);
            });
        });
    }
}

fn node_term<'t, N: Fields<'t>>(term: &Field<'_, N>) {
    term.each("matchExpressions", |requirement| {
        requirement.formed("key", names::qualified);
        let has_values = requirement.node.each("values").next().is_some();
        match requirement.one_of("operator", &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]) {
            "Exists" | "DoesNotExist" if has_values => {
                requirement
                    .flaw("values", "Forbidden: may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
            }
            "In" | "NotIn" | "Gt" | "Lt" if !has_values => requirement.flaw("values", "Required value"),
            _ => {}
        }
    });
}
