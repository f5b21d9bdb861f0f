//! Go templates, as far as ApplicationSets use them. Whatever else they may say is not modelled, and is named so.

mod functions;
mod syntax;

pub(super) use functions::normalized;
use serde_json::{Value, json};
use syntax::{Action, Operand, Pipeline};

use crate::failure::RenderFailure;

/// Loops within loops multiply.
const MOST_STEPS: usize = 1_000_000;
/// An Application is far smaller.
const MOST_BYTES: usize = 4 << 20;

enum Fault {
    /// Go refuses it too.
    Refused(String),
    Unmodelled(String),
}

pub(super) fn execute(template: &str, parameters: &Value, refuses_missing_keys: bool) -> Result<String, RenderFailure> {
    let mut run =
        Run { variables: vec![("", parameters.clone())], output: String::new(), steps: 0, refuses_missing_keys };
    let done = syntax::parse(template).and_then(|actions| run.all(&actions, parameters));
    let shown: String = template.trim().lines().next().unwrap_or_default().chars().take(80).collect();
    done.map(|()| run.output).map_err(|fault| match fault {
        Fault::Refused(why) => RenderFailure::broken(format!("failed to execute go template `{shown}`: {why}")),
        Fault::Unmodelled(what) => RenderFailure::unsupported(format!("{what} in the Go template `{shown}`")),
    })
}

struct Run<'t> {
    /// The innermost last. `$` has the empty name.
    variables: Vec<(&'t str, Value)>,
    output: String,
    steps: usize,
    refuses_missing_keys: bool,
}

