//! `clearance review`.

mod answer;

use std::io;

use anyhow::{Context, ensure};
use clearance_manifest::Stream;
use clearance_run::output::screen::Syntax;
use rayon::prelude::*;

use super::{Status, console, facts::ClusterArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    facts: ClusterArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let session = args.facts.load(&[])?;
    let (view, chain) = (session.loaded.cluster.view(), &clearance_policy::chain(&session.loaded.cluster));
    let (mut reviews, mut status) = (0, Status::Clear);
    let mut stream = Stream::new(io::stdin());
    let mut failure = None;
    console::print_as(Syntax::Json, |out, _| {
        // Each batch is what has arrived so far, so a caller that waits for an answer gets it.
        while let Some(batch) = stream.next_batch().map_err(|error| failure = Some(error)).ok().flatten() {
            reviews += batch.len();
            let answered = batch.par_chunks(64).map(|some| {
                let (mut lines, mut errors) = (Vec::new(), Vec::new());
                for item in some {
                    let text = item.json.as_deref().map_err(|why| why.clone());
                    errors.extend(
                        text.and_then(|text| answer::write(chain, view, text, &mut lines))
                            .err()
                            .map(|why| (item.line, why)),
                    );
                }
                (lines, errors)
            });
            for (lines, errors) in answered.collect::<Vec<_>>() {
                out.write_all(&lines)?;
                for (line, why) in errors {
                    console::error(format_args!("<stdin>:{line}: {why}"));
                    status = Status::Unusable;
                }
            }
            out.flush()?;
        }
        Ok(())
    })?;
    let status = session.finish(status);
    failure.map_or(Ok(()), Err).context("cannot read standard input")?;
    ensure!(reviews > 0, "found no SubjectAccessReview or AdmissionReview on standard input");
    Ok(status)
}
