//! `clearance can-i`.

mod list;
mod node;

use anyhow::Context;
use clearance_access as access;
use clearance_access::{
    Link,
    authorization::{Decision, authorize},
};
use clearance_model::{
    access_request::AccessRequest,
    node::NODE_USER_PREFIX,
    right::Right,
    user::{AUTHENTICATED, User},
};
use clearance_plans::install::{ServerAnswer, ServerQuestion};
use clearance_run::{
    Loaded,
    output::{chain, escape::inert},
};
use serde_json::json;

use super::{Status, TextOrJson, console, facts::ClusterArgs, question};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: question::Arguments,
    /// List all that the user may do; for a node, every object that it can reach through its pods
    #[arg(long, conflicts_with_all = ["verb", "subresource", "field_selector"])]
    list: bool,
    /// Print no answer: the exit status is 0 for yes
    #[arg(short, long, conflicts_with_all = ["list", "output"])]
    quiet: bool,
    #[arg(short, long, value_enum, default_value_t)]
    output: TextOrJson,
    #[command(flatten)]
    facts: ClusterArgs,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    if !args.list {
        args.question.required()?;
    }
    let is_oneself = args.facts.sign_in()?.is_some();
    let ask = |question| match is_oneself {
        true => anyhow::Ok(args.facts.connection.inquire(vec![question])?.pop().map(|(_, answer)| answer)),
        false => Ok(None),
    };
    let session = args.facts.load(&[])?;
    let (loaded, cluster) = (session.loaded, &session.loaded.cluster);
    let named = cluster.settings.user.as_ref();
    let (user, mut assumptions) =
        asker(named.context("say who asks, with --as USER, or ask about yourself with --cluster")?);
    let status = if args.list {
        assumptions.extend(question::assumptions(cluster).filter(|_| !is_oneself));
        let namespace = args.question.namespace(cluster);
        let reported = cluster.forbidden_rbac(namespace).map(|_| ask(ServerQuestion::Rules(namespace.into())));
        list::print(loaded, (&user, namespace), reported.transpose()?.flatten(), args.output, &assumptions)?;
        Status::Clear
    } else {
        let question = args.question.resolve(cluster)?;
        let is_general = |one: &&String| is_oneself && question::assumptions(cluster).any(|general| general == **one);
        assumptions.extend(question.assumptions.iter().filter(|one| !is_general(one)).cloned());
        let request = question.request();
        let mut verdict = CanIAnswer::new(loaded, &user, &request);
        if let Some(ServerAnswer::May(allowed, reason)) = ask(ServerQuestion::May(Right::of(&request)))?
            && verdict.allowed != Some(allowed)
        {
            let links = ["the API server says so", &reason].into_iter().filter(|text| !text.is_empty());
            verdict =
                CanIAnswer { allowed: Some(allowed), links: links.map(Link::plain).collect(), reason, refusals: None };
        }
        let status = Status::failing_if(verdict.allowed != Some(true));
        if !args.quiet {
            print(loaded, &user, &request, verdict, args.output, &assumptions)?;
        }
        status
    };
    assumptions.iter().filter(|_| args.output == TextOrJson::Text && !args.quiet).for_each(console::note);
    Ok(if is_oneself { session.finish_reading(status) } else { session.finish(status) })
}

struct CanIAnswer {
    allowed: Option<bool>,
    /// In the API server's words.
    reason: String,
    refusals: Option<String>,
    links: Vec<Link>,
}

impl CanIAnswer {
    fn new(loaded: &Loaded, user: &User, request: &AccessRequest<'_>) -> Self {
        let view = loaded.cluster.view();
        let decision = authorize(view, user, request);
        let (allowed, links, refusals) = match &decision {
            Decision::Allowed(reason) => (Some(true), access::reason_chain(reason), None),
            Decision::Refused(reasons) => (
                Some(false),
                access::near_misses(view, user, request),
                (!reasons.is_empty()).then(|| reasons.join("; ")),
            ),
            Decision::Unknown(authorizer) => (
                None,
                vec![Link::plain(format!("`{authorizer}` decides, and its policy is not among the facts"))],
                None,
            ),
        };
        Self { allowed, reason: decision.reason(), refusals, links }
    }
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
    request: &AccessRequest<'_>,
    CanIAnswer { allowed, reason, refusals, links }: CanIAnswer,
    format: TextOrJson,
    assumptions: &[String],
) -> anyhow::Result<()> {
    let lines = chain::locate(&loaded.sources, vec![links]).concat();
    match format {
        TextOrJson::Json => console::print_json(&json!({
            "allowed": allowed, "user": user.name, "groups": user.groups, "request": request.to_string(),
            "reason": reason, "explanation": lines, "assumptions": assumptions,
        })),
        TextOrJson::Text => console::print(|out, _| {
            let word = allowed.map_or("unknown", |allowed| if allowed { "yes" } else { "no" });
            writeln!(out, "{word}{}", refusals.map(|why| format!(" - {}", inert(&why))).unwrap_or_default())?;
            chain::write(&lines, out)
        }),
    }
}
