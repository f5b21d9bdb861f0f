//! Findings that a team has accepted for now. They are named by object and field, so lines and files may move.

use std::{collections::BTreeMap, io, path::Path};

use clearance_manifest::{ReadError, read_settings_file};
use clearance_rules::finding::{Finding, FindingIdentity};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{config::FormatVersion, output::mask::Mask};

/// One field at which a rule objects to an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineEntry {
    kind: String,
    namespace: String,
    name: String,
    rule: String,
    /// Without list positions, which change when an item is added.
    field: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    version: FormatVersion<1>,
    findings: Vec<BaselineEntry>,
}

/// A set of accepted findings.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<BaselineEntry, usize>);

impl Baseline {
    /// The baseline that accepts exactly these findings.
    pub fn of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Self {
        Self::counting(findings.into_iter().flat_map(entries))
    }

    fn counting(entries: impl Iterator<Item = BaselineEntry>) -> Self {
        Self(entries.counts().into_iter().collect())
    }

    /// Reads what [`Baseline::write`] wrote.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        read_settings_file(path).map(|file: BaselineFile| Self::counting(file.findings.into_iter()))
    }

    /// Writes the baseline as JSON, sorted, so that its diffs stay small.
    pub fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        let findings = self.0.iter().flat_map(|(entry, count)| std::iter::repeat_n(entry.clone(), *count)).collect();
        serde_json::to_writer_pretty(&mut out, &BaselineFile { version: FormatVersion, findings })?;
        writeln!(out)
    }

    /// Each entry: the object's kind, namespace and name, the rule, and the field.
    pub fn entries(&self) -> impl Iterator<Item = ([&str; 3], &str, &str)> {
        let all = self.0.iter().flat_map(|(entry, count)| std::iter::repeat_n(entry, *count));
        all.map(|entry| ([&*entry.kind, &entry.namespace, &entry.name], &*entry.rule, &*entry.field))
    }

    /// Whether the baseline holds `finding`. Each entry accepts one finding, so a second like it is new.
    pub fn take(&mut self, finding: &Finding) -> bool {
        self.take_entries(entries(finding))
    }

    /// The same for a finding whose entries were written with a Secret's value hidden.
    pub(crate) fn take_masked(&mut self, finding: &Finding, mask: &Mask) -> bool {
        let masked = |entry: BaselineEntry| {
            let [namespace, name, field] =
                [&entry.namespace, &entry.name, &entry.field].map(|text| mask.hide(text).into());
            BaselineEntry { namespace, name, field, ..entry }
        };
        !mask.is_empty() && self.take_entries(entries(finding).map(masked))
    }

    fn take_entries(&mut self, entries: impl Iterator<Item = BaselineEntry>) -> bool {
        let wanted = entries.counts();
        let held = wanted.iter().all(|(entry, count)| self.0.get(entry).is_some_and(|left| left >= count));
        for (entry, count) in wanted.into_iter().filter(|_| held) {
            self.0.entry(entry).and_modify(|left| *left -= count);
        }
        held
    }
}

fn entries(finding: &Finding) -> impl Iterator<Item = BaselineEntry> {
    finding.identities().map(|FindingIdentity { rule, object, field }| BaselineEntry {
        kind: object.kind.into(),
        namespace: object.namespace.into(),
        name: object.name.into(),
        rule: rule.into(),
        field,
    })
}
