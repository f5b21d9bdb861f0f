//! Whether the server's refusal of a dry run is a verdict.

use clearance_cluster::DryRunAnswer;

use crate::api::Error;

/// Words of the refusals that are about the asker, or about an object that may be applied along with the pod.
const NOT_ABOUT_THE_POD: [&str; 8] = [
    "cannot create resource",
    "cannot patch resource",
    "attempting to grant RBAC permissions not currently held",
    "error looking up service account",
    "no PriorityClass with name",
    "pod rejected: RuntimeClass",
    "because it is being terminated",
    "does not support dry run",
];

/// What a dry run that failed says of the object. A quota counts one that `is_stored` already.
pub(crate) fn refusal(error: Error, is_stored: bool) -> Result<DryRunAnswer, Error> {
    let Error::Refused(status) = error else { return Err(error) };
    let has = |words: &str| status.message.contains(words);
    let is_beside_the_point = NOT_ABOUT_THE_POD.iter().any(|words| has(words)) || is_stored && has("exceeded quota");
    // A webhook that fails closed refuses for as long as it is down.
    let is_verdict =
        [400, 403, 422].contains(&status.code) || has("denied the request") || has("failed calling webhook");
    Ok(if is_verdict && !is_beside_the_point {
        DryRunAnswer::Refused(status.message)
    } else {
        DryRunAnswer::Withheld(status.message)
    })
}
