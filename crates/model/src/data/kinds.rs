//! The kinds that Kubernetes and OpenShift serve, in each version and release. `scripts/survey_schemas.py` writes the table.

use std::ops::RangeInclusive;

use super::{
    schemas::{Form, Schema},
    sorted,
};
use crate::{api_resource::group_of, version::KubeVersion};

const TABLE: &str = include_str!("../../data/kinds.tsv");
/// The first release in the table, which stands for those before it.
const OLDEST: u32 = 8;

/// One kind in one API version.
#[derive(Clone, Debug)]
pub struct BuiltInKind {
    pub name: &'static str,
    pub api_version: &'static str,
    /// A cluster serves it only if it is told to.
    pub is_optional: bool,
    pub is_namespaced: bool,
    minors: RangeInclusive<u32>,
    type_name: &'static str,
}

impl BuiltInKind {
    fn parse(name: &'static str, row: &'static str) -> Option<Self> {
        let mut cells = row.split('\t');
        let (api_version, minors) = (cells.next()?, sorted::minors(cells.next()?)?);
        let (is_optional, type_name) = (cells.next()? == "optional", cells.next()?);
        Some(Self { name, api_version, is_optional, is_namespaced: cells.next()? != "Cluster", minors, type_name })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter_map(|line| line.split_once('\t').and_then(|(name, row)| Self::parse(name, row)))
    }

    /// Every version, in any group, of the kinds with this name.
    pub fn named(name: &str) -> impl Iterator<Item = Self> {
        sorted::rows(TABLE, name).filter_map(|(name, row)| Self::parse(name, row))
    }

    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        let is_own = |row: &str| row.strip_prefix(api_version).is_some_and(|rest| rest.starts_with('\t'));
        sorted::rows(TABLE, name).find(|(_, row)| is_own(row)).and_then(|(name, row)| Self::parse(name, row))
    }

    pub fn group(&self) -> &'static str {
        group_of(self.api_version)
    }

    pub fn is_of_openshift(&self) -> bool {
        self.group().ends_with(".openshift.io")
    }

    pub fn is_in(&self, release: KubeVersion) -> bool {
        self.minors.contains(&release.0.max(OLDEST))
    }

    pub fn first_release(&self) -> KubeVersion {
        KubeVersion(*self.minors.start())
    }

    /// The first release without it, if it is gone by `release`.
    pub fn removed_by(&self, release: KubeVersion) -> Option<KubeVersion> {
        (release.0 > *self.minors.end()).then(|| KubeVersion(self.minors.end() + 1))
    }

    /// Its fields in `release`, or in the nearest one that has it.
    pub fn schema(&self, release: KubeVersion) -> Schema {
        Schema::new(Form::named(self.type_name), KubeVersion(release.0.clamp(*self.minors.start(), *self.minors.end())))
    }
}
