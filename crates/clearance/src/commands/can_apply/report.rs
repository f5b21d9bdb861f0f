//! What `can-apply` prints.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use clearance_manifest::to_yaml;
use clearance_model::{
    route::{Place, Route},
    wording::counted,
};
use clearance_plans::{
    access_review::{AccessReview, ReviewScope, Risk},
    install::{Install, InstallOutcome, Installer, ObjectVerdict},
};
use clearance_run::{Loaded, output::escape::inert};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::installs::UNNAMED_RELEASE;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InstallReport<'r> {
    version: u32,
    pub allowed: Option<bool>,
    objects: Vec<ObjectJson<'r>>,
    grant: &'r [Value],
    /// What else the grant lets its holder do.
    dangers: Vec<String>,
    #[serde(skip)]
    is_for_an_administrator: bool,
    /// The objects that are not allowed even with the grant.
    remaining: Vec<ObjectJson<'r>>,
    not_judged: Vec<String>,
    assumptions: Vec<String>,
}

#[derive(Serialize)]
struct ObjectJson<'r> {
    kind: &'r str,
    namespace: &'r str,
    name: &'r str,
    allowed: Option<bool>,
    reason: String,
    #[serde(skip)]
    reasons: &'r [String],
    file: String,
    line: Option<u32>,
    user: Option<&'r str>,
    installer: String,
}

fn entries<'r>(verdicts: &'r [ObjectVerdict], installs: &'r [Install], loaded: &Loaded) -> Vec<ObjectJson<'r>> {
    let is_written = |verdict: &&ObjectVerdict| verdict.origin.line > 0;
    let places = verdicts.iter().filter(is_written).map(|one| Place { origin: one.origin, route: Route::default() });
    let places = places.collect_vec();
    let mut locations = loaded.sources.locate(&places.iter().collect_vec()).into_iter();
    let entry = |verdict: &'r ObjectVerdict| {
        let (install, location) =
            (&installs[verdict.install], is_written(&verdict).then(|| locations.next()).flatten());
        ObjectJson {
            kind: &verdict.kind,
            namespace: &verdict.namespace,
            name: &verdict.name,
            allowed: verdict.allowed,
            reason: verdict.reasons.join("; "),
            reasons: &verdict.reasons,
            file: location
                .as_ref()
                .map_or(loaded.sources.name(verdict.origin.source), |at| loaded.sources.file(at))
                .into(),
            line: location.map(|at| at.line),
            user: install.user.as_ref().ok().map(|user| user.name.as_str()),
            installer: install.installer.to_string(),
        }
    };
    verdicts.iter().map(entry).collect()
}

/// What `access` finds once `grant` is applied, and has its start in that grant: each risk with its namespaces.
fn dangers(grant: &[Value], loaded: &Loaded) -> BTreeMap<Risk, BTreeSet<String>> {
    let mut dangers = BTreeMap::<_, BTreeSet<_>>::new();
    let Some(granted) = (!grant.is_empty()).then(|| loaded.changed(|_| None, grant)) else { return dangers };
    let is_of_grant = |place: &Place| !place.origin.is_built_in() && loaded.sources.get(place.origin.source).is_none();
    let review = AccessReview::new(&granted.cluster, &ReviewScope::default());
    let holders =
        review.subjects.iter().filter(|subject| subject.bindings.iter().any(|bound| is_of_grant(&bound.place())));
    for exposure in holders.flat_map(|subject| &subject.risks) {
        if exposure.via.iter().filter_map(|link| link.place.as_ref()).any(is_of_grant) {
            dangers.entry(exposure.risk).or_default().insert(exposure.scope.into());
        }
    }
    dangers
}

fn describe(risk: Risk, scopes: &BTreeSet<String>) -> String {
    match risk {
        Risk::ClusterAdmin => risk.words().into(),
        _ if scopes.contains("") => format!("{} everywhere ({risk})", risk.words()),
        _ => format!("{} in {} ({risk})", risk.words(), scopes.iter().join(", ")),
    }
}

/// Those that are not allowed, each once: overlays of one base repeat each other.
fn hindered<'e>(objects: &'e [ObjectJson<'e>]) -> impl Iterator<Item = &'e ObjectJson<'e>> {
    let hindered = objects.iter().filter(|object| object.allowed != Some(true));
    hindered.unique_by(|&one| (one.user, one.kind, one.namespace, one.name, &one.file, &one.reason))
}

