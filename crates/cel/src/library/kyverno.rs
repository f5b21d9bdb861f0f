//! What Kyverno adds: look-ups, images, users, mathematics and encodings.

use std::cmp::Ordering;

use clearance_model::{api_resource::group_of, image::ImageReference, user::User};

use super::{
    lists::extreme,
    signature::{Context, Function, global, member, opaque, text},
};
use crate::{
    operators::{negate, no_overload},
    strings::yaml,
    value::{Fallible, Fault, Opaque, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[
    global("resource.Get", 4, get).of_kyverno(),
    global("resource.List", 3, list).up_to(4).of_kyverno(),
    global("parseServiceAccount", 1, service_account).of_kyverno(),
    global("image", 1, |a, _| image(text(&a[0])?)).of_kyverno(),
    global("parseImageReference", 1, |a, _| image(text(&a[0])?)).of_kyverno(),
    global("isImage", 1, |a, _| Ok(image(text(&a[0])?).is_ok().into())).of_kyverno(),
    member("containsDigest", 1, |a, _| Ok((!opaque!(Image, a[0]).digest.is_empty()).into())).of_kyverno(),
    member("registry", 1, |a, _| Ok(Val::text(&opaque!(Image, a[0]).registry))).of_kyverno(),
    member("repository", 1, |a, _| Ok(Val::text(&opaque!(Image, a[0]).path))).of_kyverno(),
    member("tag", 1, |a, _| Ok(Val::text(&opaque!(Image, a[0]).tag))).of_kyverno(),
    member("digest", 1, |a, _| Ok(Val::text(&opaque!(Image, a[0]).digest))).of_kyverno(),
    member("identifier", 1, |a, _| Ok(identifier(opaque!(Image, a[0])))).of_kyverno(),
    global("math.greatest", 1, |a, c| best(a, Ordering::Greater, c)).up_to(usize::MAX).of_kyverno(),
    global("math.least", 1, |a, c| best(a, Ordering::Less, c)).up_to(usize::MAX).of_kyverno(),
    global("math.abs", 1, |a, _| if a[0].as_number() < Some(0.0) { negate(&a[0]) } else { Ok(a[0].clone()) })
        .of_kyverno(),
    global("math.ceil", 1, |a, _| rounded(&a[0], f64::ceil)).of_kyverno(),
    global("math.floor", 1, |a, _| rounded(&a[0], f64::floor)).of_kyverno(),
    global("math.round", 1, |a, _| rounded(&a[0], f64::round)).of_kyverno(),
    global("math.trunc", 1, |a, _| rounded(&a[0], f64::trunc)).of_kyverno(),
    global("base64.encode", 1, |a, _| Ok(Val::text(data_encoding::BASE64.encode(opaque!(Bytes, a[0]))))).of_kyverno(),
    global("base64.decode", 1, decode).of_kyverno(),
    global("json.unmarshal", 1, |a, c| Val::copy_of(&yaml::parse_json(text(&a[0])?, c.meter)?)).of_kyverno(),
    global("yaml.parse", 1, |a, c| Val::copy_of(&yaml::parse(text(&a[0])?, c.meter)?)).of_kyverno(),
];

/// Why a function that Kyverno has is not evaluated here.
pub(crate) fn beyond_reach(name: &str) -> Option<Fault> {
    let needs = |what: &str| Some(Fault::needs(format_args!("{what}, for `{name}`")));
    match name.split('.').next()? {
        "http" => needs("the network"),
        "image" | "imagedata" => needs("a registry"),
        "globalContext" => needs("Kyverno's global context"),
        "time" if name == "time.now" => needs("the time of the request"),
        "random" => needs("chance"),
        "resource" | "math" | "time" | "x509" | "hash" | "sha1" | "sha256" | "md5" | "listObjToMap" | "proto" => {
            Some(Fault::lacks(format_args!("the function `{name}`")))
        }
        _ => None,
    }
}

fn get<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let (group, plural, name) = (group_of(text(&arguments[0])?), text(&arguments[1])?, text(&arguments[3])?);
    match context.inputs.get(group, plural, text(&arguments[2])?, name)? {
        Some(object) => Val::of(object),
        None => fail!("failed to get resource: {plural} \"{name}\" not found"),
    }
}

fn list<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let mut objects =
        context.inputs.list(group_of(text(&arguments[0])?), text(&arguments[1])?, text(&arguments[2])?)?;
    context.meter.spend(objects.len())?;
    if let Some(labels) = arguments.get(3).map(|labels| labels.to_json(context.meter)).transpose()? {
        let wanted = labels.as_object().ok_or_else(no_overload)?;
        objects.retain(|object| wanted.iter().all(|(key, value)| object["metadata"]["labels"][key] == *value));
    }
    Val::map(vec![(Val::borrowed("items"), Val::list(objects.into_iter().map(Val::of).collect::<Fallible<_>>()?)?)])
}

fn service_account<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let user = User { name: text(&arguments[0])?.into(), groups: Vec::new() };
    let (namespace, name) = user.as_service_account().unwrap_or_default();
    Val::map(vec![(Val::borrowed("Namespace"), Val::text(namespace)), (Val::borrowed("Name"), Val::text(name))])
}

fn image<'a>(reference: &str) -> Fallible<Val<'a>> {
    let mut image = ImageReference::parse(reference).completed("docker.io");
    if !image.is_valid() {
        fail!("could not parse reference: {reference}");
    }
    if image.registry == "docker.io" {
        image.registry = "index.docker.io".into();
        image.path.insert_str(0, if image.path.contains('/') { "" } else { "library/" });
    }
    Ok(Opaque::Image(image).into())
}

fn identifier<'a>(image: &ImageReference) -> Val<'a> {
    Val::text(if image.digest.is_empty() { &image.tag } else { &image.digest })
}

fn best<'a>(arguments: &[Val<'a>], wanted: Ordering, context: Context<'a>) -> Fallible<Val<'a>> {
    extreme(if let [Val::List(list)] = arguments { list.to_vec(context.meter)? } else { arguments.to_vec() }, wanted)
}

fn rounded<'a>(value: &Val<'a>, round: fn(f64) -> f64) -> Fallible<Val<'a>> {
    if let Val::Float(number) = value { Ok(Val::Float(round(*number))) } else { Err(no_overload()) }
}

fn decode<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let bytes = data_encoding::BASE64_NOPAD.decode(text(&arguments[0])?.trim_end_matches('=').as_bytes());
    Ok(Opaque::Bytes(bytes.map_err(|_| Fault::error("illegal base64 data"))?).into())
}
