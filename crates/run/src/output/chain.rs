//! Explanations of authorization: sentences, each with the file and line that it is about.

use std::io::{self, Write};

use clearance_access::Link;
use clearance_manifest::{Location, Sources};
use foldhash::{HashMap, HashSet};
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
    /// The sentence, and its place in brackets.
    pub(super) fn with_place(&self) -> String {
        match self.place().as_str() {
            "" => self.text.clone(),
            place => format!("{} ({place})", self.text),
        }
    }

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
    // Many sentences are about one place.
    let (mut places, mut known) = (Vec::new(), HashMap::default());
    let mut templates = HashSet::default();
    let named = chains.iter().flatten().filter_map(|link| link.place.as_ref());
    let positions = named.map(|place| {
        *known.entry(place).or_insert_with(|| {
            places.push(place);
            places.len() - 1
        })
    });
    let mut positions = positions.collect::<Vec<_>>().into_iter();
    let line_of = |at: &Location| {
        let source = sources.get(at.source)?;
        // The line of a rendered object counts in its template.
        let file = at.template.as_deref().map_or(source.name.as_str(), |name| lasting(&mut templates, name));
        Some((file, at.line))
    };
    let lines: Vec<_> = sources.locate(&places).iter().map(line_of).collect();
    let mut line = |Link { text, place }| {
        let found = place.and_then(|_| positions.next()).map(|position| lines[position]);
        let (file, line) = found.flatten().unzip();
        Line { text, built_in: found == Some(None), line, file }
    };
    chains.into_iter().map(|chain| chain.into_iter().map(&mut line).collect()).collect()
}

/// `Line` borrows its file's name, and the sources do not hold that of a template.
fn lasting(known: &mut HashSet<&'static str>, name: &str) -> &'static str {
    let name = known.get(name).copied().unwrap_or_else(|| Box::leak(name.into()));
    known.insert(name);
    name
}

/// Writes sentences under a heading, with their places.
pub fn write(lines: &[Line<'_>], out: &mut dyn Write) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(out, "  {}", inert(&line.with_place())))
}
