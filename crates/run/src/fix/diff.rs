//! The lines in which two texts differ, as a unified diff.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

pub(super) struct LineDiff<'t> {
    input: InternedInput<&'t str>,
    changes: Vec<Hunk>,
}

impl<'t> LineDiff<'t> {
    pub fn new(old: &'t str, new: &'t str) -> Self {
        let input = InternedInput::new(old, new);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        Self { changes: diff.hunks().collect(), input }
    }

    /// The changes that stand under one header, with the old lines that are shown there.
    fn hunks(&self, context: u32) -> impl Iterator<Item = (&[Hunk], Range<u32>)> {
        self.changes.chunk_by(move |one, next| next.before.start - one.before.end <= 2 * context).map(move |all| {
            let end = (all[all.len() - 1].before.end + context).min(self.input.before.len() as u32);
            (all, all[0].before.start.saturating_sub(context)..end)
        })
    }

    /// The positions of the old lines that are shown with this much context.
    pub fn shown(&self, context: u32) -> impl Iterator<Item = usize> {
        self.hunks(context).flat_map(|(_, shown)| shown.start as usize..shown.end as usize)
    }

    /// It is empty where the texts are equal.
    pub fn unified(&self, context: u32, old_name: &str, new_name: &str) -> String {
        let (old, new) = (&self.input.before, &self.input.after);
        let mut out = if self.changes.is_empty() { String::new() } else { format!("--- {old_name}\n+++ {new_name}\n") };
        for (changes, shown) in self.hunks(context) {
            let (first, last) = (&changes[0], &changes[changes.len() - 1]);
            let after =
                first.after.start - (first.before.start - shown.start)..last.after.end + (shown.end - last.before.end);
            out += &format!("@@ -{} +{} @@\n", position(&shown), position(&after));
            let mut done = shown.start;
            for Hunk { before, after } in changes {
                self.write(&mut out, " ", old, &(done..before.start));
                self.write(&mut out, "-", old, before);
                self.write(&mut out, "+", new, after);
                done = before.end;
            }
            self.write(&mut out, " ", old, &(done..shown.end));
        }
        out
    }

    fn write(&self, out: &mut String, mark: &str, lines: &[Token], range: &Range<u32>) {
        for line in lines[range.start as usize..range.end as usize].iter().map(|token| self.input.interner[*token]) {
            out.extend([mark, line, if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }]);
        }
    }
}

/// Lines count from 1, and an empty range is named by the line before it.
fn position(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_share_a_header_while_their_context_touches() {
        let diff = LineDiff::new("a\nb\nc\nd\ne\nf\ng\nh", "A\nb\nc\ne\nf\ng\nh\ni\n");
        let first = "@@ -1,5 +1,4 @@\n-a\n+A\n b\n c\n-d\n e\n";
        let second = "@@ -7,2 +6,3 @@\n g\n-h\n\\ No newline at end of file\n+h\n+i\n";
        assert_eq!(diff.unified(1, "old", "new"), format!("--- old\n+++ new\n{first}{second}"));
        assert_eq!(diff.shown(1).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 6, 7]);
        assert_eq!(LineDiff::new("", "a\n").unified(3, "old", "new"), "--- old\n+++ new\n@@ -0,0 +1 @@\n+a\n");
    }
}
