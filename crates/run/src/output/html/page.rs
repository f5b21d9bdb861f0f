//! What both pages are made of.

use std::{
    hash::Hash,
    io::{self, Write},
};

use foldhash::HashMap;
use serde::Serialize;

use crate::output::{escape::inert, screen::PAGE_DATA};

/// The modules that every page has, each after those that it imports.
const SHARED: [&str; 7] = [
    include_str!("dom.js"),
    include_str!("address.js"),
    include_str!("paging.js"),
    include_str!("list.js"),
    include_str!("cure.js"),
    include_str!("pictures.js"),
    include_str!("shell.js"),
];

/// Values by position, each once. Most of a large report is repetition.
pub(super) struct Pool<T>(HashMap<T, usize>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Eq + Hash> Pool<T> {
    pub fn position(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    pub(crate) fn into_list(self) -> Vec<T> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_unstable_by_key(|(_, position)| *position);
        all.into_iter().map(|(value, _)| value).collect()
    }
}

impl Pool<String> {
    /// Characters that reorder the text around them are spelt out.
    pub fn text(&mut self, text: impl AsRef<str>) -> usize {
        let text = inert(text.as_ref());
        self.0.get(&*text).copied().unwrap_or_else(|| self.position(text.into()))
    }

    pub fn texts<T: AsRef<str>>(&mut self, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
        texts.into_iter().map(|text| self.text(text)).collect()
    }
}

/// One script holds all modules, so their imports go.
fn without_imports(module: &str) -> &str {
    module.rsplit_once(".js\";\n").map_or(module, |(_, rest)| rest)
}

pub(super) fn write(command: &str, modules: &[&str], data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    // Without a `<`, no text can end its element.
    let data = serde_json::to_string(data)?.replace('<', r"\u003c");
    let (style, script) = (
        include_str!("page.css"),
        SHARED.into_iter().chain(modules.iter().copied()).map(without_imports).collect::<String>(),
    );
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>clearance {command}</title>
<style>{style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
{PAGE_DATA}{data}</script>
<script type="module">{script}</script>
</html>"#
    )
}
