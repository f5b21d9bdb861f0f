//! An AdmissionReview, as a request to the chain.

use clearance_api::Update;
use clearance_cluster::View;
use clearance_model::{
    Meta, Object, Text,
    api_resource::group_of,
    json::text,
    review::{AdmissionRequest, GroupResource, Operation},
    workload::{WORKLOAD_KINDS, Workload},
    written,
};

use crate::{Body, Chain, Purpose, Request, Resource, api_error::ApiError};

/// Whether admission lets `review` through, as if authorization had.
pub fn admit(chain: &Chain, view: View<'_>, review: &AdmissionRequest) -> Result<(), ApiError> {
    if matches!(review.operation, Operation::Create | Operation::Update) && !review.object.is_object() {
        return Err(ApiError::Malformed("the request has no `object`".into()));
    }
    let (api_version, workload) = (api_version(review), workload(review)?);
    let resource = Resource {
        api_version: &api_version,
        kind: kind(view, review),
        plural: &review.resource.resource,
        subresource: &review.subresource,
    };
    let object = if review.object.is_object() { Body::Given(&review.object) } else { Body::Absent };
    let old = Some(&review.old_object).filter(|old| old.is_object());
    let update = old.filter(|_| review.operation == Operation::Update && review.subresource.is_empty());
    let update = update.map(|old| Update::of_objects(view, old.clone(), review.object.clone()));
    let mut request = Request::creating(view, resource, &review.namespace, review.name(), Some(review.user.clone()))
        .with(review.operation, object, old, Purpose::Review);
    (request.workload, request.update) = (workload.as_ref(), update.as_ref());
    let trace = chain.admit(request);
    match trace.refusal() {
        Some((_, denial)) => Err((denial.failure)(denial.message.clone())),
        None => trace.unknowns().next().map_or(Ok(()), |(_, missing)| Err(ApiError::Unknown(missing.into()))),
    }
}

fn api_version(review: &AdmissionRequest) -> String {
    let GroupResource { group, version, .. } = &review.resource;
    let of_object = text(&review.object["apiVersion"]);
    if version.is_empty() && !of_object.is_empty() && group_of(of_object) == group {
        return of_object.into();
    }
    let version = if version.is_empty() { "v1" } else { version };
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

/// A review that a person has written may name only its resource.
fn kind<'r>(view: View<'r>, review: &'r AdmissionRequest) -> &'r str {
    let GroupResource { group, resource, .. } = &review.resource;
    let served =
        || view.cluster.resources().find(|one| one.group == group && one.plural == resource).map(|one| one.kind());
    let named = [&review.kind.kind, text(&review.object["kind"])].into_iter().find(|kind| !kind.is_empty());
    named.or_else(served).unwrap_or_default()
}

fn workload(review: &AdmissionRequest) -> serde_json::Result<Option<Object<Workload>>> {
    let GroupResource { group, resource, .. } = &review.resource;
    let shape = WORKLOAD_KINDS.iter().find(|shape| shape.plural == resource && group_of(shape.api_version) == group);
    let Some(shape) = shape.filter(|_| review.subresource.is_empty() && review.object.is_object()) else {
        return Ok(None);
    };
    let meta = Meta::of(&review.object)?;
    // The server gives an object its UID before it is stored.
    let meta = Meta { name: review.name().into(), namespace: review.namespace.clone(), uid: Text::default(), ..meta };
    written::decode(&review.object, shape, meta)
}
