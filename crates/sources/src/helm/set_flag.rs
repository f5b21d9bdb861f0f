//! Values that are given by their paths, as to `helm --set`.

use serde_json::Value;

use crate::json::nested;

/// The values that `PATH=VALUE` stands for.
pub(crate) fn at_path(path: &str, value: &str) -> Value {
    let typed =
        serde_json::from_str(value).ok().filter(|one: &Value| one.is_boolean() || one.is_i64() || one.is_null());
    let value = typed.unwrap_or_else(|| value.trim_matches(['"', '\'']).into());
    path.replace("\\.", "\0").rsplit('.').fold(value, |inner, key| {
        let (key, index) = key
            .strip_suffix(']')
            .and_then(|key| key.split_once('['))
            .map_or((key, None), |(key, index)| (key, index.parse::<u8>().ok()));
        let inner = index.map_or(inner.clone(), |index| (0..index).map(|_| Value::Null).chain([inner]).collect());
        nested([key.replace('\0', ".")], inner)
    })
}

/// The paths and the scalars that a flag of `helm template` sets.
pub(super) fn pairs(flag: &str) -> impl Iterator<Item = (&str, &str)> {
    let all = flag.strip_prefix("--set=").or(flag.strip_prefix("--set-string=")).unwrap_or_default();
    all.split(',').filter_map(|pair| pair.split_once('='))
}
