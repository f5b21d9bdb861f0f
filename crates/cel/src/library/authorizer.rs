//! `authorizer`, answered by the cluster's RBAC.

use clearance_model::{access_request::AccessRequest, user::User};

use super::signature::{Context, Function, member, opaque, text};
use crate::{
    cost::Cost,
    value::{AuthorizerCheck, Fallible, Fault, Opaque, Val},
};

pub(super) const FUNCTIONS: &[Function] = &[
    member("path", 2, |a, _| with(a, |check, path| check.path = Some(path))).since(27),
    member("group", 2, |a, _| with(a, |check, group| check.group = group)).since(27),
    member("resource", 2, |a, _| with(a, |check, resource| check.resource = resource)).since(27),
    member("subresource", 2, |a, _| with(a, |check, subresource| check.subresource = subresource)).since(27),
    member("namespace", 2, |a, _| with(a, |check, namespace| check.namespace = namespace)).since(27),
    member("name", 2, |a, _| with(a, |check, name| check.name = name)).since(27),
    // RBAC does not look at selectors.
    member("fieldSelector", 2, |a, _| with(a, |_, _| {})).since(31),
    member("labelSelector", 2, |a, _| with(a, |_, _| {})).since(31),
    member("serviceAccount", 3, service_account).since(27),
    member("check", 2, check).since(27).costs(Cost::Authorization),
    member("allowed", 1, |a, _| Ok((*opaque!(Decision, a[0])).into())).since(27),
    member("errored", 1, |_, _| Ok(false.into())).since(27),
    member("error", 1, |_, _| Ok(Val::borrowed(""))).since(27),
    member("reason", 1, |a, _| reason(*opaque!(Decision, a[0]))).since(27),
];

fn with<'a>(arguments: &[Val<'a>], set: fn(&mut AuthorizerCheck, String)) -> Fallible<Val<'a>> {
    let mut check = opaque!(Check, arguments[0]).clone();
    set(&mut check, text(&arguments[1])?.into());
    Ok(Opaque::Check(check).into())
}

fn service_account<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let user = User::service_account(text(&arguments[1])?, text(&arguments[2])?);
    Ok(Opaque::Check(AuthorizerCheck { user: Some(user), ..AuthorizerCheck::default() }).into())
}

fn check<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let AuthorizerCheck { user, path, group, resource, subresource, namespace, name } = opaque!(Check, arguments[0]);

    let (verb, url) = (text(&arguments[1])?, path.as_deref());
    let access = AccessRequest { verb, group, resource, subresource, namespace, name, url, selected_nodes: &[] };
    context.meter.spend(10_000)?;
    Ok(Opaque::Decision(context.inputs.allows(user.as_ref(), &access)?).into())
}

fn reason<'a>(allowed: bool) -> Fallible<Val<'a>> {
    if allowed { Err(Fault::lacks("the authorizer's reason for allowing")) } else { Ok(Val::borrowed("")) }
}
