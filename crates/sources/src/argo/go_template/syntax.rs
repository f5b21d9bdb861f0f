//! The text of a Go template, as a tree.

use serde_json::Value;

use super::Fault;

/// Of blocks and brackets.
const MOST_NESTED: usize = 64;

pub(super) enum Action<'t> {
    Text(&'t str),
    Print(Pipeline<'t>),
    /// `if`, `with` or `range`.
    Block {
        keyword: &'t str,
        pipeline: Pipeline<'t>,
        body: Vec<Action<'t>>,
        otherwise: Vec<Action<'t>>,
    },
}

pub(super) struct Pipeline<'t> {
    /// The variables that get its value.
    pub names: Vec<&'t str>,
    /// It has `:=`, and not `=`.
    pub declares: bool,
    pub commands: Vec<Vec<Operand<'t>>>,
}

/// The keys are those that follow it.
pub(super) enum Operand<'t> {
    Literal(Value),
    Function(&'t str),
    Field(Vec<&'t str>),
    Variable(&'t str, Vec<&'t str>),
    Group(Pipeline<'t>, Vec<&'t str>),
}

pub(super) fn parse(template: &str) -> Result<Vec<Action<'_>>, Fault> {
    match (Parser { rest: template }).actions(0)? {
        (actions, None) => Ok(actions),
        (_, Some(keyword)) => Err(Fault::Refused(format!("unexpected {{{{{keyword}}}}}"))),
    }
}

struct Parser<'t> {
    rest: &'t str,
}

fn refused(why: &str) -> Fault {
    Fault::Refused(why.into())
}

impl<'t> Parser<'t> {
    fn take(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).inspect(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'t str {
        let (word, rest) =
            self.rest.split_at(self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn keyword(&mut self, known: &[&str]) -> Option<&'t str> {
        let mut ahead = Self { rest: self.rest.trim_start() };
        Some(ahead.word()).filter(|word| known.contains(word)).inspect(|_| *self = ahead)
    }

    fn close(&mut self) -> Result<(), Fault> {
        if self.take("-}}") {
            self.rest = self.rest.trim_start();
            return Ok(());
        }
        self.take("}}").then_some(()).ok_or_else(|| refused("unclosed action"))
    }

    /// Up to the end of the text, or to an `else` or `end`, which is not closed yet.
    fn actions(&mut self, depth: usize) -> Result<(Vec<Action<'t>>, Option<&'t str>), Fault> {
        let mut actions = Vec::new();
        while let Some((text, rest)) = self.rest.split_once("{{") {
            let trimming = rest.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
            actions.push(Action::Text(if trimming.is_some() { text.trim_end() } else { text }));
            self.rest = trimming.unwrap_or(rest);
            if self.take("/*") {
                self.rest = self.rest.split_once("*/").ok_or_else(|| refused("unclosed comment"))?.1;
                self.close()?;
            } else if let Some(keyword) = self.keyword(&["else", "end"]) {
                return Ok((actions, Some(keyword)));
            } else if let Some(keyword) = self.keyword(&["if", "with", "range"]) {
                actions.push(self.block(keyword, depth + 1)?);
            } else {
                actions.push(Action::Print(self.pipeline(depth)?));
                self.close()?;
            }
        }
        actions.push(Action::Text(std::mem::take(&mut self.rest)));
        Ok((actions, None))
    }

    fn block(&mut self, keyword: &'t str, depth: usize) -> Result<Action<'t>, Fault> {
        let pipeline = self.pipeline(depth)?;
        self.close()?;
        let ((body, mut last), mut otherwise) = (self.actions(depth)?, Vec::new());
        if last == Some("else") {
            if let Some(next) = self.keyword(&["if", "with"]) {
                return Ok(Action::Block { keyword, pipeline, body, otherwise: vec![self.block(next, depth + 1)?] });
            }
            self.close()?;
            (otherwise, last) = self.actions(depth)?;
        }
        last.filter(|last| *last == "end").ok_or_else(|| refused("unexpected EOF"))?;
        self.close().map(|()| Action::Block { keyword, pipeline, body, otherwise })
    }

    fn pipeline(&mut self, depth: usize) -> Result<Pipeline<'t>, Fault> {
        if depth > MOST_NESTED {
            return Err(Fault::Unmodelled(format!("nesting past {MOST_NESTED} levels")));
        }
        let (mut ahead, mut names) = (Self { rest: self.rest }, Vec::new());
        while (names.is_empty() || ahead.take(",")) && ahead.take("$") {
            names.push(ahead.word());
        }
        let declares = ahead.take(":=");
        if declares || ahead.take("=") {
            *self = ahead
        } else {
            names.clear()
        }
        let mut commands = Vec::new();
        while commands.is_empty() || self.take("|") {
            let operands: Vec<_> = std::iter::from_fn(|| self.operand(depth).transpose()).collect::<Result<_, _>>()?;
            commands.push(
                Some(operands)
                    .filter(|operands| !operands.is_empty())
                    .ok_or_else(|| refused("missing value for command"))?,
            );
        }
        Ok(Pipeline { names, declares, commands })
    }

    fn keys(&mut self) -> Vec<&'t str> {
        let mut keys = Vec::new();
        while let Some(rest) = self.rest.strip_prefix('.') {
            self.rest = rest;
            keys.extend(Some(self.word()).filter(|key| !key.is_empty()));
        }
        keys
    }

    fn operand(&mut self, depth: usize) -> Result<Option<Operand<'t>>, Fault> {
        self.rest = self.rest.trim_start();
        let operand = match self.rest.chars().next() {
            None | Some('|' | ')' | '}') => return Ok(None),
            _ if self.rest.starts_with("-}}") => return Ok(None),
            Some('.') => Operand::Field(self.keys()),
            _ if self.take("$") => Operand::Variable(self.word(), self.keys()),
            _ if self.take("(") => {
                let inner = self.pipeline(depth + 1)?;
                self.take(")")
                    .then(|| Operand::Group(inner, self.keys()))
                    .ok_or_else(|| refused("unclosed left paren"))?
            }
            _ if self.take("`") => {
                let (raw, rest) = self.rest.split_once('`').ok_or_else(|| refused("unterminated raw quoted string"))?;
                self.rest = rest;
                Operand::Literal(raw.into())
            }
            Some('"' | '-' | '0'..='9') => Operand::Literal(self.literal()?),
            _ => match self.word() {
                "" => return Err(Fault::Unmodelled(format!("`{}`", self.rest.chars().next().unwrap_or_default()))),
                "nil" => Operand::Literal(Value::Null),
                word => word.parse::<bool>().map_or(Operand::Function(word), |value| Operand::Literal(value.into())),
            },
        };
        Ok(Some(operand))
    }

    /// A string or a number, as far as JSON writes it in the same way.
    fn literal(&mut self) -> Result<Value, Fault> {
        let is_string = self.rest.starts_with('"');
        let end =
            self.rest.find(|c: char| !is_string && !c.is_ascii_digit() && !"-.".contains(c)).unwrap_or(self.rest.len());
        let mut values = serde_json::Deserializer::from_str(&self.rest[..end]).into_iter();
        let value = values.next().and_then(Result::ok).ok_or(Fault::Unmodelled("such a literal".into()))?;
        self.rest = &self.rest[values.byte_offset()..];
        Ok(value)
    }
}
