//! The entries of a rule's `context`, answered from the facts.

use clearance_cel::{
    notation::url,
    value::{Fallible, Fault, Val, fail},
};
use clearance_model::selector::LabelSelector;
use serde_json::{Value, json};

use super::{
    jmespath::{Query, Search},
    template::Template,
};
use crate::{
    facts::{LookupKind, PolicyFacts},
    field::{Compiled, PolicyField},
    selector,
};

pub(super) struct Entry {
    pub name: String,
    source: Source,
    path: Path,
    default: Template,
}

enum Source {
    Variable(Template),
    ConfigMap { name: Template, namespace: Template },
    Api(Template),
    Beyond(Fault),
}

/// A `jmesPath`, which may hold variables.
enum Path {
    None,
    Fixed(Query),
    Filled(Template),
}

impl Entry {
    pub fn compile(entry: PolicyField<'_>) -> Compiled<Self> {
        let kinds = ["variable", "configMap", "apiCall", "imageRegistry", "globalReference"];
        let found = kinds.into_iter().find_map(|kind| Some((kind, entry.find(kind)?)));
        let (kind, body) = found.ok_or_else(|| entry.invalid(format!("expected one of {}", kinds.join(", "))))?;
        let template = |key| Template::compile(&body.get(key));
        let source = match kind {
            "variable" => Source::Variable(template("value")?),
            "configMap" => Source::ConfigMap { name: template("name")?, namespace: template("namespace")? },
            "apiCall" if body.find("service").is_some() => {
                Source::Beyond(Fault::needs("the network, to call a service"))
            }
            "apiCall" if body.text("method") == "POST" => Source::Beyond(Fault::lacks("a POST to the API server")),
            "apiCall" => Source::Api(template("urlPath")?),
            "imageRegistry" => Source::Beyond(Fault::needs("a registry, for the image's data")),
            _ => Source::Beyond(Fault::needs(format_args!("the GlobalContextEntry `{}`", body.text("name")))),
        };
        let path = match body.text("jmesPath") {
            "" => Path::None,
            text if text.contains("{{") => Path::Filled(template("jmesPath")?),
            text => Path::Fixed(Query::parse(text).map_err(|fault| body.get("jmesPath").invalid(fault))?),
        };
        Ok(Self { name: entry.get("name").required_text()?.into(), source, path, default: template("default")? })
    }

    pub fn load<'a>(&'a self, search: &mut Search<'_, 'a>, facts: &'a dyn PolicyFacts) -> Fallible<Val<'a>> {
        let data = match &self.source {
            Source::Variable(value) => return self.variable(value, search),
            Source::ConfigMap { name, namespace } => {
                return config_map(&name.text(search)?, &namespace.text(search)?, facts);
            }
            Source::Api(path) => match answer(&path.text(search)?, facts, search) {
                Err(Fault::Error(_)) if !self.default.is_absent() => return self.default.fill(search),
                answer => answer?,
            },
            Source::Beyond(fault) => return Err(fault.clone()),
        };
        self.narrowed(Some(data), search)
    }

    fn narrowed<'a>(&'a self, data: Option<Val<'a>>, search: &mut Search<'_, 'a>) -> Fallible<Val<'a>> {
        match &self.path {
            Path::None => Ok(data.unwrap_or(Val::Null)),
            Path::Fixed(query) => search.run(query, data.as_ref()),
            Path::Filled(template) => {
                let query = Query::parse(&template.text(search)?)?;
                search.run(&query, data.as_ref())
            }
        }
    }

    fn variable<'a>(&'a self, value: &'a Template, search: &mut Search<'_, 'a>) -> Fallible<Val<'a>> {
        let data = (!value.is_absent()).then(|| value.fill(search)).transpose()?;
        let result = match self.narrowed(data, search) {
            Ok(Val::Null) => self.default.fill(search)?,
            Err(Fault::Error(_)) if !self.default.is_absent() => self.default.fill(search)?,
            result => result?,
        };
        if result.is_null() {
            fail!("failed to add context entry for variable {} since it evaluated to nil", self.name);
        }
        Ok(result)
    }
}

fn config_map<'a>(name: &str, namespace: &str, facts: &'a dyn PolicyFacts) -> Fallible<Val<'a>> {
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    let Some(found) = LookupKind::CONFIG_MAP.look_up(facts, namespace, name)? else {
        fail!("failed to get configmap {namespace}/{name}")
    };
    Val::map(vec![
        (Val::borrowed("data"), Val::of(&found["data"])?),
        (Val::borrowed("metadata"), Val::of(&found["metadata"])?),
    ])
}

/// The kind, namespace and name in a path of the API. The last two may be empty.
pub(crate) fn addressed(path: &str) -> Option<(LookupKind<'_>, &str, &str)> {
    let parts: Vec<_> = path.trim_matches('/').split('/').collect();
    let (group, rest) = match &parts[..] {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => return None,
    };
    let (namespace, plural, name) = match *rest {
        ["namespaces", namespace, plural] => (namespace, plural, ""),
        ["namespaces", namespace, plural, name] => (namespace, plural, name),
        [plural] => ("", plural, ""),
        [plural, name] => ("", plural, name),
        _ => return None,
    };
    Some((LookupKind::Resource { group, plural }, namespace, name))
}

/// What the API server would answer to a GET.
fn answer<'a>(address: &str, facts: &'a dyn PolicyFacts, search: &Search<'_, 'a>) -> Fallible<Val<'a>> {
    let unmodelled = || Fault::lacks(format_args!("the API call `{address}`"));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let (sort, namespace, name) = addressed(path).ok_or_else(unmodelled)?;
    if !name.is_empty() {
        let Some(found) = sort.look_up(facts, namespace, name)? else { fail!("{} \"{name}\" not found", sort.name()) };
        return Val::of(found);
    }
    let labels = match query.strip_prefix("labelSelector=") {
        None if query.is_empty() => LabelSelector::default(),
        text => text.and_then(url::unescaped).and_then(|text| equalities(&text)).ok_or_else(unmodelled)?,
    };
    let mut items = Vec::new();
    for object in sort.look_through(facts, namespace)? {
        search.meter.spend(2)?;
        items.extend(selector::selects(&labels, object)?.then(|| Val::of(object)).transpose()?);
    }
    Val::map(vec![(Val::borrowed("items"), Val::list(items)?)])
}

/// A selector such as `a=b,c!=d,e`.
fn equalities(text: &str) -> Option<LabelSelector> {
    let requirement = |term: &str| match (term.split_once("!="), term.split_once('='), term.strip_prefix('!')) {
        (Some((key, value)), ..) => json!({"key": key, "operator": "NotIn", "values": [value]}),
        (_, Some((key, value)), _) => json!({"key": key, "operator": "In", "values": [value.trim_start_matches('=')]}),
        (.., Some(key)) => json!({"key": key, "operator": "DoesNotExist"}),
        _ => json!({"key": term, "operator": "Exists"}),
    };
    let requirements: Value = text.split(',').map(requirement).collect();
    serde_json::from_value(json!({"matchExpressions": requirements})).ok().filter(|_| !text.contains(['(', '&', ' ']))
}
