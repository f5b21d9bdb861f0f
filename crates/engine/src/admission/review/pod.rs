//! A review of a new pod, as a request to the chain.

use serde::Deserialize;

use crate::{
    Text,
    admission::{Request, Trace},
    cluster::View,
    gates::api_error::ApiError,
    model::{
        Meta,
        review::{AdmissionRequest, Operation},
        workload::WORKLOAD_KINDS,
        written::WrittenWorkload,
    },
};

pub(super) fn is_created_by(write: &AdmissionRequest) -> bool {
    let target = (write.resource.group.as_str(), write.resource.resource.as_str(), write.subresource.as_str());
    write.operation == Operation::Create && target == ("", "pods", "")
}

pub(super) fn admit(view: View<'_>, write: &AdmissionRequest) -> Result<(), ApiError> {
    let Some(written) = WrittenWorkload::new(&write.object, &WORKLOAD_KINDS[0])? else { return Ok(()) };
    let meta = write.object.get("metadata").map_or(Ok(Meta::default()), Meta::deserialize)?;
    // The server gives a pod its UID before it is stored.
    let meta = Meta { name: write.name().into(), namespace: write.namespace.clone(), uid: Text::default(), ..meta };
    let pod = written.decode(meta)?;
    let request = Request { creator: Some(write.user.clone()), object: Some(&write.object), ..Request::of(view, &pod) };
    let trace = Trace::of(request);
    match trace.refusal() {
        Some((_, denial)) => Err((denial.failure)(denial.message.clone())),
        None => trace.obstacle().map_or(Ok(()), |missing| Err(ApiError::Unknown(missing))),
    }
}
