//! Small pieces of phrasing that gates and rules share.

use std::fmt::Display;

use itertools::Itertools;

/// `one` for a count of 1, else `many`.
pub fn plural<'a>(count: usize, one: &'a str, many: &'a str) -> &'a str {
    if count == 1 { one } else { many }
}

/// `1 pod` or `3 pods`, for a noun whose plural adds an `s`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", plural(count, "", "s"))
}

/// `"a", "b"`, as the API server lists names.
pub fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().format_with(", ", |item, f| f(&format_args!("\"{item}\""))).to_string()
}

/// Names in backticks, separated by commas, as findings list them.
pub fn ticked(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().format_with(", ", |item, f| f(&format_args!("`{item}`"))).to_string()
}

/// `word` as one argument of a POSIX shell command.
pub fn shell_word(word: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(word).map(String::from).unwrap_or_default()
}

/// Whether a character moves the cursor, starts an escape sequence or reorders what follows.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
