//! How objects get into a cluster.

/// Who merges a manifest into the stored object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ApplySide {
    Client,
    Server,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Installer {
    /// The input does not say.
    #[default]
    Unknown,
    Helm,
    Flux,
    ArgoCd,
}

/// How the objects of one chart, overlay or release are applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Install {
    pub installer: Installer,
    pub side: Option<ApplySide>,
    /// It creates or replaces whole objects, and so keeps no copy in an annotation.
    pub keeps_no_copy: bool,
    /// It deletes an object that it cannot update, and creates it again.
    pub recreates: bool,
}

impl Install {
    /// What holds for one object, by its `annotation`s.
    pub fn of_object<'a>(self, annotation: impl Fn(&str) -> Option<&'a str>) -> Self {
        let options = annotation("argocd.argoproj.io/sync-options").filter(|_| self.may_be(Installer::ArgoCd));
        let has = |option| options.is_some_and(|all| all.split(',').any(|one| one.trim() == option));
        let of_flux =
            |key: &str| annotation(key).filter(|_| self.may_be(Installer::Flux)).unwrap_or_default().to_lowercase();
        let is_hook = annotation("helm.sh/hook")
            .is_some_and(|hooks| hooks != "crd-install" && self.installer != Installer::Flux)
            || annotation("argocd.argoproj.io/hook").is_some() && self.may_be(Installer::ArgoCd);
        let replaces = has("Replace=true") || (self.installer == Installer::ArgoCd && self.keeps_no_copy);
        let side = match (has("ServerSideApply=true"), has("ServerSideApply=false")) {
            (true, _) => Some(ApplySide::Server),
            (_, true) => Some(ApplySide::Client),
            _ => self.side,
        };
        let is_never_updated = matches!(of_flux("kustomize.toolkit.fluxcd.io/ssa").as_str(), "ifnotpresent" | "ignore");
        let is_forced = of_flux("kustomize.toolkit.fluxcd.io/force") == "enabled" || (replaces && has("Force=true"));
        Self {
            side,
            keeps_no_copy: self.keeps_no_copy || replaces,
            recreates: self.recreates || is_hook || is_forced || is_never_updated,
            ..self
        }
    }

    fn may_be(self, installer: Installer) -> bool {
        self.installer == installer || self.installer == Installer::Unknown
    }

    /// Whether it applies in this way. `None` where the input does not say.
    pub fn applies(self, side: ApplySide) -> Option<bool> {
        if side == ApplySide::Client && self.keeps_no_copy { Some(false) } else { self.side.map(|own| own == side) }
    }
}
