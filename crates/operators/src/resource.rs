//! The workloads of one custom resource.

use std::sync::Arc;

use clearance_cel::value::{Fallible, Fault, Meter, fail};
use clearance_cluster::View;
use clearance_manifest::{Listed, PatchSign, meta_of, workload_of};
use clearance_model::{
    Meta, Object, Text, WAIVER_PREFIX,
    api_resource::static_kind,
    json::{given, items, text, without_nulls},
    json_edit::{each_mut, entry, fill, push},
    operated::{Built, CopiedField, Evidence, Leeway, Operated, OperatorAccount},
    recipe::{Recipe, RecipeWorkload},
    route,
    route::Route,
    unjudged::Gap,
    workload::{Workload, WorkloadKind},
    written::WrittenWorkload,
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    accounts,
    compiled::Compiled,
    expansion::{Expansion, PodDraft, Position, Subject},
    shapes::{self, FoundPod},
};

/// The kinds that a recipe's `objects` may have.
const MADE_FACTS: [&str; 3] = ["ServiceAccount", "Role", "RoleBinding"];

/// What comes of one resource.
#[derive(Default)]
pub(crate) struct Made {
    pub workloads: Vec<Object<Workload>>,
    pub objects: Arc<[Value]>,
    pub gaps: Vec<Gap>,
}

pub(crate) struct Resource<'c> {
    view: View<'c>,
    listed: &'c Listed,
    /// Empty for a cluster-wide one.
    namespace: &'c str,
    value: Arc<Value>,
    operator: Option<OperatorAccount>,
}

/// A controller or pod that is not decoded yet.
struct Sketch {
    shape: &'static WorkloadKind,
    name: String,
    /// `None` for the resource's own.
    namespace: Option<Text>,
    replicas: Option<i32>,
    claim_templates: Value,
    template: Value,
    part: Route,
    copied: Vec<CopiedField>,
    unknown: Vec<(Leeway, String)>,
}

pub(crate) fn gap(reason: String, cure: &str) -> Gap {
    Gap { reason, cure: cure.into(), is_partial: false }
}

fn failure(fault: &Fault) -> Gap {
    let cure = "correct the field, or the recipe; or check its pods with `--cluster` once they exist";
    gap(format!("its recipe fails: {fault}"), cure)
}

impl<'c> Resource<'c> {
    pub fn read(
        view: View<'c>,
        listed: &'c Listed,
        namespace: &'c str,
        operator: Option<OperatorAccount>,
    ) -> Option<Self> {
        let mut value = without_nulls(view.original(listed.origin)?);
        value.as_object_mut()?.insert("kind".into(), listed.kind.as_str().into());
        let metadata = entry(&mut value, "metadata");
        let name = format!(
            "{}{}",
            given(&metadata["name"]).or(given(&metadata["generateName"])).unwrap_or_default(),
            if metadata["name"].is_null() { "xxxxx" } else { "" }
        );
        *entry(metadata, "name") = name.into();
        *entry(metadata, "namespace") =
            if namespace.is_empty() { view.settings.default_namespace() } else { namespace }.into();
        fill(&mut value, json!({"spec": {}}));
        Some(Self { view, listed, namespace, value: value.into(), operator })
    }

