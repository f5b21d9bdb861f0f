//! Gives a chart the dependencies that `helm dependency build` would put into it, without writing there.

use std::path::{Path, PathBuf};

use clearance_manifest::{deployed::shown, settings_in, to_yaml};
use itertools::Itertools;
use serde_json::json;

use crate::{
    Files, RenderContext,
    charts::{Chart, Dependency, Found, Metadata, Remote},
    failure::{FailureCause, RenderFailure},
    version,
};

/// A few charts that each depend on several of the others multiply.
const MOST_ADDED: usize = 500;
/// What a stand-in fails with, before the dependency's name.
const ABSENT: &str = "clearance lacks the dependency";

/// What was done to a chart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Completion {
    /// The charts that are being completed, the outermost first.
    open: Vec<PathBuf>,
    added: usize,
    /// Those that are not to be had, by name. Each has a stand-in, which fails only if the values turn it on.
    pub absent: Vec<(String, RenderFailure)>,
}

impl Completion {
    /// Adds to `chart`, which was read at `path`.
    pub fn of(
        chart: &mut Chart,
        path: &Path,
        disk: &Files,
        room: &mut u64,
        context: &RenderContext,
    ) -> Result<Self, RenderFailure> {
        let mut completion = Self::default();
        completion.add(chart, path, disk, room, context).map(|()| completion)
    }

    fn add(
        &mut self,
        chart: &mut Chart,
        path: &Path,
        disk: &Files,
        room: &mut u64,
        context: &RenderContext,
    ) -> Result<(), RenderFailure> {
        if self.open.iter().any(|above| above == path) {
            let circle = self.open.iter().skip_while(|above| *above != path).map(|one| shown(one)).join(" → ");
            return Err(RenderFailure::aborted(format!("its dependencies form a circle: {circle} → {}", shown(path))));
        }
        self.open.push(path.into());
        let locked: Metadata = settings_in(&chart.text("Chart.lock")).unwrap_or_default();
        for wanted in chart.metadata.dependencies.clone() {
            // Two aliases may be two versions. Otherwise Helm takes whichever version lies there.
            let has_twin =
                chart.metadata.dependencies.iter().any(|one| one.name == wanted.name && one.version != wanted.version);
            let fits = |own: &Metadata| {
                own.name == wanted.name && (!has_twin || version::satisfies(&own.version, &wanted.version))
            };
            if chart.subcharts.iter().any(|one| fits(&one.metadata)) {
                continue;
            }
            let pinned = locked
                .dependencies
                .iter()
                .find(|one| one.name == wanted.name && version::satisfies(&one.version, &wanted.version));
            let found = match wanted.repository.strip_prefix("file://") {
                Some(folder) => {
                    let at = disk.bounds.resolve(&path.join(folder))?;
                    Chart::read(&at, disk, room)
                        .map(|chart| Found { chart, path: at, disk: disk.clone() })
                        .map_err(Into::into)
                }
                None => {
                    let (repository, name) = (wanted.repository.clone(), wanted.name.clone());
                    let range = Remote { repository, name, version: wanted.version.clone(), ..Remote::default() };
                    let exact = pinned.map(|pinned| Remote { version: pinned.version.clone(), ..range.clone() });
                    // A folder of `--charts` need not have the very version that is pinned.
                    let is_given = |remote: &Remote| context.store.given(remote).is_some();
                    let exact = exact.filter(|exact| is_given(exact) || !is_given(&range));
                    context.store.find(exact.as_ref().unwrap_or(&range), room)
                }
            };
            self.added += 1;
            if self.added > MOST_ADDED {
                return Err(RenderFailure::aborted(format!("it has more than the limit of {MOST_ADDED} dependencies")));
            }
            chart.subcharts.push(match found {
                Ok(Found { chart: mut subchart, path: at, disk }) => {
                    self.add(&mut subchart, &at, &disk, room, context).map(|()| subchart)?
                }
                Err(failure) if failure.cause == FailureCause::Aborted => return Err(failure),
                Err(failure) => {
                    self.absent.push((wanted.name.clone(), failure));
                    stand_in(&wanted)
                }
            });
        }
        self.open.pop();
        Ok(())
    }

    /// Helm's failure, or the absent dependency that is behind it.
    pub fn explain(&self, failure: RenderFailure) -> RenderFailure {
        let said = &failure.gap.reason;
        let named = self.absent.iter().find(|(name, _)| said.contains(&format!("{ABSENT} {name};")));
        let suspect = self.absent.first().filter(|_| said.contains("no template") || said.contains("nil pointer"));
        named.or(suspect).map_or(failure, |(_, cause)| {
            RenderFailure::lacking(
                format!("a dependency of the chart is missing: {}", cause.gap.reason),
                &cause.gap.cure,
            )
        })
    }
}

fn stand_in(wanted: &Dependency) -> Chart {
    let (name, version) = (wanted.name.clone(), version::example(&wanted.version));
    let files = [
        ("Chart.yaml", to_yaml(&json!({"apiVersion": "v2", "name": name, "version": version}))),
        ("templates/absent.yaml", format!("{{{{ fail {} }}}}", json!(format!("{ABSENT} {name};")))),
    ];
    Chart {
        metadata: Metadata { name, version, ..Metadata::default() },
        files: files.into_iter().map(|(name, text)| (name.into(), text.into())).collect(),
        subcharts: Vec::new(),
    }
}
