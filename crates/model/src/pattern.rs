//! Regular expressions that are written in the code.

#[expect(clippy::expect_used, reason = "the patterns are constants, and tests use each")]
pub fn pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("the pattern is valid")
}
