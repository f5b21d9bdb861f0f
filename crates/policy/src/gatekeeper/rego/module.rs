//! A template's Rego with its libraries.

use clearance_cel::value::{Fallible, Fault, json};
use foldhash::HashSet;
use regorus::Value;

use super::{
    compile::{Obstacle, compile},
    evaluate::evaluate,
    program::Rule,
    syntax,
};
use crate::{
    field::{Compiled, PolicyField},
    inventory::{Input, object},
    request::Review,
};

pub(crate) struct Module {
    rules: Fallible<Vec<Rule>>,
    /// The names in the code, without its comments.
    words: HashSet<String>,
    pub(crate) reads_inventory: bool,
}

impl Module {
    /// Compiles the `rego` and `libs` of `holder`.
    pub fn compile(holder: &PolicyField<'_>) -> Compiled<Self> {
        let fields = [vec![holder.get("rego")], holder.get("libs").each(Ok)?].concat();
        let (is_v1, mut words, mut modules) = (holder.text("version") == "v1", HashSet::default(), Vec::new());
        for field in &fields {
            let code = field.required_text()?;
            let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
            words.extend(lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')));
            modules.push(syntax::parse(code, is_v1).map_err(|reason| field.invalid(reason))?);
        }
        let invalid = |at: regorus::unstable::Span, reason: String| {
            let position = modules.iter().position(|module| module.package.span.source == at.source);
            fields[position.unwrap_or(0)].invalid(syntax::at_line(at.line, &reason))
        };
        let rules = match compile(&modules) {
            Ok(rules) => Ok(rules),
            Err(Obstacle::Unknown(fault)) => Err(fault),
            Err(Obstacle::Unsafe(name)) => return Err(invalid(name.clone(), format!("var {} is unsafe", name.text()))),
            Err(Obstacle::Invalid(at, reason)) => return Err(invalid(at, reason)),
        };
        Ok(Self {
            rules,
            reads_inventory: words.contains("inventory"),
            words: words.into_iter().map(Into::into).collect(),
        })
    }

    /// The message of each violation. `input` is `review` for Rego.
    pub fn violations(&self, review: &Review<'_>, input: &Input, parameters: &Input) -> Fallible<Vec<String>> {
        let rules = self.rules.as_ref().map_err(Fault::clone)?;
        let inventory = self.reads_inventory.then(|| review.facts.inventory());
        let mut hidden = input.hidden.iter().chain(inventory.iter().flat_map(|own| &own.data.hidden));
        // A walk reads fields that it does not name.
        let is_hidden = |text: &str| json::revealed(text).is_err();
        let is_walked = self.words.contains("walk") && json::any_text(review.request.object, &is_hidden);
        if let Some((_, fault)) = hidden.find(|(key, _)| is_walked || self.words.contains(key)) {
            return Err(fault.clone());
        }
        let data =
            inventory.map(|own| own.for_request(&review.request, |kind| self.words.contains(kind))).transpose()?;
        let input = object([("review".into(), input.value.clone()), ("parameters".into(), parameters.value.clone())]);
        let violations = match evaluate(rules, &input, &data.unwrap_or_else(Value::new_object)) {
            // Gatekeeper reports an error as a violation.
            Err(Fault::Error(message)) => return Ok(vec![message]),
            other => other?,
        };
        let Some(Value::Set(violations)) = &violations else { return Ok(Vec::new()) };
        Ok(violations
            .iter_sorted()
            .filter_map(|violation| Some(violation["msg"].as_string().ok()?.to_string()))
            .collect())
    }
}
