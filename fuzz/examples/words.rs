//! Any text as each notation that flags, labels and configurations use. What is read must print as the same value.
#![no_main]

use std::{fmt::Display, str::FromStr};

use clearance_host::selinux::ModuleName;
use clearance_model::{
    byte_size::ByteSize,
    level::Standard,
    release::Release,
    review::selected_nodes,
    version::{KubeVersion, OpenShiftVersion},
};

fn round_trip<T: FromStr + Display>(text: &str) {
    if let Ok(printed) = text.parse::<T>().map(|value| value.to_string()) {
        assert_eq!(printed.parse::<T>().ok().map(|again| again.to_string()), Some(printed));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<Standard>(text);
    round_trip::<KubeVersion>(text);
    round_trip::<OpenShiftVersion>(text);
    round_trip::<ModuleName>(text);
    Release::parse(text).map(|release| release.minor());
    ByteSize::parse(text).map(|size| size.to_string());
    selected_nodes(text);
});