impl<'t> Run<'t> {
    fn all(&mut self, actions: &[Action<'t>], dot: &Value) -> Result<(), Fault> {
        let outer = self.variables.len();
        self.spend(self.output.len())?;
        actions.iter().try_for_each(|action| self.one(action, dot))?;
        self.variables.truncate(outer);
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.steps += 1 + bytes / 1024;
        let is_within = self.steps <= MOST_STEPS && bytes <= MOST_BYTES;
        is_within.then_some(()).ok_or(Fault::Unmodelled("so much work".into()))
    }

    fn one(&mut self, action: &Action<'t>, dot: &Value) -> Result<(), Fault> {
        match action {
            Action::Text(text) => self.output += text,
            Action::Print(pipeline) => match self.assigned(pipeline, dot)? {
                _ if !pipeline.names.is_empty() => {}
                Value::Null => self.output += "<no value>",
                value => self.output += &functions::printed(&value),
            },
            Action::Block { keyword: "range", pipeline, body, otherwise } => {
                let entries: Vec<(Value, Value)> = match self.pipeline(pipeline, dot)? {
                    Value::Array(items) => (0..).map(Value::from).zip(items).collect(),
                    Value::Object(mut fields) => {
                        fields.sort_keys();
                        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
                    }
                    Value::Null => Vec::new(),
                    other => return Err(Fault::Refused(format!("range can't iterate over {other}"))),
                };
                if entries.is_empty() {
                    self.all(otherwise, dot)?;
                }
                for (key, item) in entries {
                    let outer = self.variables.len();
                    self.variables.extend(pipeline.names.iter().rev().copied().zip([item.clone(), key]));
                    self.all(body, &item)?;
                    self.variables.truncate(outer);
                }
            }
            Action::Block { keyword, pipeline, body, otherwise } => match self.assigned(pipeline, dot)? {
                value if functions::is_true(&value) => self.all(body, if *keyword == "with" { &value } else { dot })?,
                _ => self.all(otherwise, dot)?,
            },
        }
        Ok(())
    }

    /// The pipeline's value, which its variable gets too.
    fn assigned(&mut self, pipeline: &Pipeline<'t>, dot: &Value) -> Result<Value, Fault> {
        let value = self.pipeline(pipeline, dot)?;
        for name in &pipeline.names {
            match self.variables.iter_mut().rfind(|(known, _)| known == name && !pipeline.declares) {
                Some((_, old)) => *old = value.clone(),
                None => self.variables.push((name, value.clone())),
            }
        }
        Ok(value)
    }

    fn pipeline(&mut self, pipeline: &Pipeline<'t>, dot: &Value) -> Result<Value, Fault> {
        let mut piped = None;
        for command in &pipeline.commands {
            let value = match &command[..] {
                [Operand::Function(name), operands @ ..] => self.call(name, operands, piped, dot)?,
                [only] if piped.is_none() => self.operand(only, dot)?,
                _ => return Err(Fault::Refused("can't give argument to non-function".into())),
            };
            self.spend(functions::size(&value))?;
            piped = Some(value);
        }
        Ok(piped.unwrap_or_default())
    }

    fn call(
        &mut self,
        name: &str,
        operands: &[Operand<'t>],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value, Fault> {
        let mut arguments = Vec::new();
        for operand in operands {
            let value = self.operand(operand, dot)?;
            // These two stop at the first that decides.
            if (name == "and" || name == "or") && functions::is_true(&value) == (name == "or") {
                return Ok(value);
            }
            arguments.push(value);
        }
        arguments.extend(piped);
        functions::call(name, &arguments)
    }

    fn operand(&mut self, operand: &Operand<'t>, dot: &Value) -> Result<Value, Fault> {
        let refuses_missing_keys = self.refuses_missing_keys;
        let field = |start: &Value, keys: &[&str]| {
            let found = keys.iter().try_fold(start, |outer, key| match outer.get(key) {
                Some(inner) => Ok(inner),
                None if refuses_missing_keys => Err(Fault::Refused(format!("map has no entry for key \"{key}\""))),
                None if outer.is_object() || outer.is_null() => Ok(&Value::Null),
                None => Err(Fault::Refused(format!("can't evaluate field {key}"))),
            });
            found.cloned()
        };
        match operand {
            Operand::Literal(value) => Ok(json!(value)),
            Operand::Function(name) => functions::call(name, &[]),
            Operand::Field(keys) => field(dot, keys),
            Operand::Variable(name, keys) => {
                let found = self.variables.iter().rfind(|(known, _)| known == name);
                field(&found.ok_or_else(|| Fault::Refused(format!("undefined variable \"${name}\"")))?.1, keys)
            }
            Operand::Group(inner, keys) => field(&self.pipeline(inner, dot)?, keys),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::FailureCause;

    #[test]
    fn templates_give_what_go_gives() {
        let parameters =
            json!({"name": "Shop_Web", "on": true, "path": {"segments": ["apps", "web"]}, "env": {"b": 2, "a": 1}});
        for (template, expected) in [
            (r#"{{ .name | normalize | trunc 6 }}-{{ index .path.segments 1 }}"#, "shop-w-web"),
            (r#"{{ if and .on (not .off) }}a{{ else }}b{{ end }} {{- /* c */ -}} {{ .off }}"#, "a<no value>"),
            (r#"{{ if .off }}a{{ else if eq .name "x" "Shop_Web" }}b{{ else }}c{{ end }}"#, "b"),
            (r#"{{ range $key, $value := .env }}{{ $key }}={{ $value }}{{ $.on }},{{ end }}"#, "a=1true,b=2true,"),
            (r#"{{ $n := 1 }}{{ with .env }}{{ $n = .b }}{{ end }}{{ printf "%s-%d" "n" $n }}"#, "n-2"),
            (
                r#"{{ dig "env" "c" "none" . }} {{ default "d" .off | quote }} {{ (split "_" .name)._1 }}"#,
                r#"none "d" Web"#,
            ),
            ("x:{{ toYaml .env | nindent 2 }}", "x:\n  a: 1\n  b: 2"),
            (r#"{{ regexReplaceAll `_(\w)` .name "-${1}" }} {{ "}}" }}"#, "Shop-Web }}"),
        ] {
            assert_eq!(execute(template, &parameters, false).unwrap(), expected, "{template}");
        }
    }

    #[test]
    fn what_go_refuses_is_told_from_what_is_not_modelled() {
        let cause = |template| execute(template, &json!({}), true).unwrap_err().cause;
        assert_eq!(cause("{{ .absent }}"), FailureCause::Broken);
        assert_eq!(cause("{{ if true }}"), FailureCause::Broken);
        assert_eq!(cause("{{ uuidv4 }}"), FailureCause::Lacking);
        assert_eq!(cause(format!("{{{{ {} }}}}", "(".repeat(100_000)).leak()), FailureCause::Lacking);
    }
}
