//! What a pod tells the kubelet beside its typed fields: how programs are found, and what goes into variables and files.

use std::{cell::LazyCell, sync::LazyLock};

use super::fields::{Fields, Held};
use crate::{
    Text,
    data_source::{DataVariable, DataVolume},
    route,
    route::Route,
    variables::{Expanded, Unpassable, Variables},
};

pub const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";
const USUAL_TERMINATION_PATH: &str = "/dev/termination-log";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launches {
    /// Only of the containers that set something, by name.
    containers: Box<[(Text, Launch)]>,
    /// In the order of the pod's `volumes`.
    pub volumes: Box<[DataVolume]>,
    /// The only one that the pod may run on.
    pub architecture: Option<Text>,
    /// With `setHostnameAsFQDN`, the pod's `hostname` and `subdomain`.
    pub full_host_name: Option<Box<[Text; 2]>>,
}

/// What one container sets in place of its image.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    pub working_dir: Text,
    /// The variable `PATH`.
    pub search_path: Option<Expanded>,
    /// The first word of `command`, or else of `args`, if a variable goes into it.
    pub first_word: Option<Expanded>,
    /// Each `subPathExpr`, by the position of its mount.
    sub_paths: Box<[(usize, Expanded)]>,
    /// Empty for the usual one.
    termination_path: Text,
    pub variables: Box<[DataVariable]>,
    /// The first literal argument or variable that no process can be given, from the container.
    pub unpassable: Option<(Route, Unpassable)>,
}

impl Launches {
    pub fn read<'t, N: Fields<'t>>(spec: N) -> Self {
        let all = ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| spec.each(list));
        let launches = all.map(|container| (container, Launch::read(container)));
        let launches = launches.filter(|(_, launch)| *launch != Launch::default());
        let mut containers: Box<[(Text, _)]> =
            launches.map(|(one, launch)| (one.text("name").into(), launch)).collect();
        containers.sort_by(|a, b| a.0.cmp(&b.0));
        // Every stored pod has the token's volume, whose files are always the same.
        let volumes =
            spec.each("volumes").enumerate().filter(|(_, one)| !one.text("name").starts_with("kube-api-access-"));
        let is_full = spec.field("setHostnameAsFQDN").is_some_and(|flag| flag.held() == Held::Bool(true));
        Self {
            containers,
            volumes: volumes.filter_map(|(index, volume)| DataVolume::read(index, volume)).collect(),
            architecture: architecture(spec).map(Text::from),
            full_host_name: is_full.then(|| ["hostname", "subdomain"].map(|key| spec.text(key).into()).into()),
        }
    }

    /// The files of the volume at `index`, if the kubelet writes them.
    pub fn volume(&self, index: usize) -> Option<&DataVolume> {
        self.volumes.binary_search_by_key(&index, |volume| volume.index).ok().map(|at| &self.volumes[at])
    }

    pub fn of(&self, container: &str) -> &Launch {
        static NONE: LazyLock<Launch> = LazyLock::new(Launch::default);
        let position = self.containers.binary_search_by(|(name, _)| name.as_str().cmp(container));
        position.map_or_else(|_| &*NONE, |at| &self.containers[at].1)
    }
}

impl Launch {
    fn read<'t, N: Fields<'t>>(container: N) -> Self {
        let variables = LazyCell::new(|| Variables::read(container));
        let sets_path = container.each("env").any(|variable| variable.text("name") == "PATH");
        let first = container.each("command").chain(container.each("args")).next().map(word);
        let expressions = container.each("volumeMounts").map(|mount| mount.text("subPathExpr")).enumerate();
        let termination_path = Some(container.text("terminationMessagePath"));
        Self {
            working_dir: container.text("workingDir").into(),
            search_path: sets_path.then(|| variables.get("PATH").cloned()).flatten(),
            first_word: first.filter(|word| word.contains('$')).map(|word| variables.expand(word)),
            sub_paths: (expressions.filter(|(_, text)| !text.is_empty()))
                .map(|(index, text)| (index, variables.expand(text)))
                .collect(),
            termination_path: termination_path
                .filter(|path| *path != USUAL_TERMINATION_PATH)
                .unwrap_or_default()
                .into(),
            variables: DataVariable::all(container),
            unpassable: unpassable(container),
        }
    }

    /// The `subPathExpr` of the mount at `index`.
    pub fn sub_path(&self, index: usize) -> Option<&Expanded> {
        self.sub_paths.binary_search_by_key(&index, |(own, _)| *own).ok().map(|at| &self.sub_paths[at].1)
    }

    pub fn termination_path(&self) -> &str {
        if self.termination_path.is_empty() { USUAL_TERMINATION_PATH } else { &self.termination_path }
    }
}

fn word<'t>(node: impl Fields<'t>) -> &'t str {
    if let Held::Text(text) = node.held() { text } else { "" }
}

fn unpassable<'t, N: Fields<'t>>(container: N) -> Option<(Route, Unpassable)> {
    let fault = |text: &str, more: usize| Unpassable::of(text.as_bytes().contains(&0), text.len() + more);
    let in_words = |list| {
        let mut words = container.each(list).enumerate();
        words.find_map(|(index, one)| fault(word(one), 0).map(|fault| (route![list, index], fault)))
    };
    in_words("command").or_else(|| in_words("args")).or_else(|| {
        container.each("env").enumerate().find_map(|(index, one)| {
            fault(one.text("value"), one.text("name").len() + 1).map(|fault| (route!["env", index, "name"], fault))
        })
    })
}

fn architecture<'t, N: Fields<'t>>(spec: N) -> Option<&'t str> {
    let selected = spec.field("nodeSelector").map(|selector| selector.text(ARCHITECTURE_LABEL));
    selected.filter(|name| !name.is_empty()).or_else(|| {
        let required = spec.follow(&["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"])?;
        let of_term = |term: N| {
            let is_about = |one: &N| one.text("key") == ARCHITECTURE_LABEL && one.text("operator") == "In";
            let expression = term.each("matchExpressions").find(is_about)?;
            let mut values = expression.each("values").map(N::held);
            if let (Some(Held::Text(only)), None) = (values.next(), values.next()) { Some(only) } else { None }
        };
        required.each("nodeSelectorTerms").map(of_term).reduce(|a, b| a.filter(|_| a == b))?
    })
}
