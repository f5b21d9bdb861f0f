//! Patterns in which `*` is any text and `?` one character.

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?'])
}

#[inline]
pub fn matches(pattern: &str, text: &str) -> bool {
    // Most patterns are plain words, or are decided before their first wildcard.
    let is_wild = |byte| matches!(byte, b'*' | b'?');
    let same = pattern.bytes().zip(text.bytes()).take_while(|(own, other)| own == other && !is_wild(*own)).count();
    match pattern.as_bytes().get(same) {
        None => same == text.len(),
        Some(byte) => is_wild(*byte) && matches_rest(&pattern[same..], &text[same..]),
    }
}

fn matches_rest(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the last star ever needs to take more.
    let mut retry: Option<(std::str::Chars<'_>, std::str::Chars<'_>)> = None;
    loop {
        match pattern.next() {
            Some('*') if pattern.as_str().is_empty() => return true,
            Some('*') => retry = Some((pattern.clone(), text.clone())),
            wanted => match (wanted, text.next()) {
                (None, None) => return true,
                (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
                _ => {
                    let Some((after_star, rest)) = &mut retry else { return false };
                    if rest.next().is_none() {
                        return false;
                    }
                    (pattern, text) = (after_star.clone(), rest.clone());
                }
            },
        }
    }
}

pub fn matches_any(patterns: &[impl AsRef<str>], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref(), text))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_regular_expression(pattern in "[aéè*?]{0,6}", text in "[aéb*]{0,6}") {
            let regex = format!("^{}$", pattern.replace('?', ".").replace('*', ".*"));
            prop_assert_eq!(super::matches(&pattern, &text), regex::Regex::new(&regex).unwrap().is_match(&text));
        }
    }
}
