//! Answers of a real SELinux policy. `scripts/selinux-tables.py` writes the tables, sorted by their first column.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;

/// The rows of a table, split only when they are asked for.
struct TsvTable(LazyLock<Vec<&'static str>>);

macro_rules! table {
    ($file:literal) => {
        TsvTable(LazyLock::new(|| include_str!(concat!("../../data/selinux/", $file)).lines().skip(1).collect()))
    };
}

static ACCESS: TsvTable = table!("access.tsv");
static BOOLEANS: TsvTable = table!("booleans.tsv");
static DOMAINS: TsvTable = table!("domains.tsv");
static PATHS: TsvTable = table!("paths.tsv");
static TYPES: TsvTable = table!("types.tsv");

impl TsvTable {
    /// The first `N` columns of each row that starts with `key`.
    fn rows<const N: usize>(&'static self, key: &str) -> impl Iterator<Item = [&'static str; N]> {
        self.whole_rows(key).map(columns)
    }

    fn whole_rows(&'static self, key: &str) -> impl Iterator<Item = &'static str> {
        // A tab sorts before every character of a key.
        let start = self.0.partition_point(|row| *row < key);
        self.0[start..].iter().copied().take_while(move |row| after(row, key).is_some())
    }
}

/// The rest of a row that starts with this column.
fn after(row: &'static str, column: &str) -> Option<&'static str> {
    row.strip_prefix(column)?.strip_prefix('\t')
}

fn columns<const N: usize>(row: &'static str) -> [&'static str; N] {
    let mut columns = row.split('\t');
    std::array::from_fn(|_| columns.next().unwrap_or_default())
}

/// The policy that the tables come from.
pub fn basis() -> &'static str {
    include_str!("../../data/selinux/basis.txt").trim()
}

/// Whether a confined container domain may use the network. `None` for any other domain.
pub fn has_network(domain: &str) -> Option<bool> {
    DOMAINS.rows(domain).next().map(|[_, network]| network == "yes")
}

/// Whether a boolean is on as the policy ships. `None` if no container's access depends on it.
pub(crate) fn boolean_default(name: &str) -> Option<bool> {
    BOOLEANS.rows(name).next().map(|[_, state]| state == "on")
}

/// How many rows a boolean switches on: a measure of how much it opens.
pub(crate) fn boolean_reach(name: &str) -> usize {
    static REACH: LazyLock<HashMap<&str, usize>> =
        LazyLock::new(|| ACCESS.0.iter().map(|row| columns::<4>(row)[3]).counts());
    REACH.get(name).copied().unwrap_or(0)
}

/// The class and type of a listed path.
pub(crate) fn listed_path(path: &str) -> Option<(&'static str, &'static str)> {
    PATHS.rows(path).next().map(|[_, class, label]| (class, label))
}

/// Whether the policy has this type for files, so that no process can run with it.
pub fn is_file_type(name: &str) -> bool {
    static OF_PATHS: LazyLock<Vec<&str>> =
        LazyLock::new(|| PATHS.0.iter().map(|row| columns::<3>(row)[2]).unique().collect());
    let is_named_so =
        ["_file_t", "_exec_t", "_log_t", "_var_lib_t", "_var_run_t"].iter().any(|end| name.ends_with(end));
    has_network(name).is_none() && TYPES.rows::<1>(name).next().is_some() && (is_named_so || OF_PATHS.contains(&name))
}

/// Permissions that a domain holds.
#[derive(Clone, Copy, Debug)]
pub struct AllowRule {
    /// The boolean that must be on.
    pub boolean: Option<&'static str>,
    permissions: &'static str,
}

impl AllowRule {
    /// Whether the permission is among them.
    pub fn has(&self, permission: &str) -> bool {
        self.permissions.split(' ').any(|held| held == permission)
    }
}

/// What a confined domain may do to one class of a type, or of `self`. `None` if the policy lacks the domain or type.
pub fn grants(domain: &str, target: &str, class: &str) -> Option<Vec<AllowRule>> {
    has_network(domain)?;
    let [_, like] = TYPES.rows(target).next()?;
    let grants = ACCESS.whole_rows(like).filter_map(|row| {
        let [domains, boolean, permissions] = columns(after(after(row, like)?, class)?);
        let applies = domains == "*" || domains.split(' ').any(|listed| listed == domain);
        applies.then_some(AllowRule { boolean: (boolean != "-").then_some(boolean), permissions })
    });
    Some(grants.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_sorted_and_every_path_has_a_known_type() {
        for table in [&ACCESS, &BOOLEANS, &DOMAINS, &PATHS, &TYPES] {
            assert!(table.0.is_sorted_by_key(|row| columns::<1>(row)));
        }
        for [path, class, label] in PATHS.0.iter().map(|row| columns(row)) {
            assert!(grants("container_t", label, class).is_some(), "{path}");
        }
    }
}
