//! Parsing, after the forms that OPA parses and `regorus` does not are written out in a way that both do.

use std::{fmt::Display, num::NonZeroU32};

use regorus::unstable::{Lexer, Module, Parser, Source, Span, Token, TokenKind};

const KEYWORDS: [&str; 9] = ["as", "contains", "else", "every", "if", "in", "not", "some", "with"];

const LONGEST_LINE: NonZeroU32 = NonZeroU32::new(1 << 20).unwrap();

/// The error names the line.
pub(super) fn parse(code: &str, is_v1: bool) -> Result<Module, String> {
    let source = |code| Source::from_contents("rego".into(), code);
    let parsed = || {
        // What the lexer refuses, the parser reports.
        let source = source(spelled_out(&source(code.into())?).unwrap_or_else(|_| code.into()))?;
        let mut parser = Parser::new(&source)?;
        parser.set_max_col(LONGEST_LINE);
        if is_v1 {
            parser.enable_rego_v1()?;
        }
        parser.parse()
    };
    // The library draws the line at fault. Only its number and the complaint are kept.
    parsed().map_err(|error| {
        let text = error.to_string();
        let line = text.split_once("--> rego:").and_then(|(_, rest)| rest.split(':').next());
        let last = text.lines().rev().find(|line| !line.trim().is_empty());
        let complaint = last.unwrap_or_default().trim_start_matches("error: ");
        line.map_or_else(|| complaint.into(), |line| at_line(line, complaint))
    })
}

pub(super) fn at_line(line: impl Display, complaint: &str) -> String {
    format!("line {line} of the Rego: {complaint}")
}

/// `code` with a `;` before each statement that starts with a bracket, and with the head of a set rule repeated
/// before each of its chained bodies. No line moves.
fn spelled_out(source: &Source) -> anyhow::Result<String> {
    let (code, mut lexer) = (source.contents(), Lexer::new(source));
    let (mut out, mut copied, mut depth) = (String::new(), 0, 0_usize);
    let (mut previous, mut rule_start, mut head): (Option<Token>, _, _) = (None, 0, "");
    loop {
        let token = lexer.next_token()?;
        let Token(kind, Span { line, start, .. }) = &token;
        if *kind == TokenKind::Eof {
            return Ok(out + &code[copied..]);
        }
        let (at, mark) = (*start as usize, symbol(&token));
        let before = previous.as_ref().map_or("", symbol);
        let opens_line = previous.as_ref().is_none_or(|Token(_, span)| span.line < *line);
        let inserted = match (depth, before, mark) {
            (0, _, "") if opens_line => {
                (rule_start, head) = (at, "");
                ""
            }
            (0, "]", "{") if !code[rule_start..at].contains('=') => {
                head = &code[rule_start..at];
                ""
            }
            (0, "}", "{") => head,
            (1.., _, "(" | "[") if opens_line && previous.as_ref().is_some_and(ends_term) => ";",
            _ => "",
        };
        out.extend([&code[copied..at], inserted]);
        copied = at;

        match mark {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        // The lexer takes this as one token.
        depth += usize::from(*kind == TokenKind::Ident && token.1.text() == "set(");
        previous = Some(token);
    }
}

fn symbol(Token(kind, span): &Token) -> &str {
    if *kind == TokenKind::Symbol { span.text() } else { "" }
}

fn ends_term(Token(kind, span): &Token) -> bool {
    match kind {
        TokenKind::Symbol => [")", "]", "}"].contains(&span.text()),
        TokenKind::Ident => !KEYWORDS.contains(&span.text()),
        _ => true,
    }
}
