//! Explanations of authorization: sentences, each with the file and line that it is about.

use std::io::{self, Write};

use clearance_engine::access::Link;
use clearance_manifest::Sources;
use serde::Serialize;

use super::escape::inert;

/// One sentence and its place.
#[derive(Clone, Debug, Serialize)]
pub struct Line<'s> {
    pub text: String,
    /// `None` for what is built in, or about nothing in the input.
    pub file: Option<&'s str>,
    pub line: Option<u32>,
    #[serde(skip)]
    built_in: bool,
}

impl Line<'_> {
    /// `file:line`, `built in`, or nothing.
    pub fn place(&self) -> String {
        match self.file.zip(self.line) {
            Some((file, line)) => format!("{file}:{line}"),
            None if self.built_in => "built in".into(),
            None => String::new(),
        }
    }
}

/// Finds the lines of several chains at once.
pub fn locate(sources: &Sources, chains: Vec<Vec<Link>>) -> Vec<Vec<Line<'_>>> {
    let places: Vec<_> = chains.iter().flatten().filter_map(|link| link.place.as_ref()).collect();
    let mut locations = sources.locate(&places).into_iter();
    let mut line = |Link { text, place }| {
        let location = place.and_then(|_| locations.next());
        let file =
            location.as_ref().and_then(|location| sources.get(location.source)).map(|source| source.name.as_str());
        Line { text, built_in: location.is_some() && file.is_none(), line: file.and(location).map(|at| at.line), file }
    };
    chains.into_iter().map(|chain| chain.into_iter().map(&mut line).collect()).collect()
}

/// Writes sentences under a heading, with their places.
pub fn write(lines: &[Line<'_>], out: &mut dyn Write) -> io::Result<()> {
    lines.iter().try_for_each(|line| match line.place().as_str() {
        "" => writeln!(out, "  {}", inert(&line.text)),
        place => writeln!(out, "  {} ({})", inert(&line.text), inert(place)),
    })
}
