//! MCS levels, such as `s0:c5,c26`.

use std::collections::BTreeSet;

const HIGHEST_CATEGORY: u16 = 1023;

/// The categories of a level. Their order and spelling mean nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Categories(BTreeSet<u16>);

impl Categories {
    /// The categories of a level, or of the low end of a range.
    pub fn low(range: &str) -> Self {
        Self::of_level(range.split('-').next().unwrap_or_default())
    }

    /// The categories of a level, or of the high end of a range.
    pub fn high(range: &str) -> Self {
        Self::of_level(range.rsplit('-').next().unwrap_or_default())
    }

    /// Whether the kernel takes `range` as a process's level or range, under a policy with one sensitivity.
    pub fn is_well_formed(range: &str) -> bool {
        let number = |category: &str| {
            let digits = category.strip_prefix('c')?;
            digits.parse::<u16>().ok().filter(|number| *number <= HIGHEST_CATEGORY && number.to_string() == digits)
        };
        let is_span = |span: &str| match span.split_once('.') {
            Some((first, last)) => number(first).zip(number(last)).is_some_and(|(first, last)| first < last),
            None => number(span).is_some(),
        };
        let is_level =
            |level: &str| level == "s0" || level.strip_prefix("s0:").is_some_and(|list| list.split(',').all(is_span));
        range.splitn(2, '-').all(is_level) && (!range.contains('-') || Self::high(range).dominates(&Self::low(range)))
    }

    fn of_level(level: &str) -> Self {
        let number = |category: &str| category.trim().strip_prefix('c')?.parse::<u16>().ok();
        let spans = level.split_once(':').map_or("", |(_, list)| list).split(',').filter_map(|span| {
            let (first, last) = span.split_once('.').unwrap_or((span, span));
            Some(number(first)?..=number(last)?.min(HIGHEST_CATEGORY))
        });
        Self(spans.flatten().collect())
    }

    /// Whether a process with these categories may use an object with the `other` ones.
    pub fn dominates(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Categories;

    #[test]
    fn a_level_is_well_formed_as_the_kernel_reads_it() {
        assert!(["s0", "s0:c26,c5", "s0-s0:c0.c1023"].into_iter().all(Categories::is_well_formed));
        assert!(
            !["c1,c2", "s0:", "s1", "s0:c1, c2", "s0:c1024", "s0:c5.c2", "s0:c1-s0"]
                .into_iter()
                .any(Categories::is_well_formed)
        );
    }

    #[test]
    fn order_and_spans_do_not_matter() {
        assert_eq!(Categories::low("s0:c3,c1,c2"), Categories::low("s0:c1.c3"));
        assert!(Categories::high("s0-s0:c0.c1023").dominates(&Categories::low("s0:c4,c9")));
        assert!(Categories::high("s0:c1,c2").dominates(&Categories::low("s0-s0:c0.c1023")));
        assert!(!Categories::high("s0:c1,c2").dominates(&Categories::low("s0:c2,c3")));
    }
}
