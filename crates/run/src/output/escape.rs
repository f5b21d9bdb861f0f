//! Keeps users' text from acting on a terminal or a log.

use std::borrow::Cow;

use clearance_model::wording::is_active;

/// `text` on one line, with each active character spelt out, as in `\u{1b}`.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_spelt_out_and_letters_stay() {
        assert_eq!(super::inert("Zoë\x1b[2J\n\u{202e}"), r"Zoë\u{1b}[2J\n\u{202e}");
    }
}
