//! Reads the tables that `scripts/survey_api_servers.py` writes.

use crate::version::KubeVersion;

/// A table whose rows each hold for a range of the releases that were asked.
#[derive(Clone, Copy)]
pub(super) struct Surveyed(pub &'static str);

impl Surveyed {
    /// The release that stands for `version`: the nearest one that was asked and is not newer, else the oldest.
    pub fn nearest(self, version: KubeVersion) -> KubeVersion {
        let listed = self.0.lines().find_map(|line| line.strip_prefix("surveyed\t")).unwrap_or_default();
        let minors = listed.split('\t').filter_map(|minor| minor.parse().ok()).map(KubeVersion);
        minors.reduce(|best, next| if next <= version { next } else { best }).unwrap_or(version)
    }

    /// The fields of each row that holds for `version`, after the range.
    pub fn rows(self, version: KubeVersion) -> impl Iterator<Item = std::str::Split<'static, char>> {
        let KubeVersion(minor) = self.nearest(version);
        self.0.lines().filter_map(move |line| {
            let (range, fields) = line.trim_start().split_once('\t')?;
            let (first, last) = range.split_once('-')?;
            (first.parse().ok()?..=last.parse().ok()?).contains(&minor).then(|| fields.split('\t'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: Surveyed = Surveyed("# a-b\tnote\nsurveyed\t17\t25\t29\n17-25\told\n\t25-29\tnew\n");

    #[test]
    fn a_release_that_was_not_asked_takes_the_nearest_older_one() {
        let rows = |minor| TABLE.rows(KubeVersion(minor)).flatten().collect::<Vec<_>>();
        assert_eq!(rows(8), ["old"]);
        assert_eq!(rows(28), ["old", "new"]);
        assert_eq!(rows(37), ["new"]);
    }
}
