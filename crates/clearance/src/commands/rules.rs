//! `clearance rules`.

use std::io::{self, Write};

use clearance_rules as rules;
use clearance_rules::finding::Rule;
use clearance_run::{config::RuleName, output::table::Table};
use serde_json::{Value, json};

use super::{Status, TextOrJson, console};

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain, in Markdown, with a bad and a good example
    rule: Option<RuleName>,
    /// The format
    #[arg(short, long, default_value = "text")]
    output: TextOrJson,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let chosen = || rules::all().filter(|rule| args.rule.is_none_or(|name| name.0 == rule.name));
    match (args.output, args.rule) {
        (TextOrJson::Json, _) => console::print_json(&json!({"rules": chosen().map(describe).collect::<Value>()})),
        (TextOrJson::Text, Some(_)) => console::print(|out, _| chosen().try_for_each(|rule| explain(rule, out))),
        (TextOrJson::Text, None) => {
            let mut table = Table::new(["RULE", "SEVERITY", "SUMMARY"]);
            chosen().for_each(|rule| table.row([rule.name, &rule.severity.to_string(), rule.summary]));
            console::print(|out, colour| table.write(colour, out))
        }
    }?;
    Ok(Status::Clear)
}

fn describe(rule: &Rule) -> Value {
    let Rule { name, severity, summary, explanation, flags, bad, good, .. } = rule;
    json!({"name": name, "severity": severity, "summary": summary, "explanation": explanation, "flags": flags, "bad": bad, "good": good})
}

fn explain(rule: &Rule, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}\n\n{} ({}).\n\n{}\n", rule.name, rule.summary, rule.severity, rule.explanation.trim())?;
    let flags = if rule.flags.is_empty() { String::new() } else { format!(", with `{}`", rule.flags.join(" ")) };
    writeln!(out, "Bad{flags}:\n\n```yaml\n{}\n```\n", rule.bad.trim())?;
    writeln!(out, "Good:\n\n```yaml\n{}\n```", rule.good.trim())
}