    /// Where the operator runs, and whether that is only a guess.
    fn operator_namespace<'r>(&'r self, recipe: &'r Recipe) -> (&'r str, bool) {
        let known = self.operator.as_ref().map(|account| &account.namespace).or(recipe.operator.namespace.as_ref());
        let usual = recipe.operator.usual_namespace.as_ref().filter(|name| self.view.namespace(name).is_some());
        let written = Some(&self.listed.namespace).filter(|name| !name.is_empty());
        let guess = self.view.settings.namespace.as_ref().or(usual).or(written);
        known.map_or((guess.map_or("default", Text::as_str), true), |name| (name.as_str(), false))
    }

    /// What expressions find in `params`.
    fn params(&self, compiled: &Compiled, meter: &Meter) -> Fallible<Value> {
        let (subject, view) = (Subject(&self.value), self.view);
        let mut params = json!({
            "openshift": view.settings.openshift().is_some(),
            "operatorNamespace": self.operator_namespace(&compiled.recipe).0,
        });
        for lookup in &compiled.recipe.reads {
            let mut expansion = Expansion::new(compiled, &subject, &params, meter);
            let [name, namespace] =
                [&lookup.name, &lookup.namespace].map(|one| expansion.value(one, &Position::default()));
            let (name, namespace) = (name?, namespace?);
            let found = view.cluster.kind(&lookup.group, &lookup.kind).and_then(|kind| match given(&namespace) {
                Some(namespace) => kind.get(view, namespace, text(&name)),
                None => kind.list(view, "").into_iter().find(|one| one.name == text(&name)),
            });
            // A message may quote what an expression has read.
            let found = found.filter(|one| one.kind != "Secret").and_then(|one| view.original(one.origin));
            drop(expansion);
            if let Some(found) = found {
                params[&lookup.key] = without_nulls(found);
            }
        }
        Ok(params)
    }

    pub fn by_recipe(&self, compiled: &Compiled) -> Made {
        self.follow(compiled).unwrap_or_else(|fault| Made { gaps: vec![failure(&fault)], ..Made::default() })
    }

    fn follow(&self, compiled: &Compiled) -> Fallible<Made> {
        let (recipe, meter, subject) = (&compiled.recipe, Meter::default(), Subject(&self.value));
        let params = self.params(compiled, &meter)?;
        let mut expansion = Expansion::new(compiled, &subject, &params, &meter);
        let objects = expansion.value(&recipe.objects.clone().into(), &Position::default())?;
        if !items(&objects).iter().all(|object| MADE_FACTS.contains(&text(&object["kind"]))) {
            fail!("`objects` may have only the kinds {}", MADE_FACTS.join(", "));
        }
        let mut made = Made { objects: items(&objects).into(), ..Made::default() };
        let unknown = expansion.unknown(&recipe.unknown, &Position::default())?;
        let operator = recipe.operator.name.clone().unwrap_or_else(|| format!("the operator of {}", self.listed.kind));
        let (evidence, assumption) = match &recipe.operator.version {
            Some(version) => (
                Evidence::Recipe,
                format!("{operator} builds pods as version {version} does, with its default settings"),
            ),
            None if recipe.makes.iter().all(|one| one.template.is_null()) => {
                (Evidence::Template, format!("{operator} has its default settings"))
            }
            None => (Evidence::Recipe, format!("{operator} builds pods as its recipe says")),
        };
        for workload in &recipe.makes {
            for at in expansion.positions(workload)? {
                // One pod that fails hides no other.
                let sketch = self.sketch(&mut expansion, workload, &at);
                let Ok(mut sketch) = sketch.inspect_err(|fault| made.gaps.push(failure(fault))) else { continue };
                sketch.unknown.extend(unknown.iter().cloned());
                if items(&sketch.template["spec"]["containers"]).is_empty() {
                    let Some((leeway, _)) = sketch.unknown.first_mut() else {
                        made.gaps.push(gap(
                            "it names no container".into(),
                            "check its pods with `--cluster` once they exist",
                        ));
                        continue;
                    };
                    // Its containers come from elsewhere, and the settings of the pod can be judged without them.
                    *leeway = Leeway::Fill;
                    push(entry(&mut sketch.template, "spec"), "containers", json!({"name": "main"}));
                }
                let (guess, is_guess) = self.operator_namespace(recipe);
                let is_guess = is_guess
                    && sketch.namespace.as_deref() == Some(guess)
                    && workload.namespace.to_string().contains("operatorNamespace");
                let of_namespace = is_guess.then(|| format!("{operator}, which is not in the input, runs in namespace `{guess}` and makes its pods there; `-n` names another"));
                let assumptions = [assumption.clone()].into_iter().chain(of_namespace).collect();
                self.add(&mut made, sketch, evidence, assumptions);
                if let Some(last) = made.workloads.last_mut().filter(|_| is_guess && guess == "default") {
                    last.meta.namespace_defaulted = true;
                }
            }
        }
        Ok(made)
    }

    fn sketch(&self, expansion: &mut Expansion<'_>, workload: &RecipeWorkload, at: &Position) -> Fallible<Sketch> {
        let mut draft = PodDraft::new(&expansion.value(&workload.template, at)?);
        workload.fields.iter().try_for_each(|field| expansion.apply(field, at, &mut draft))?;
        let (template, copied) = draft.finish();
        let name = expansion.value(&workload.name, at)?;
        Ok(Sketch {
            shape: WorkloadKind::named(&workload.controller).ok_or_else(|| Fault::error("no such controller"))?,
            name: given(&name).unwrap_or(text(&self.value["metadata"]["name"])).into(),
            namespace: given(&expansion.value(&workload.namespace, at)?).map(Text::from),
            replicas: expansion.value(&workload.replicas, at)?.as_i64().and_then(|count| count.try_into().ok()),
            claim_templates: expansion.value(&workload.volume_claim_templates, at)?,
            part: if at.item.0.is_empty() { route!["spec"] } else { at.item.clone() },
            unknown: expansion.unknown(&workload.unknown, at)?,
            template,
            copied,
        })
    }

    /// `schema` is null where the facts lack the definition.
    pub fn by_shape(&self, schema: &Value) -> Made {
        let (findings, mut made) = (shapes::find(&self.value, schema), Made::default());
        let shape = self.operator.as_ref().and_then(|account| accounts::may_create(self.view, account, self.namespace));
        let shape = shape.filter(|shape| shape.template.len() == 2).unwrap_or(WorkloadKind::POD);
        for FoundPod { part, mut template, copied } in findings.pods {
            let mut unknown = vec![(Leeway::Fill, "what its operator adds to the pod or fills in".to_owned())];
            if self.namespace.is_empty() {
                unknown.push((Leeway::ChooseAccount, "the namespace that its pods run in".into()));
            }
            let spec = entry(&mut template, "spec");
            if items(&spec["containers"]).is_empty() {
                push(spec, "containers", json!({"name": "main"}));
            }
            let assumption = "a pod template in a custom resource runs in its namespace, as the account that it names or as `default`";
            let name = text(&self.value["metadata"]["name"]).into();
            let sketch = Sketch {
                shape,
                name,
                namespace: None,
                replicas: None,
                claim_templates: Value::Null,
                template,
                part,
                copied,
                unknown,
            };
            self.add(&mut made, sketch, Evidence::Shape, vec![assumption.into()]);
        }
        if let Some(first) = findings.manifests.first() {
            let reason = format!("`{first}` is a whole manifest, which may be applied anywhere");
            made.gaps.push(gap(reason, "check that manifest by itself"));
        }
        made
    }

    /// Copies of the workloads that the cluster has of the resource, with the fields that it now sets.
    pub fn by_cluster(&self, shown: &[&Object<Workload>], compiled: Option<&Compiled>) -> Made {
        let mut made = Made::default();
        for stored in shown.iter().unique_by(|one| Arc::as_ptr(&one.pod)) {
            let Some(mut manifest) = self.view.original(stored.origin).map(without_nulls) else { continue };
            let template = stored.shape.template.iter().fold(&mut manifest, |inner, key| entry(inner, key));
            let copied = match compiled.and_then(|compiled| self.updated(compiled, stored.shape, template)) {
                Some((updated, copied)) => {
                    *entry(template, "metadata") = updated["metadata"].clone();
                    *entry(template, "spec") = updated["spec"].clone();
                    copied
                }
                None => Vec::new(),
            };
            let built = Built {
                evidence: Evidence::Cluster,
                manifest: without_nulls(manifest),
                template: stored.shape.template,
                resource: self.value.clone(),
                part: route!["spec"],
                copied: copied.into(),
                objects: Arc::default(),
                unknown: Vec::new(),
                assumptions: vec![
                    "an operator goes on building the pods that the cluster shows, with the fields that a recipe copies into them",
                ],
            };
            match self.decode(stored.shape, stored.meta.clone(), built) {
                Ok(mut workload) => {
                    (workload.body.node_name, workload.meta.namespace_defaulted) = (Text::default(), false);
                    made.workloads.push(workload);
                }
                Err(gap) => made.gaps.push(gap),
            }
        }
        made
    }

    /// A stored template with what the resource now says, so that the cluster does not hide a change under review.
    fn updated(
        &self,
        compiled: &Compiled,
        shape: &WorkloadKind,
        template: &Value,
    ) -> Option<(Value, Vec<CopiedField>)> {
        let (meter, subject) = (Meter::default(), Subject(&self.value));
        let params = self.params(compiled, &meter).ok()?;
        let mut expansion = Expansion::new(compiled, &subject, &params, &meter);
        let mut alike = compiled.recipe.makes.iter().filter(|one| one.each.is_empty() && one.controller == shape.name);
        let workload = alike.find(|one| expansion.positions(one).is_ok_and(|all| !all.is_empty()))?;
        let mut draft = PodDraft::new(template);
        for field in workload.fields.iter().filter(|field| field.from.is_some()) {
            expansion.apply(field, &Position::default(), &mut draft).ok()?;
        }
        let (updated, copied) = draft.finish();
        // Otherwise this operator names its containers differently.
        let has_images = |list| items(&updated["spec"][list]).iter().all(|one| one["image"].is_string());
        (has_images("containers") && has_images("initContainers")).then_some((updated, copied))
    }

    fn add(&self, made: &mut Made, sketch: Sketch, evidence: Evidence, mut assumptions: Vec<String>) {
        let Sketch { shape, name, namespace, replicas, claim_templates, mut template, part, copied, mut unknown } =
            sketch;
        if self.listed.patch_sign == PatchSign::Named {
            unknown.push((Leeway::Fill, "whether it is only a patch, as its path suggests".into()));
        }
        for list in ["initContainers", "containers"] {
            for (index, container) in each_mut(entry(&mut template, "spec"), list).enumerate() {
                fill(container, json!({"name": format!("{}-{index}", list.trim_end_matches('s').to_lowercase())}));
            }
        }
        let is_defaulted = namespace.is_none() && (self.listed.namespace.is_empty() || self.namespace.is_empty());
        let namespace = namespace.unwrap_or_else(|| text(&self.value["metadata"]["namespace"]).into());
        let owner = json!({
            "apiVersion": self.listed.api_version, "kind": self.listed.kind, "name": self.value["metadata"]["name"],
            "uid": "xxxxx", "controller": true, "blockOwnerDeletion": true,
        });
        let labels = template["metadata"].get("labels").cloned();
        let mut manifest = json!({"apiVersion": shape.api_version, "kind": shape.name, "metadata": {"labels": labels}});
        match shape.controller {
            None => (manifest["metadata"], manifest["spec"]) = (template["metadata"].take(), template["spec"].take()),
            Some(_) => {
                let selector = (shape.name != "Job").then(|| json!({"matchLabels": labels}));
                let replicas = replicas.filter(|_| matches!(shape.name, "Deployment" | "StatefulSet"));
                manifest["spec"] = json!({"replicas": replicas, "selector": selector, "template": template, "volumeClaimTemplates": claim_templates});
            }
        }
        for (key, value) in
            [("name", json!(name)), ("namespace", json!(namespace)), ("ownerReferences", json!([owner]))]
        {
            *entry(&mut manifest["metadata"], key) = value;
        }
        if self.operator.is_none() && shape.controller.is_none() && self.view.settings.openshift().is_some() {
            assumptions.push(
                "an operator that is not in the input may use no SCC of its own for the pods that it creates".into(),
            );
        }
        // A template that runs on demand takes nothing of a quota until then.
        let replicas = replicas.or((!unknown.is_empty()).then_some(0));
        let built = Built {
            evidence,
            manifest: without_nulls(manifest),
            template: shape.template,
            resource: self.value.clone(),
            part,
            copied: copied.into(),
            objects: made.objects.clone(),
            unknown,
            assumptions: assumptions.iter().map(|text| static_kind(text)).collect(),
        };
        match self.decode(shape, Meta { namespace, namespace_defaulted: is_defaulted, ..Meta::default() }, built) {
            Ok(workload) => made.workloads.push(Object { body: Workload { replicas, ..workload.body }, ..workload }),
            Err(gap) => made.gaps.push(gap),
        }
    }

    fn decode(&self, shape: &'static WorkloadKind, meta: Meta, built: Built) -> Result<Object<Workload>, Gap> {
        let unreadable = |reason: String| {
            gap(
                format!("the pod in `{}` cannot be read: {reason}", built.part),
                "correct the field, or check its pods with `--cluster` once they exist",
            )
        };
        let decoded = clearance_manifest::Tree::with_json(&built.manifest, |manifest| {
            let own = meta_of(manifest)?;
            WrittenWorkload::new(manifest, shape)?.map(|written| workload_of(written, own)).transpose()
        });
        let decoded = decoded.transpose().map_err(|error| unreadable(error.to_string()))?.flatten();
        let decoded = decoded.ok_or_else(|| unreadable("it nests too deeply".into()))?;
        let own = clearance_model::json::entries(&self.value["metadata"]["annotations"])
            .map(|(key, value)| (key.as_str(), text(value)));
        let waivers = decoded.meta.annotations.iter().chain(own).filter(|(key, _)| key.starts_with(WAIVER_PREFIX));
        let name = Some(self.listed.name.clone())
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| text(&self.value["metadata"]["generateName"]).into());
        let (kind, meta) =
            (static_kind(&self.listed.kind), Meta { name: name.clone(), annotations: waivers.collect(), ..meta });
        let operated = Operated { kind, name, operator: self.operator.clone(), built: Some(built) };
        let body = Workload { api_version: Text::default(), operated: Some(operated.into()), ..decoded.body };
        Ok(Object { kind, meta, origin: self.listed.origin, body })
    }
}
