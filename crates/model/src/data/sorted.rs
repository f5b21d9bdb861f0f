//! Finds rows in a table that is sorted by its first column, without reading the rest.

use memchr::{memchr, memchr2, memrchr};

/// Each row whose first column is `key`, as that column and the others.
pub(super) fn rows(table: &'static str, key: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let start = memrchr(b'\n', &table.as_bytes()[low..low + (high - low) / 2]).map_or(low, |end| low + end + 1);
        let row = &table.as_bytes()[start..];
        if &row[..memchr2(b'\t', b'\n', row).unwrap_or(row.len())] < key.as_bytes() {
            low = memchr(b'\n', row).map_or(table.len(), |end| start + end + 1);
        } else {
            high = start;
        }
    }
    let split = table[low..].lines().map(|row| row.split_once('\t').unwrap_or((row, "")));
    split.take_while(move |(first, _)| *first == key)
}

/// Reads `17-34`.
pub(super) fn minors(range: &str) -> Option<std::ops::RangeInclusive<u32>> {
    let (first, last) = range.split_once('-')?;
    Some(first.parse().ok()?..=last.parse().ok()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_every_row_of_a_key_and_no_other() {
        let found =
            |key| super::rows("# note\na\t1\nab\t2\nab\t3\nb\nc\t4\n", key).map(|row| row.1).collect::<Vec<_>>();
        assert_eq!([found("a"), found("ab"), found("b"), found("c")], [&["1"][..], &["2", "3"], &[""], &["4"]]);
        assert!(["", "aa", "d"].iter().all(|key| found(key).is_empty()));
    }
}
