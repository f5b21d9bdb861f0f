//! Durations and timestamps.

use jiff::{Timestamp, civil::DateTime, tz::Offset};

use super::signature::{Function, global, member, opaque, text};
use crate::{
    notation::{duration, duration::SECOND},
    value::{Fallible, Fault, Opaque, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[
    global("duration", 1, |a, _| to_duration(&a[0])),
    global("timestamp", 1, |a, _| to_timestamp(&a[0])),
    member("getFullYear", 1, |a, _| part(a, |time| time.year())).up_to(2),
    member("getMonth", 1, |a, _| part(a, |time| (time.month() - 1).into())).up_to(2),
    member("getDayOfYear", 1, |a, _| part(a, |time| time.day_of_year() - 1)).up_to(2),
    member("getDayOfMonth", 1, |a, _| part(a, |time| (time.day() - 1).into())).up_to(2),
    member("getDate", 1, |a, _| part(a, |time| time.day().into())).up_to(2),
    member("getDayOfWeek", 1, |a, _| part(a, |time| time.weekday().to_sunday_zero_offset().into())).up_to(2),
    member("getHours", 1, |a, _| units(a, 3600 * SECOND, |time| time.hour().into())).up_to(2),
    member("getMinutes", 1, |a, _| units(a, 60 * SECOND, |time| time.minute().into())).up_to(2),
    member("getSeconds", 1, |a, _| units(a, SECOND, |time| time.second().into())).up_to(2),
    member("getMilliseconds", 1, |a, _| units(a, SECOND / 1000, |time| time.millisecond())).up_to(2),
];

fn to_duration<'a>(value: &Val<'a>) -> Fallible<Val<'a>> {
    if let Some(Opaque::Duration(_)) = value.as_opaque() {
        return Ok(value.clone());
    }
    let Some(length) = duration::parse(text(value)?) else {
        fail!("type conversion error from 'string' to a duration")
    };
    Ok(Opaque::Duration(length).into())
}

/// A time in the form of RFC 3339.
pub(super) fn parse(text: &str) -> Option<Timestamp> {
    let has_seconds = text.as_bytes().get(10) == Some(&b'T') && text.as_bytes().get(16) == Some(&b':');
    text.parse().ok().filter(|_| has_seconds)
}

fn to_timestamp<'a>(value: &Val<'a>) -> Fallible<Val<'a>> {
    let time = match value {
        Val::Int(seconds) => Timestamp::from_second(*seconds).ok(),
        Val::Str(text) => parse(text),
        other => Some(*opaque!(Timestamp, other)),
    };
    time.map(|time| Opaque::Timestamp(time).into()).ok_or_else(|| Fault::error("type conversion error to a timestamp"))
}

fn zone(name: &str) -> Fallible<Offset> {
    let Some((hours, minutes)) = name.split_once(':') else {
        return if name == "UTC" { Ok(Offset::UTC) } else { Err(Fault::lacks(format_args!("the time zone `{name}`"))) };
    };
    let parts = hours.parse::<i8>().ok().zip(minutes.parse::<u8>().ok());
    let seconds = parts.map(|(hours, minutes)| i32::from(hours).abs() * 3600 + i32::from(minutes) * 60);
    let offset =
        seconds.and_then(|seconds| Offset::from_seconds(if name.starts_with('-') { -seconds } else { seconds }).ok());
    offset.ok_or_else(|| Fault::error("invalid time zone"))
}

fn part<'a>(arguments: &[Val<'a>], read: fn(DateTime) -> i16) -> Fallible<Val<'a>> {
    let offset = arguments.get(1).map_or(Ok(Offset::UTC), |name| zone(text(name)?))?;
    Ok(Val::Int(read(offset.to_datetime(*opaque!(Timestamp, arguments[0]))).into()))
}

/// A duration in whole units, or that part of a timestamp.
fn units<'a>(arguments: &[Val<'a>], unit: i64, read: fn(DateTime) -> i16) -> Fallible<Val<'a>> {
    match arguments[0].as_opaque() {
        Some(Opaque::Duration(length)) => Ok(Val::Int(length / unit)),
        _ => part(arguments, read),
    }
}
