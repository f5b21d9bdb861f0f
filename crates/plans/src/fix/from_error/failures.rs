//! Each failure that a text tells of.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use clearance_model::pattern::pattern;
use foldhash::HashSet;
use regex_lite::Regex;

use super::{
    admission_errors, api_errors,
    known::{ErrorRemedy, Parts},
    node_errors,
    pods::RefusedPod,
    program_errors, start_errors,
    subjects::Subjects,
    text::{squeezed, unwrapped},
};

/// The most of a message that is repeated.
const LONGEST_QUOTE: usize = 600;
/// OpenShift lists every SCC's objections to every container.
const LONGEST_MESSAGE: usize = 64 << 10;

static BY_SCCS: LazyLock<Regex> =
    LazyLock::new(|| foldable("unable to validate against any security context constraint"));
static BY_STANDARD: LazyLock<Regex> =
    LazyLock::new(|| foldable(r#"violates? PodSecurity "([a-z]+:[a-z0-9.]+)": ((?:[\w\s=!/-]+\([^()]*\)(?:,\s*)?)+)"#));
/// A failure whose cause may be none of the known ones. One by RBAC has a reader of its own.
static ANY_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\bWarning +(?:Failed\w*|BackOff|Evicted|Sysctl\w+)\b|(?m:^ *(?:- )?(?:message: .?)?)Error creating:")
});
static OF_RBAC: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[Uu]ser "[^"]+" (?:cannot|\(groups=)"#));
/// How a line starts that does not go on with the message before it.
static NEW_RECORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^\s*(?:- )?(?:"?(?:reason|status|type|metadata|kind|name|last\w+|first\w+|observed\w+|count|source|report\w+|revision|group|hookPhase)"?:\s|(?:\d+[smhd]\w*\s+|\S+\s+\d+[smhd]\w*\s+)?(?:Warning|Normal)\s|Error|Warning:|\* |\$ |\d{4}-\d\d|[}\]],?\s*$|---)"#,
    )
});

fn foldable(source: &str) -> Regex {
    pattern(&source.replace(' ', r"\s+"))
}

/// One cause of one workload's failure.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadFailure {
    /// `None` where the text does not name it.
    pub workload: Option<String>,
    pub diagnosis: Diagnosis,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Diagnosis {
    /// A refusal by Pod Security or SCC admission, whose cure takes planning.
    Pod(RefusedPod),
    Known(ErrorRemedy),
    /// The words of a failure that no gate explains.
    Unexplained(String),
}

/// The parts of a text that have been explained, by their starts.
#[derive(Default)]
struct Claims(BTreeMap<usize, (usize, Diagnosis)>);

impl Claims {
    fn overlaps(&self, span: &Range<usize>) -> bool {
        self.0.range(..span.end).next_back().is_some_and(|(_, (end, _))| *end > span.start)
    }

    fn add(&mut self, span: Range<usize>, diagnose: impl FnOnce() -> Diagnosis) {
        if !self.overlaps(&span) {
            self.0.insert(span.start, (span.end, diagnose()));
        }
    }
}

/// Where the message ends that goes on at `from`, given that `next` starts another.
fn message_end(text: &str, from: usize, next: usize) -> usize {
    let rest = &text[from..text.floor_char_boundary(next.min(from + LONGEST_MESSAGE))];
    let is_new = |(at, _): &(usize, &str)| NEW_RECORD.is_match(&rest[at + 1..rest.floor_char_boundary(at + 80)]);
    from + rest.match_indices('\n').find(is_new).map_or(rest.len(), |(at, _)| at)
}

fn quote(text: &str) -> String {
    let words = squeezed(&text[..text.floor_char_boundary(4 * LONGEST_QUOTE)]);
    let words = words.trim_end_matches(',');
    // The quote that closes a YAML or JSON string is not the message's.
    let words = ['\'', '"']
        .into_iter()
        .find_map(|mark| words.strip_suffix(mark).filter(|_| words.matches(mark).count() % 2 == 1))
        .unwrap_or(words);
    if words.len() > LONGEST_QUOTE {
        format!("{}…", &words[..words.floor_char_boundary(LONGEST_QUOTE)])
    } else {
        words.into()
    }
}

/// Each match of `pattern`, with the end of its message.
fn messages<'t>(pattern: &Regex, text: &'t str) -> Vec<(regex_lite::Captures<'t>, Range<usize>, usize)> {
    let all: Vec<_> = pattern.captures_iter(text).filter_map(|found| Some((found.get(0)?.range(), found))).collect();
    let nexts: Vec<_> = all.iter().skip(1).map(|(span, _)| span.start).chain([text.len()]).collect();
    all.into_iter()
        .zip(nexts)
        .map(|((span, found), next)| (found, span.clone(), message_end(text, span.end, next)))
        .collect()
}

/// The different failures in `log`, in its order. It has no escapes left.
pub fn failures(log: &str) -> Vec<WorkloadFailure> {
    let text = &unwrapped(log);
    let (lower, mut claims) = (text.to_lowercase(), Claims::default());
    let if_mentioned =
        |word: &str, pattern: &Regex| if lower.contains(word) { messages(pattern, text) } else { Vec::new() };
    for (_, span, end) in if_mentioned("constraint", &BY_SCCS) {
        claims.add(span.clone(), || Diagnosis::Pod(RefusedPod::by_sccs(&squeezed(&text[span.end..end]))));
    }
    for (found, span, _) in if_mentioned("podsecurity", &BY_STANDARD) {
        claims.add(span, || Diagnosis::Pod(RefusedPod::by_standard(&found[1], &squeezed(&found[2]))));
    }
    for known in [
        api_errors::ERRORS,
        admission_errors::ERRORS,
        start_errors::ERRORS,
        node_errors::ERRORS,
        program_errors::ERRORS,
    ]
    .into_iter()
    .flatten()
    .filter(|known| lower.contains(known.word))
    {
        for (captures, span, end) in messages(&foldable(known.pattern), text) {
            // A message whose cause has advice of its own needs no general advice.
            if known.word == "invalid" && claims.overlaps(&(span.end..end)) {
                continue;
            }
            claims.add(span.clone(), || {
                let (problem, steps, object) =
                    (known.explain)(&Parts { captures: &captures, rest: quote(&text[span.end..end]) });
                Diagnosis::Known(ErrorRemedy {
                    gate: known.gate,
                    problem,
                    steps,
                    objects: object.into_iter().collect(),
                })
            });
        }
    }
    let mut unexplained = Vec::new();
    for (_, span, end) in messages(&ANY_FAILURE, text) {
        let words = quote(&text[span.start..end]);
        let is_explained = claims.overlaps(&(span.start..end)) || OF_RBAC.is_match(&words);
        unexplained.extend((!is_explained).then_some((Diagnosis::Unexplained(words), span.start..end)));
    }
    let subjects = Subjects::new(text);
    let explained = claims
        .0
        .into_iter()
        .map(|(start, (end, diagnosis))| WorkloadFailure { workload: subjects.at(&(start..end)), diagnosis });
    let (mut all, mut seen): (Vec<_>, _) = (explained.collect(), HashSet::default());
    all.retain(|failure| seen.insert(format!("{failure:?}")));
    // One event that is not understood stands for the others of its workload, and gives way to one that is.
    let mut told: HashSet<_> = all.iter().map(|failure| failure.workload.clone()).collect();
    for (diagnosis, span) in unexplained {
        let workload = subjects.first_in(&span).or_else(|| subjects.at(&span));
        all.extend(told.insert(workload.clone()).then_some(WorkloadFailure { workload, diagnosis }));
    }
    all
}
