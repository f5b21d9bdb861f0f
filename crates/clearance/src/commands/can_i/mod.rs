//! `clearance can-i`.

mod list;
mod node;

use anyhow::Context;
use clearance::{
    Loaded,
    engine::{
        access::{self, Link},
        gates::authorization::{Decision, authorize},
        model::{
            node::NODE_USER_PREFIX,
            request::Request,
            user::{AUTHENTICATED, User},
        },
    },
    output::{chain, escape::inert},
};
use serde_json::json;

use super::{Status, TextOrJson, console, facts::Facts, question};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: question::Arguments,
    /// List all that the user may do; for a node, all that its pods let it reach
    #[arg(long, conflicts_with_all = ["verb", "subresource", "field_selector"])]
    list: bool,
    /// Print no answer: the exit status is 0 for yes
    #[arg(short, long, conflicts_with_all = ["list", "output"])]
    quiet: bool,
    #[arg(short, long, value_enum, default_value_t)]
    output: TextOrJson,
    #[command(flatten)]
    facts: Facts,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if !args.list {
        args.question.required()?;
    }
    let session = args.facts.load(&[])?;
    let (loaded, cluster) = (session.loaded, &session.loaded.cluster);
    let (user, mut assumptions) = asker(cluster.settings.user.as_ref().context("say who asks, with --as USER")?);
    let status = if args.list {
        assumptions.extend(question::assumptions(cluster));
        list::print(loaded, &user, args.question.namespace(cluster), args.output, &assumptions)?;
        Status::Clear
    } else {
        let question = args.question.resolve(cluster)?;
        assumptions.extend_from_slice(&question.assumptions);
        let decision = authorize(cluster.view(), &user, &question.request());
        if !args.quiet {
            print(loaded, &user, &question.request(), &decision, args.output, &assumptions)?;
        }
        Status::failing_if(!decision.is_allowed())
    };
    assumptions.iter().filter(|_| args.output == TextOrJson::Text && !args.quiet).for_each(console::note);
    Ok(session.finish(status))
}

/// The user, and what was assumed about it. A kubelet's name with no `--as-group` stands for that kubelet.
fn asker(named: &User) -> (User, Vec<String>) {
    match named.name.strip_prefix(NODE_USER_PREFIX) {
        Some(node) if named.groups == [AUTHENTICATED] => {
            (User::node(node), vec![format!("`{}` is taken to be in `system:nodes`, as its kubelet is", named.name)])
        }
        _ => (named.clone(), Vec::new()),
    }
}

fn print(
    loaded: &Loaded,
    user: &User,
    request: &Request<'_>,
    decision: &Decision<'_>,
    format: TextOrJson,
    assumptions: &[String],
) -> anyhow::Result<()> {
    let (allowed, word, links) = match decision {
        Decision::Allowed(reason) => (Some(true), "yes", access::reason_chain(reason)),
        Decision::Refused(_) => (Some(false), "no", access::near_misses(loaded.cluster.view(), user, request)),
        Decision::Unknown(authorizer) => {
            let missing = format!("`{authorizer}` decides, and its policy is not among the facts");
            (None, "unknown", vec![Link::plain(missing)])
        }
    };
    let lines = chain::locate(&loaded.sources, vec![links]).concat();
    match format {
        TextOrJson::Json => console::print_json(&json!({
            "allowed": allowed, "user": user.name, "groups": user.groups, "request": request.to_string(),
            "reason": decision.reason(), "explanation": lines, "assumptions": assumptions,
        })),
        TextOrJson::Text => console::print(|out, _| {
            match decision {
                Decision::Refused(reasons) if !reasons.is_empty() => {
                    writeln!(out, "{word} - {}", inert(&reasons.join("; ")))?
                }
                _ => writeln!(out, "{word}")?,
            }
            chain::write(&lines, out)
        }),
    }
}
