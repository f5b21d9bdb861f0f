//! Gives a chart the dependencies that `helm dependency build` would put into it, without writing there.

use std::path::Path;

use clearance_manifest::{deployed::real_path, settings_in, to_yaml};
use serde_json::json;

use super::{
    chart::{Chart, Dependency, Metadata},
    store::Remote,
    version,
};
use crate::{Workshop, program::Failure};

/// Dependencies by `file://` can form a circle.
const MOST_NESTED: usize = 8;
/// What a stand-in fails with, before the dependency's name.
const ABSENT: &str = "clearance lacks the dependency";

/// What was done to a chart.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub has_added: bool,
    /// Those that are not to be had, by name. Each has a stand-in, which fails only if the values turn it on.
    pub absent: Vec<(String, Failure)>,
}

impl Completion {
    /// Adds to `chart`, which was read at `path`.
    pub fn of(chart: &mut Chart, path: &Path, workshop: &Workshop) -> Self {
        let mut completion = Self::default();
        completion.add(chart, path, workshop, 0);
        completion
    }

    fn add(&mut self, chart: &mut Chart, path: &Path, workshop: &Workshop, depth: usize) {
        let locked: Metadata = settings_in(&chart.text("Chart.lock")).unwrap_or_default();
        for wanted in chart.metadata.dependencies.clone() {
            if depth > MOST_NESTED || chart.subcharts.iter().any(|one| one.metadata.name == wanted.name) {
                continue;
            }
            let remote = |version: &str| {
                let (repository, name) = (wanted.repository.clone(), wanted.name.clone());
                workshop.store.find(&Remote { repository, name, version: version.into(), is_plain_http: false })
            };
            let pinned = locked
                .dependencies
                .iter()
                .find(|one| one.name == wanted.name && version::satisfies(&one.version, &wanted.version));
            let found = match wanted.repository.strip_prefix("file://") {
                Some(folder) => Ok(real_path(&path.join(folder))),
                None => {
                    pinned.and_then(|pinned| remote(&pinned.version).ok()).map_or_else(|| remote(&wanted.version), Ok)
                }
            };
            self.has_added = true;
            chart.subcharts.push(match found.and_then(|at| Ok((Chart::read(&at, &workshop.files)?, at))) {
                Ok((mut subchart, at)) => {
                    self.add(&mut subchart, &at, workshop, depth + 1);
                    subchart
                }
                Err(failure) => {
                    self.absent.push((wanted.name.clone(), failure));
                    stand_in(&wanted)
                }
            });
        }
    }

    /// Helm's failure, or the absent dependency that is behind it.
    pub fn explain(&self, failure: Failure) -> Failure {
        let said = &failure.gap.reason;
        let named = self.absent.iter().find(|(name, _)| said.contains(&format!("{ABSENT} {name};")));
        let suspect = self.absent.first().filter(|_| said.contains("no template") || said.contains("nil pointer"));
        named.or(suspect).map_or(failure, |(_, cause)| {
            Failure::lacking(format!("it depends on another, and {}", cause.gap.reason), &cause.gap.cure)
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
