//! `pattern` and `anyPattern`.

use clearance_cel::value::{Fallible, Fault, Map, Trail, Val, json};
use clearance_model::route::{Place, Route, Step};
use itertools::Itertools;

use super::status::Status;
use crate::{
    field::{Compiled, PolicyField},
    kyverno::{
        pattern,
        pattern::{Mismatch, Miss, Pattern, Subject},
        scope::Scope,
        template::Template,
    },
    verdict::{Outcome, PolicyObjection},
};

/// Patterns of which one must match.
pub(super) struct Patterns {
    alternatives: Vec<(Source, Place)>,
    is_any: bool,
    /// The keys from the object to what is compared.
    template: &'static [&'static str],
}

enum Source {
    Fixed(Pattern),
    WithVariables(Template),
}

enum Compared<'p> {
    Matches,
    Skips,
    Missed(Box<Missed<'p>>),
}

/// An alternative that was missed.
struct Missed<'p> {
    mismatch: Mismatch,
    place: &'p Place,
    cure: Vec<(Route, serde_json::Value)>,
}

impl Patterns {
    pub fn compile(holder: &PolicyField<'_>, template: &'static [&'static str]) -> Compiled<Option<Self>> {
        let compile = |field: PolicyField<'_>| {
            let resolved = pattern::with_references_resolved(field.value).map_err(|reason| field.invalid(reason))?;
            let source = match Template::compile(&field.standing_for(&resolved))? {
                Template::Constant(value) => Source::Fixed(Pattern::of(&value)),
                template => Source::WithVariables(template),
            };
            Ok((source, field.place))
        };
        Ok(match (holder.find("pattern"), holder.find("anyPattern")) {
            (Some(one), _) => Some(Self { alternatives: vec![compile(one)?], is_any: false, template }),
            (None, Some(any)) => Some(Self { alternatives: any.each(compile)?, is_any: true, template }),
            (None, None) => None,
        })
    }

    pub fn run<'a>(
        &'a self,
        scope: &mut Scope<'a>,
        element: Option<&Val<'a>>,
        rule: &str,
        message: &'a Template,
    ) -> Status {
        if scope.review.request.operation == "DELETE" && element.is_none() {
            return Status::Skip;
        }
        let mut missed = Vec::new();
        for (source, place) in &self.alternatives {
            match self.compare(source, place, scope, element) {
                Ok(Compared::Matches) => return Status::Pass,
                Ok(Compared::Skips) => {}
                Ok(Compared::Missed(one)) => missed.push(one),
                Err(fault) => return Status::fault(fault.within("variable substitution failed"), place),
            }
        }
        let fault = missed
            .iter()
            .find_map(|one| if let Miss::Fault(fault) = &one.mismatch.miss { Some((fault, one.place)) } else { None });
        if let Some((fault, place)) = fault {
            return Status::fault(Fault::clone(fault), place);
        }
        let Some(shown) = missed.iter().position_min_by_key(|one| one.cure.is_empty()) else { return Status::Skip };
        let mut message = message.wording(&mut scope.search());
        if message.is_empty() {
            let paths = missed.iter().map(|one| &one.mismatch.in_object).unique().join(" and at ");
            message = format!("validation error: rule {rule} failed at {paths}");
        }
        let shown = *missed.swap_remove(shown);
        let Mismatch { miss, in_object, in_pattern } = shown.mismatch;
        Status::objects(PolicyObjection {
            outcome: if miss == Miss::Undecided && !self.is_any { Outcome::Error } else { Outcome::Fail },
            message,
            place: Place { origin: shown.place.origin, route: in_pattern.after(shown.place.route.0.iter().cloned()) },
            route: Some(in_object),
            cure: shown.cure.into(),
        })
    }

    fn compare<'a>(
        &self,
        source: &'a Source,
        place: &'a Place,
        scope: &mut Scope<'a>,
        element: Option<&Val<'a>>,
    ) -> Fallible<Compared<'a>> {
        let filled;
        let pattern = match source {
            Source::Fixed(pattern) => pattern,
            Source::WithVariables(template) => {
                filled = Pattern::of(&template.fill(&mut scope.search())?.to_json(scope.meter)?);
                &filled
            }
        };
        let object = scope.review.request.object;
        let computed;
        let subject = match element {
            None => Subject::Value(json::at(object, self.template)),
            Some(Val::Map(Map::Json(map))) => Subject::Mapping(map),
            Some(other) => {
                computed = other.to_json(scope.meter)?;
                Subject::Value(&computed)
            }
        };
        let mut mismatch = match pattern::mismatch(pattern, subject, scope.meter) {
            None => return Ok(Compared::Matches),
            Some(Mismatch { miss: Miss::Skips { .. }, .. }) => return Ok(Compared::Skips),
            Some(mismatch) => mismatch,
        };
        let start = match element {
            Some(element) => Trail::default().entering(element).route_in(object),
            None => Some(Route(self.template.iter().copied().map(Step::from).collect())),
        };
        let cure = start.as_ref().map_or_else(Vec::new, |start| pattern::cure(pattern, subject, start, scope.meter));
        mismatch.in_object = start.map(|start| mismatch.in_object.after(start.0)).unwrap_or_default();
        Ok(Compared::Missed(Missed { mismatch, place, cure }.into()))
    }
}
