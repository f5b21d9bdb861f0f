//! JSON text to a tree.

use jiter::{Jiter, JiterError, Peek};

use super::{Data, SyntaxError, Tree, build::Builder, scalar::decimal};

/// The values of a JSON stream up to the first error, and that error.
pub(super) fn parse(text: &str) -> (Tree<'_>, Option<SyntaxError>) {
    let mut parser = Parser { text, tokens: Jiter::new(text.as_bytes()), builder: Builder::new(text) };
    let error = parser.stream().err();
    (parser.builder.finish(), error.map(|error| *error))
}

/// The string, number, boolean or null that starts with `peek`.
#[inline(always)]
pub(super) fn scalar(tokens: &mut Jiter<'_>, peek: Peek, tree: &mut Tree<'_>) -> Result<Data, JiterError> {
    Ok(match peek {
        Peek::String => tree.hold(tokens.known_str()?),
        Peek::True | Peek::False => Data::Bool(tokens.known_bool(peek)?),
        Peek::Null => tokens.known_null().map(|()| Data::Null)?,
        _ => str::from_utf8(tokens.known_number_bytes(peek)?).ok().and_then(decimal).unwrap_or(Data::Null),
    })
}

struct Parser<'t> {
    text: &'t str,
    tokens: Jiter<'t>,
    builder: Builder<'t>,
}

/// Boxed, so that success is returned in a register.
type Failure = Box<SyntaxError>;

#[cold]
fn invalid(error: JiterError) -> Failure {
    Box::new(SyntaxError { offset: error.index, message: format!("invalid JSON: {}", error.error_type) })
}

impl Parser<'_> {
    fn stream(&mut self) -> Result<(), Failure> {
        while self.tokens.finish().is_err() {
            let peek = self.tokens.peek().map_err(invalid)?;
            self.value(peek)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, peek: Peek) -> Result<(), Failure> {
        let start = self.tokens.current_index();
        let data = match peek {
            Peek::Object => return self.object(start),
            Peek::Array => return self.array(start),
            _ => scalar(&mut self.tokens, peek, &mut self.builder.tree).map_err(invalid)?,
        };
        self.builder.leaf(data, start..self.tokens.current_index());
        Ok(())
    }

    fn array(&mut self, start: usize) -> Result<(), Failure> {
        self.builder.open(Data::List, start, true)?;
        let mut next = self.tokens.known_array().map_err(invalid)?;
        while let Some(peek) = next {
            self.value(peek)?;
            next = self.tokens.array_step().map_err(invalid)?;
        }
        self.builder.close(self.tokens.current_index());
        Ok(())
    }

    fn object(&mut self, start: usize) -> Result<(), Failure> {
        self.builder.open(Data::Map, start, true)?;
        let mut before_key = start;
        let mut next = self.tokens.known_object().map_err(invalid)?;
        while let Some(key) = next {
            self.builder.key(key, 0..0);
            self.span_key(before_key);
            let peek = self.tokens.peek().map_err(invalid)?;
            self.value(peek)?;
            before_key = self.tokens.current_index();
            next = self.tokens.next_key().map_err(invalid)?;
        }
        self.builder.close(self.tokens.current_index());
        Ok(())
    }

    /// Sets the span of the key just read, which the tokenizer does not report.
    #[inline]
    fn span_key(&mut self, before_key: usize) {
        let Some(key) = self.builder.last() else { return };
        (key.start, key.end) = if let Data::Verbatim(from, to) = key.data {
            (from - 1, to + 1)
        } else {
            let around = &self.text[before_key..self.tokens.current_index()];
            let (first, last) = (around.find('"').unwrap_or(0), around.rfind('"').unwrap_or(0));
            ((before_key + first) as u32, (before_key + last + 1) as u32)
        };
    }
}
