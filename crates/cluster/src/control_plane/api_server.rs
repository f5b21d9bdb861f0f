//! One API server's flags, however they were written.

use clearance_model::{
    Text,
    data::admission_plugins,
    edit::{Change, Edit},
    route::{Origin, Place, Route},
    version::KubeVersion,
};
use serde_json::json;

use super::{Authorizer, Release};

/// How an API server is described, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServerSource {
    /// A Deployment or another controller.
    Controller,
    Gardener,
    Kubeadm,
    StaticPod,
}

/// An API server.
#[derive(Clone, Debug)]
pub struct ApiServer {
    pub installer: ServerSource,
    /// The release that the description names.
    pub release: Option<Release>,
    /// In the order written. The installer's own are included.
    pub flags: Vec<Flag>,
    /// Where flags are written.
    pub route: Route,
    pub(super) form: FlagsForm,
}

/// One flag.
#[derive(Clone, Debug)]
pub struct Flag {
    /// Without the dashes.
    pub name: Text,
    pub value: Text,
    /// Where it is written, or would be.
    pub route: Route,
    pub(super) spelling: Spelling,
}

/// What stands at a flag's route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// `--name=value`.
    Argument,
    /// The value alone.
    Value,
    /// Something that no single edit changes, such as a shell script.
    Embedded,
    /// Nothing: the installer adds the flag.
    Implied,
}

/// What stands at a server's route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FlagsForm {
    /// A list of `--name=value`.
    Arguments,
    /// A mapping from name to value.
    Mapping,
    /// A list of `{name, value}`.
    Pairs,
    /// Something that no single edit changes.
    Embedded,
}

impl Flag {
    pub(super) fn new(name: &str, value: &str, route: Route, spelling: Spelling) -> Self {
        Self { name: name.replace('_', "-").into(), value: value.into(), route, spelling }
    }

    /// Whether the value is filled in later, by the kubelet, a shell or a template.
    pub fn is_variable(&self) -> bool {
        self.value.contains(['$', '`']) || self.value.contains("{{")
    }

    /// Whether the installer adds this flag by itself.
    pub fn is_implied(&self) -> bool {
        self.spelling == Spelling::Implied
    }
}

/// The flags that choose admission plugins.
const PLUGIN_FLAGS: [&str; 3] = ["admission-control", "enable-admission-plugins", "disable-admission-plugins"];

impl ApiServer {
    /// The last flag with this name.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    /// Each item of a list flag. When the flag is repeated, the lists add up.
    pub fn list<'s>(&'s self, name: &str) -> impl Iterator<Item = (&'s str, &'s Flag)> {
        let flags = self.flags.iter().filter(move |flag| flag.name == name);
        flags.flat_map(|flag| flag.value.split(',').filter(|item| !item.is_empty()).map(move |item| (item, flag)))
    }

    /// The flag by which a list flag holds `item`.
    pub fn listing(&self, name: &str, item: &str) -> Option<&Flag> {
        self.list(name).find(|(listed, _)| *listed == item).map(|(_, flag)| flag)
    }

    /// The chain of authorizers, unless `--authorization-config` leaves it to a file.
    pub fn modes(&self) -> Option<Vec<Authorizer>> {
        let modes: Vec<_> = self.list("authorization-mode").map(|(name, _)| Authorizer::named(name)).collect();
        match self.flag("authorization-config") {
            _ if !modes.is_empty() => Some(modes),
            Some(_) => None,
            None => Some(vec![Authorizer::AlwaysAllow]),
        }
    }

    /// The flag that turns an admission plugin on.
    pub fn enabling(&self, plugin: &str) -> Option<&Flag> {
        self.listing("admission-control", plugin).or_else(|| self.listing("enable-admission-plugins", plugin))
    }

    /// Each plugin that a flag names, to turn it on or off.
    pub fn named_plugins(&self) -> impl Iterator<Item = (&str, &Flag)> {
        PLUGIN_FLAGS.into_iter().flat_map(|name| self.list(name))
    }

    /// Whether an admission plugin is on under `version`, unless a variable hides that.
    pub fn plugin(&self, name: &str, version: KubeVersion) -> Option<bool> {
        if self.enabling(name).is_some() {
            Some(true)
        } else if self.listing("disable-admission-plugins", name).is_some() {
            Some(false)
        } else if self.named_plugins().any(|(_, flag)| flag.is_variable()) {
            None
        } else {
            let by_default = admission_plugins::named(name).is_some_and(|plugin| plugin.is_default_in(version));
            Some(by_default && self.flag("admission-control").is_none())
        }
    }

    /// A feature gate's value, if a flag sets it.
    pub fn gate(&self, name: &str) -> Option<bool> {
        let gates = self.list("feature-gates").filter_map(|(gate, _)| gate.split_once('='));
        let (_, value) = gates.filter(|(key, _)| key.trim().trim_start_matches("kube:") == name).last()?;
        match value.trim() {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    /// The older release that `--emulated-version` makes the server behave as.
    pub fn emulated(&self) -> Option<Release> {
        self.list("emulated-version").find_map(|(version, _)| Release::parse(version.trim_start_matches("kube=")))
    }

    /// Turns an admission plugin on, whatever the other flags say.
    pub fn enable(&mut self, plugin: &str) {
        self.flags.push(Flag::new("enable-admission-plugins", plugin, self.route.clone(), Spelling::Implied));
    }

    /// Where a flag is written, or where it would go.
    pub fn route_of(&self, name: &str) -> Route {
        self.flag(name).map_or(&self.route, |flag| &flag.route).clone()
    }
}

impl ApiServer {
    /// The edit of the object at `origin` that gives a flag this value, where one edit can.
    pub fn set_flag(&self, origin: Origin, name: &str, value: &str) -> Option<Edit> {
        let argument = || json!(format!("--{name}={value}"));
        let written: Vec<_> = self.flags.iter().filter(|flag| flag.name == name && !flag.is_implied()).collect();
        let (route, change) = match (written.as_slice(), self.form) {
            ([flag], _) if flag.spelling == Spelling::Argument => (flag.route.clone(), Change::Set(argument())),
            ([flag], _) if flag.spelling == Spelling::Value => (flag.route.clone(), Change::Set(json!(value))),
            ([], FlagsForm::Arguments) => (self.route.clone(), Change::Append(argument())),
            ([], FlagsForm::Mapping) => (self.route.clone().to(name), Change::Set(json!(value))),
            ([], FlagsForm::Pairs) => (self.route.clone(), Change::Append(json!({"name": name, "value": value}))),
            _ => return None,
        };
        Some(Edit { place: Place { origin, route }, change })
    }
}
