//! What a pod says of how its programs are found.

use super::fields::{Fields, Held};
use crate::Text;

const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launches {
    /// Only of the containers that set something, by name.
    containers: Box<[(Text, Launch)]>,
    /// The volumes of ConfigMaps and Secrets that give some file an execute bit, or a mode of its own.
    executable: Box<[Text]>,
    /// The only one that the pod may run on.
    pub architecture: Option<Text>,
}

/// What one container sets in place of its image.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    pub working_dir: Text,
    pub search_path: SearchPath,
}

/// The variable `PATH`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum SearchPath {
    #[default]
    OfImage,
    Set(Text),
    /// It comes from another object or variable.
    Unknown,
}

impl Launches {
    pub fn read<'t, N: Fields<'t>>(spec: N) -> Self {
        let all = ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| spec.each(list));
        let launches = all.map(|container| (container, Launch::read(container)));
        let launches = launches.filter(|(_, launch)| *launch != Launch::default());
        let mut containers: Box<[(Text, _)]> =
            launches.map(|(one, launch)| (one.text("name").into(), launch)).collect();
        containers.sort_by(|a, b| a.0.cmp(&b.0));
        let executable = spec.each("volumes").filter(|volume| sets_execute_bit(*volume));
        let executable = executable.map(|volume| volume.text("name").into()).collect();
        Self { containers, executable, architecture: architecture(spec).map(Text::from) }
    }

    pub fn may_execute_from(&self, volume: &str) -> bool {
        self.executable.iter().any(|name| name == volume)
    }

    pub fn of(&self, container: &str) -> Option<&Launch> {
        self.containers.binary_search_by(|(name, _)| name.as_str().cmp(container)).ok().map(|at| &self.containers[at].1)
    }
}

impl Launch {
    fn read<'t, N: Fields<'t>>(container: N) -> Self {
        let variable = container.each("env").filter(|variable| variable.text("name") == "PATH").last();
        let search_path = match variable.map(|variable| variable.text("value")) {
            None => SearchPath::OfImage,
            Some(value) if value.is_empty() || names_variable(value) => SearchPath::Unknown,
            Some(value) => SearchPath::Set(value.into()),
        };
        Self { working_dir: container.text("workingDir").into(), search_path }
    }
}

fn sets_execute_bit<'t, N: Fields<'t>>(volume: N) -> bool {
    volume.field("configMap").or_else(|| volume.field("secret")).is_some_and(|source| {
        source.number("defaultMode").is_some_and(|mode| mode & 0o111 != 0)
            || source.each("items").any(|item| item.field("mode").is_some())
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

/// Whether the kubelet puts a variable into `text`.
pub fn names_variable(text: &str) -> bool {
    text.contains("$(")
}
