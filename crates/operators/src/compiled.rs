//! A recipe with its expressions compiled, and its mistakes told.

use clearance_cel::{CelProgram, Dialect, Environment, Expected};
use clearance_model::{
    recipe::{Recipe, RecipeField, RecipeWorkload},
    route::{Origin, Place, Route, Step},
};
use foldhash::HashMap;
use serde_json::Value;

use crate::field_path;

/// What `for` binds: the item of a workload, and the entry of a field with its position.
const LOCALS: [&str; 3] = ["item", "entry", "index"];

pub(crate) const CONTROLLERS: [&str; 5] = ["Pod", "Deployment", "StatefulSet", "DaemonSet", "Job"];

pub(crate) struct Compiled {
    pub recipe: Recipe,
    pub variables: Vec<CelProgram>,
    /// By their text.
    pub programs: HashMap<String, CelProgram>,
}

/// The first mistake in `recipe`, with the key that has it.
pub fn check_recipe(recipe: &Recipe) -> Result<(), String> {
    Compiled::new(recipe.clone()).map(drop)
}

/// The expression that `text` stands for, if it has the form `${…}`.
pub(crate) fn expression(text: &str) -> Option<&str> {
    text.trim_end().strip_prefix("${")?.strip_suffix('}')
}

struct Compiler {
    environment: Environment,
    programs: HashMap<String, CelProgram>,
}

impl Compiled {
    pub fn new(recipe: Recipe) -> Result<Self, String> {
        let environment = Environment { dialect: Dialect::Kyverno, has_params: true, variables: Vec::new() };
        let (mut compiler, mut variables) = (Compiler { environment, programs: HashMap::default() }, Vec::new());
        if recipe.kinds.is_empty() || !recipe.group.contains('.') {
            return Err("`group` and `kinds` must name the kinds of a CustomResourceDefinition".into());
        }
        if recipe.operator.account.is_some() && recipe.operator.namespace.is_none() {
            return Err("operator: `account` needs `namespace`".into());
        }
        for (name, source) in &recipe.variables {
            let source = source.as_str().ok_or_else(|| format!("variables.{name}: expected a CEL expression"))?;
            variables.push(compiler.compile(&[], source).map_err(|error| format!("variables.{name}: {error}"))?);
            compiler.environment.variables.push(name.clone());
        }
        for lookup in &recipe.reads {
            compiler.values([&lookup.name, &lookup.namespace]).map_err(|error| format!("reads: {error}"))?;
        }
        compiler.values(&recipe.objects).map_err(|error| format!("objects: {error}"))?;
        compiler
            .conditions(recipe.unknown.iter().flat_map(|one| &one.when))
            .map_err(|error| format!("unknown: {error}"))?;
        for (index, workload) in recipe.makes.iter().enumerate() {
            compiler.workload(workload).map_err(|error| format!("makes[{index}]: {error}"))?;
        }
        Ok(Self { recipe, variables, programs: compiler.programs })
    }
}

impl Compiler {
    fn compile(&self, locals: &[&str], source: &str) -> Result<CelProgram, String> {
        let nowhere = Place { origin: Origin::default(), route: Route::default() };
        let program = self.environment.compile_with(locals, source, &nowhere, Expected::Anything);
        program.map_err(|error| format!("`{}`: {error}", source.trim()))
    }

    fn add(&mut self, source: &str) -> Result<(), String> {
        if !self.programs.contains_key(source) {
            self.programs.insert(source.into(), self.compile(&LOCALS, source)?);
        }
        Ok(())
    }

    fn conditions<'s>(&mut self, sources: impl IntoIterator<Item = &'s String>) -> Result<(), String> {
        sources.into_iter().try_for_each(|source| self.add(source))
    }

    fn values<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Result<(), String> {
        values.into_iter().try_for_each(|value| self.value(value))
    }

    fn value(&mut self, value: &Value) -> Result<(), String> {
        match value {
            Value::String(text) => match expression(text) {
                Some(source) => self.add(source),
                None if text.contains("${") => Err(format!("`{text}`: an expression must be the whole string")),
                None => Ok(()),
            },
            Value::Array(items) => items.iter().try_for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values().try_for_each(|field| self.value(field)),
            _ => Ok(()),
        }
    }

    fn workload(&mut self, own: &RecipeWorkload) -> Result<(), String> {
        if !CONTROLLERS.contains(&own.controller.as_str()) {
            return Err(format!("`controller` must be one of {}", CONTROLLERS.join(", ")));
        }
        own.each.iter().try_for_each(|path| rooted(path, &["object"]).map(drop))?;
        self.conditions(own.when.iter().chain(own.unknown.iter().flat_map(|one| &one.when)))?;
        self.values([&own.name, &own.namespace, &own.replicas, &own.volume_claim_templates, &own.template])?;
        let mut fields = own.fields.iter().enumerate();
        fields.try_for_each(|(index, field)| self.field(field).map_err(|error| format!("fields[{index}]: {error}")))
    }

    fn field(&mut self, own: &RecipeField) -> Result<(), String> {
        let actions = [own.from.is_some(), !own.merge.is_null(), !own.json_patch.is_null()];
        if actions.into_iter().filter(|is_given| *is_given).count() != 1 {
            return Err("give one of `from`, `merge` and `json-patch`".into());
        }
        if !own.container.is_null() && !own.init_container.is_null() {
            return Err("give `container` or `init-container`, not both".into());
        }
        own.each.iter().try_for_each(|path| rooted(path, &["object", "item"]).map(drop))?;
        let roots: &[_] = if own.each.is_some() { &["object", "item", "entry"] } else { &["object", "item"] };
        let from = own.from.as_ref().map(|path| rooted(path, roots)).transpose()?.unwrap_or_default();
        let to = field_path::parse(&own.to)?;
        if field_path::has_each(&from)
            || field_path::has_each(&to)
            || to.0.iter().any(|step| matches!(step, Step::Index(_)))
        {
            return Err("`from` and `to` each name one field; use `for` and `container` for the items of a list".into());
        }
        self.conditions(&own.when)?;
        self.values([&own.container, &own.init_container, &own.merge, &own.json_patch])
    }
}

fn rooted(path: &str, roots: &[&str]) -> Result<Route, String> {
    let route = field_path::parse(path)?;
    let is_rooted = roots.iter().any(|root| route.0.first() == Some(&(*root).into()));
    if is_rooted { Ok(route) } else { Err(format!("`{path}` must start with `{}`", roots.join("` or `"))) }
}
