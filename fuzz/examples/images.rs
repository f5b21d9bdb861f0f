//! Any bytes as layers, as an archive of images, as a file of facts and as a Dockerfile.
#![no_main]

use std::{io::Write, sync::Mutex};

use clearance_images::{ImageSources, ImageUser, Layer, dockerfile_user, files};
use clearance_manifest::Input;
use clearance_run::{Loaded, Report};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = dockerfile_user(&String::from_utf8_lossy(bytes));

    let layers = [bytes, bytes].map(|bytes| Layer::read(bytes, &Mutex::default()));
    if let Ok(whole) = layers.into_iter().collect::<Result<_, _>>().and_then(files) {
        let paths = || whole.entries.keys().take(50).map(|path| path.as_str());
        let part = whole.reduced_to(&[], paths());
        paths().for_each(|path| assert_eq!(format!("{:?}", part.walk(path)), format!("{:?}", whole.walk(path))));
    }

    let ending = if bytes.starts_with(b"{") { ".json" } else { ".tar" };
    let mut file = tempfile::NamedTempFile::with_suffix(ending).expect("a temporary file");
    file.write_all(bytes).expect("it is writable");
    let mut loaded =
        Loaded::of_files(Default::default(), vec![], vec![Input::Bytes { name: "pod".into(), bytes: POD.into() }]);
    let sources = ImageSources { paths: vec![file.path().into()], ..ImageSources::default() };
    let user = ImageUser { pod: &loaded.cluster.workloads[0].pod, architecture: None, interpreters: Vec::new() };
    let (images, _) = sources.gather(&[user], &Default::default());
    loaded.cluster.settings.images = Some(images.into());
    Report::new(&loaded, &Default::default());
});
