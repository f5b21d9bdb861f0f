//! The report as one self-contained page, for a review of a cluster.
//!
//! The page holds its tables as data and shows them a part at a time, so it stays quick however many rows they have.
//! Users' text reaches it only as JSON, and the document only as text nodes.

mod tables;

use std::io::{self, Write};

use serde_json::json;

use super::text;
use crate::Report;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let data = json!({"total": text::total(report), "tables": tables::all(report)});
    // Without a `<`, no text can end its element.
    let data = data.to_string().replace('<', r"\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>clearance</title>
<style>{style}</style>
<h1>clearance</h1>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</html>"#
    )
}
