//! A `serde_json` pass over a file that keeps nothing: the floor that the benchmark compares reading with.

use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = fs::read(env::args_os().nth(1).ok_or("usage: skip_json FILE")?)?;
    serde_json::from_slice::<serde::de::IgnoredAny>(&bytes)?;
    Ok(())
}
