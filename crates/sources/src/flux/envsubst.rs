//! `${NAME}` and the operations on it, as Flux reads them.

use globset::GlobBuilder;

/// Far past any real default within a default.
const MOST_NESTED: usize = 32;

/// Gives a variable's value. It is told whether the place has a default.
pub(super) type LookUp<'l> = &'l mut dyn FnMut(&str, bool) -> String;

/// The error is in Flux's words.
pub(super) fn substitute(text: &str, look_up: LookUp<'_>) -> Result<String, &'static str> {
    let (mut reader, mut done) = (Reader { rest: text, look_up, depth: 0 }, String::new());
    while let Some((before, after)) = reader.rest.split_once('$') {
        done += before;
        reader.rest = after;
        if reader.take(&["{"]).is_some() {
            done += &reader.variable()?;
        } else {
            reader.take(&["$"]);
            done.push('$');
        }
    }
    Ok(done + reader.rest)
}

struct Reader<'t, 'l> {
    rest: &'t str,
    look_up: LookUp<'l>,
    depth: usize,
}

const BAD: &str = "bad substitution";

impl Reader<'_, '_> {
    fn take(&mut self, signs: &[&'static str]) -> Option<&'static str> {
        let sign = signs.iter().find(|sign| self.rest.starts_with(**sign))?;
        self.rest = &self.rest[sign.len()..];
        Some(sign)
    }

    /// A variable, or the text up to one or to one of `stops`.
    fn argument(&mut self, stops: &[char], has_escapes: bool) -> Result<String, &'static str> {
        if self.take(&["${"]).is_some() {
            self.depth += 1;
            let inner = if self.depth > MOST_NESTED { Err(BAD) } else { self.variable() };
            self.depth -= 1;
            return inner;
        }
        let mut text = String::new();
        while let Some(letter) =
            self.rest.chars().next().filter(|one| !stops.contains(one) && !self.rest.starts_with("${"))
        {
            match has_escapes.then(|| self.take(&[r"\/", r"\\", "$$"])).flatten() {
                Some(escaped) => text += &escaped[1..],
                None => {
                    text.push(letter);
                    self.rest = &self.rest[letter.len_utf8()..];
                }
            }
        }
        if text.is_empty() { Err("unable to parse substitution within function") } else { Ok(text) }
    }

    /// What follows `${`, to its end.
    fn variable(&mut self) -> Result<String, &'static str> {
        let is_length = self.take(&["#"]).is_some();
        let (name, rest) =
            self.rest.split_at(self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len()));
        self.rest = rest;
        if name.is_empty() {
            return Err(if is_length { BAD } else { "unable to parse variable name" });
        }
        const DEFAULTS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
        const OTHERS: [&str; 15] = [":", ",,", "^^", ",^", "^,", ",", "^", "//", "/#", "/%", "/", "##", "#", "%%", "%"];
        let operation = if is_length { None } else { self.take(&DEFAULTS).or_else(|| self.take(&OTHERS)) };
        let (mut first, mut second) = (String::new(), None);
        match operation.unwrap_or_default() {
            sign if DEFAULTS.contains(&sign) => {
                while !self.rest.starts_with('}') {
                    first += &self.argument(&['}'], false)?;
                }
            }
            ":" => {
                first = self.argument(&[':', '}'], false)?;
                if self.rest.starts_with(':') {
                    self.rest = self.rest.trim_start_matches(':');
                    second = Some(self.argument(&['}'], false)?);
                }
            }
            sign if sign.starts_with('/') => {
                first = self.argument(&['/'], true)?;
                self.rest = self.rest.strip_prefix('/').ok_or(BAD)?.trim_start_matches('/');
                second = (!self.rest.starts_with('}')).then(|| self.argument(&['}'], true)).transpose()?;
            }
            sign if sign.starts_with(['#', '%']) => first = self.argument(&['}'], false)?,
            _ => {}
        }
        self.take(&["}"]).ok_or(if operation.is_some() || is_length { BAD } else { "missing closing brace" })?;
        let has_default = operation.is_some_and(|sign| DEFAULTS.contains(&sign));
        let value = (self.look_up)(name, has_default);
        Ok(match operation {
            _ if is_length => value.len().to_string(),
            _ if has_default && value.is_empty() => first,
            Some(sign) if !has_default => operate(value, sign, &first, second.as_deref()),
            _ => value,
        })
    }
}

fn operate(value: String, sign: &str, first: &str, second: Option<&str>) -> String {
    let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let changed = match sign {
        ",," => Some(value.to_lowercase()),
        "^^" => Some(value.to_uppercase()),
        "," => Some(head.to_lowercase() + tail),
        "^" => Some(head.to_uppercase() + tail),
        ":" => part(&value, first, second),
        "/" => Some(value.replacen(first, second.unwrap_or_default(), 1)),
        "//" => Some(value.replace(first, second.unwrap_or_default())),
        "/#" => second.zip(value.strip_prefix(first)).map(|(new, rest)| format!("{new}{rest}")),
        "/%" => second.zip(value.strip_suffix(first)).map(|(new, rest)| format!("{rest}{new}")),
        "#" | "##" | "%" | "%%" => trimmed(&value, sign, first),
        _ => None,
    };
    changed.unwrap_or(value)
}

fn part(value: &str, start: &str, length: Option<&str>) -> Option<String> {
    let start = start.parse::<isize>().ok()?;
    let start = usize::try_from(start).unwrap_or(value.len().saturating_add_signed(start)).min(value.len());
    let length = length.map_or(Some(usize::MAX), |length| length.parse().ok())?;
    Some(String::from_utf8_lossy(&value.as_bytes()[start..value.len().min(start.saturating_add(length))]).into())
}

/// Less the shortest or, with a doubled sign, the longest start or end that fits the pattern.
fn trimmed(value: &str, sign: &str, pattern: &str) -> Option<String> {
    let literal = pattern.replace("**", "*").replace('{', r"\{").replace('}', r"\}");
    let glob = GlobBuilder::new(&literal).backslash_escape(true).build().ok()?.compile_matcher();
    let cuts = (0..=value.len()).filter(|at| value.is_char_boundary(*at)).map(|at| value.split_at(at));
    let parts = cuts.map(|(start, end)| if sign.starts_with('#') { (start, end) } else { (end, start) });
    let kept = parts.filter(|(cut, _)| !cut.is_empty() && glob.is_match(cut)).map(|(_, kept)| kept);
    if sign.len() == 1 { kept.max_by_key(|kept| kept.len()) } else { kept.min_by_key(|kept| kept.len()) }
        .map(String::from)
}
