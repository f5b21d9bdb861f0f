//! The ConfigMaps, Secrets and claims that a pod names.

use crate::{
    fields::{Fields, Held},
    route,
    route::Route,
};

/// One mention of another object in the pod's namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference<'t> {
    pub kind: &'static str,
    pub name: &'t str,
    /// From the pod to the name.
    pub route: Route,
    /// The keys that must be there, each with its route.
    pub keys: Vec<(&'t str, Route)>,
    /// The container whose variable it is. A volume holds up the whole pod.
    pub container: Option<&'t str>,
}

/// Those without which the pod cannot start. The kubelet passes over a volume that nothing mounts.
pub fn required<'t, N: Fields<'t>>(spec: N) -> Vec<Reference<'t>> {
    let mut found = Vec::new();
    let mut add = |kind, source: Option<N>, name: &'static str, container, at: &dyn Fn() -> Route| {
        let is_required = |source: &N| source.field("optional").is_none_or(|flag| flag.held() != Held::Bool(true));
        let Some(source) = source.filter(is_required) else { return };
        let own = source.field("key").map(|_| (source.text("key"), at().to("key")));
        let items = source
            .each("items")
            .enumerate()
            .map(|(index, item)| (item.text("key"), at().to("items").to(index).to("key")));
        found.push(Reference {
            kind,
            name: source.text(name),
            route: at().to(name),
            keys: own.into_iter().chain(items).collect(),
            container,
        });
    };
    let mut mounted = foldhash::HashSet::default();
    for list in ["initContainers", "containers"] {
        for (position, container) in spec.each(list).enumerate() {
            let name = Some(container.text("name"));
            mounted.extend(container.each("volumeMounts").map(|mount| mount.text("name")));
            for (index, source) in
                container.each("env").enumerate().filter_map(|(index, one)| Some((index, one.field("valueFrom")?)))
            {
                for (kind, key) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
                    add(kind, source.field(key), "name", name, &|| {
                        route!["spec", list, position, "env", index, "valueFrom", key]
                    });
                }
            }
            for (index, source) in container.each("envFrom").enumerate() {
                for (kind, key) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
                    add(kind, source.field(key), "name", name, &|| {
                        route!["spec", list, position, "envFrom", index, key]
                    });
                }
            }
        }
    }
    for (index, volume) in spec.each("volumes").enumerate() {
        let at = |key: &str| route!["spec", "volumes", index, key];
        add("PersistentVolumeClaim", volume.field("persistentVolumeClaim"), "claimName", None, &|| {
            at("persistentVolumeClaim")
        });
        if mounted.contains(volume.text("name")) {
            add("ConfigMap", volume.field("configMap"), "name", None, &|| at("configMap"));
            add("Secret", volume.field("secret"), "secretName", None, &|| at("secret"));
            for (position, source) in
                volume.field("projected").into_iter().flat_map(|own| own.each("sources")).enumerate()
            {
                for (kind, key) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
                    add(kind, source.field(key), "name", None, &|| at("projected").to("sources").to(position).to(key));
                }
            }
        }
    }
    found
}
