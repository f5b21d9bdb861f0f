//! From an image's layers to the facts that its containers ask for.

use std::{
    io::{self, Read},
    sync::Mutex,
};

use clearance_model::image::Image;
use rayon::prelude::*;

use crate::{
    bytes::{Digest, decompressed},
    cache::Cache,
    layer::Layer,
    limits::{LAYERS, invalid},
    oci::{self, Build, Store},
    overlay,
    wanted::Uses,
};

/// The image with this digest in `store`.
pub(crate) fn of_store(
    store: &dyn Store,
    digest: &Digest,
    architecture: &str,
    uses: &Uses<'_>,
    cache: &Cache,
) -> io::Result<Image> {
    let build = oci::build(store, digest, architecture)?;
    read(build, uses, cache, |layer| Ok(Box::new(decompressed(layer.check(store.blob(layer)?))?)))
}

/// `open` gives a layer's checked and uncompressed bytes.
pub fn read<'s>(
    Build { digest, configuration, layers }: Build,
    uses: &Uses<'_>,
    cache: &Cache,
    open: impl Fn(&Digest) -> io::Result<Box<dyn Read + 's>> + Sync,
) -> io::Result<Image> {
    if layers.len() > LAYERS {
        return Err(invalid(format!("it has more than the limit of {LAYERS} layers")));
    }
    let image = configuration.into_image(&digest)?;
    let questions = uses.questions(&image);
    let files = cache.value("answers", &Digest::of(&serde_json::to_vec(&(&image.digest, &questions))?), || {
        let tally = Mutex::default();
        let layer = |digest: &Digest| {
            let read = cache.value("layers", digest, || Layer::read(open(digest)?, &tally));
            read.map_err(|error| io::Error::new(error.kind(), format!("layer {digest}: {error}")))
        };
        let whole = overlay::files(layers.par_iter().with_max_len(1).map(layer).collect::<io::Result<_>>()?)?;
        let mut kept = whole.reduced_to(&questions.programs, questions.folders.iter().map(|path| path.as_str()));
        let native = kept.entries.values_mut().filter(|entry| entry.other_architecture(&image.architecture).is_none());
        native.for_each(|entry| entry.machine = 0);
        Ok(kept)
    })?;
    Ok(Image { files: Some(files), ..image })
}
