//! Forms that OPA parses and `regorus` does not, written out in a way that both do. No line moves.

use regorus::unstable::{Lexer, Source, Span, Token, TokenKind};

const KEYWORDS: [&str; 9] = ["as", "contains", "else", "every", "if", "in", "not", "some", "with"];

/// `code` with a `;` before each statement that starts with a bracket, and with the head of a set rule repeated
/// before each of its chained bodies. `re_match` gets its newer name.
pub(super) fn spelled_out(source: &Source) -> anyhow::Result<String> {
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
        if *kind == TokenKind::Ident && token.1.text() == "re_match" && before != "." {
            out += "regex.match";
            copied = token.1.end as usize;
        }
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