impl<'r> InstallReport<'r> {
    pub fn new(
        outcome: &'r InstallOutcome,
        installs: &'r [Install],
        loaded: &Loaded,
        mut assumptions: Vec<String>,
    ) -> Self {
        let unread = loaded.errors.iter().map(ToString::to_string);
        let unrendered = outcome.unjudged.iter().map(|finding| format!("{}; {}", finding.message, finding.help));
        let not_judged = unrendered.chain(unread).unique().collect_vec();
        let has = |allowed| outcome.objects.iter().any(|object| object.allowed == allowed);
        let is_unnamed = |install: &Install| {
            matches!(install.installer, Installer::Helm | Installer::Helm3) && install.release.1 == UNNAMED_RELEASE
        };
        if !outcome.grant.is_empty() && installs.iter().any(is_unnamed) {
            assumptions.push(format!(
                "the grant assumes a release called `{UNNAMED_RELEASE}`: give yours with --release-name"
            ));
        }
        assumptions.extend_from_slice(&outcome.assumptions);
        let dangers = dangers(&outcome.grant, loaded);
        Self {
            version: 1,
            allowed: if has(Some(false)) { Some(false) } else { (!has(None) && not_judged.is_empty()).then_some(true) },
            objects: entries(&outcome.objects, installs, loaded),
            grant: &outcome.grant,
            is_for_an_administrator: dangers.iter().any(|(_, scopes)| scopes.contains("")),
            dangers: dangers.iter().map(|(risk, scopes)| describe(*risk, scopes)).collect(),
            remaining: entries(&outcome.remaining, installs, loaded),
            not_judged,
            assumptions,
        }
    }

    pub fn write_grant(&self, out: &mut dyn Write) -> io::Result<()> {
        self.grant.iter().try_for_each(|object| write!(out, "---\n{}", to_yaml(object)))
    }

    pub fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        for ((user, installer), objects) in &hindered(&self.objects).chunk_by(|object| (object.user, &object.installer))
        {
            writeln!(out, "With {installer}{}:", user.map(|user| format!(", as {}", inert(user))).unwrap_or_default())?;
            objects.into_iter().try_for_each(|object| object.write(colour, out))?;
            writeln!(out)?;
        }
        if !self.grant.is_empty() {
            writeln!(out, "Ask for this grant, which `-o grant` prints alone:")?;
            self.write_grant(out)?;
            if !self.dangers.is_empty() {
                writeln!(out, "\nThe grant also lets its holder:")?;
                self.dangers.iter().try_for_each(|danger| writeln!(out, "  {}", inert(danger)))?;
            }
            if self.is_for_an_administrator {
                writeln!(out, "Consider having an administrator install this instead.")?;
            }
            if self.remaining.is_empty() {
                writeln!(out, "\nJudged again with the grant, every object is allowed.\n")?;
            } else {
                writeln!(out, "\nJudged again with the grant, these remain:")?;
                hindered(&self.remaining).try_for_each(|object| object.write(colour, out))?;
                writeln!(out)?;
            }
        }
        self.not_judged.iter().try_for_each(|gap| writeln!(out, "not judged: {}", inert(gap)))?;
        self.assumptions.iter().try_for_each(|assumption| writeln!(out, "assumed: {}", inert(assumption)))?;
        let count = |allowed| self.objects.iter().filter(|object| object.allowed == allowed).count();
        let counts = [(count(Some(true)), "allowed"), (count(Some(false)), "refused"), (count(None), "unknown")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("; {count} {word}")).join("");
        let answer = self.allowed.map_or("unknown", |allowed| if allowed { "yes" } else { "no" });
        writeln!(
            out,
            "{answer}: {}{counts}. Admission is not judged here: run `clearance check`",
            counted(self.objects.len(), "object")
        )
    }
}

impl ObjectJson<'_> {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let (word, tint) =
            if self.allowed.is_some() { ("refused", AnsiColor::Red) } else { ("unknown", AnsiColor::Yellow) };
        let style = if colour { tint.on_default().bold() } else { Style::new() };
        let name = [self.namespace, self.name].into_iter().filter(|part| !part.is_empty()).join("/");
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        writeln!(out, "  {style}{word}{style:#} {}", inert(&format!("{} {name} ({}{line})", self.kind, self.file)))?;
        self.reasons.iter().try_for_each(|reason| writeln!(out, "    {}", inert(reason)))
    }
}
