//! A template's Rego with its libraries.

use std::{
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::Duration,
};

use clearance_cel::value::{Fallible, Fault};
use foldhash::HashSet;
use regorus::{
    Engine, PolicyLengthConfig, Value,
    languages::rego::compiler::{Compiler, CompilerError},
    rvm::{Program, RegoVM, vm::VmError},
    utils::limits::ExecutionTimerConfig,
};

use super::{
    dialect::{self, LONGEST_LINE},
    guards,
};
use crate::{
    facts::PolicyFacts,
    field::{Compiled, PolicyField},
    inventory::{Input, object},
};

const MOST_INSTRUCTIONS: usize = 20_000_000;
const LONGEST: Duration = Duration::from_secs(10);

/// The functions whose answer is not in the facts, and what they need.
const BEYOND_REACH: [(&str, &str); 6] = [
    ("external_data", "an external data provider"),
    ("http.send", "the network"),
    ("net.lookup_ip_addr", "the network"),
    ("rand.intn", "chance"),
    ("time.now_ns", "the time of the request"),
    ("uuid.rfc4122", "chance"),
];

pub(crate) struct Module {
    program: Fallible<Program>,
    /// The names in the code, without its comments.
    words: HashSet<String>,
    pub(crate) reads_inventory: bool,
    /// For each thread, the machine that it last ran this on.
    idle: Vec<Mutex<Option<RegoVM>>>,
}

impl Module {
    /// Compiles the `rego` and `libs` of `holder`.
    pub fn compile(holder: &PolicyField<'_>) -> Compiled<Self> {
        let mut engine = Engine::new();
        let is_v1 = holder.text("version") == "v1";
        engine.set_rego_v0(!is_v1);
        engine.set_policy_length_config(PolicyLengthConfig { max_col: LONGEST_LINE, ..Default::default() });
        let mut code = String::new();
        let mut add = |field: PolicyField<'_>| {
            let source = field.required_text()?;
            code.extend(
                source.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]),
            );
            dialect::rewritten(source, is_v1)
                .and_then(|code| engine.add_policy("rego".into(), code))
                .map_err(|error| field.invalid(reason(&error)))
        };
        let entry = format!("{}.violation", add(holder.get("rego"))?);
        holder.get("libs").each(add)?;
        let invalid = |error: &dyn std::fmt::Display| holder.get("rego").invalid(reason(error));
        let policy = engine.compile_with_entrypoint(&entry.as_str().into()).map_err(|error| invalid(&error))?;
        let beyond = BEYOND_REACH.iter().find(|(name, _)| code.contains(&format!("{name}(")));
        let program = match (beyond, Compiler::compile_from_policy(&policy, &[&entry])) {
            (Some((name, what)), _) => Err(Fault::needs(format_args!("{what}, for `{name}`"))),
            (None, Ok(program)) => Ok(prepared(Arc::unwrap_or_clone(program))),
            (None, Err(error)) if matches!(error.error, CompilerError::UndefinedVariable { .. }) => {
                return Err(invalid(&error));
            }
            (None, Err(error)) => {
                Err(Fault::lacks(format_args!("Rego that cannot be run here ({})", reason(&error.error))))
            }
        };
        let words: HashSet<String> = code.split(|c: char| !c.is_alphanumeric() && c != '_').map(Into::into).collect();
        let idle = std::iter::repeat_with(Mutex::default).take(rayon::current_num_threads()).collect();
        Ok(Self { program, reads_inventory: words.contains("inventory"), words, idle })
    }

    /// The message of each violation.
    pub fn violations(&self, review: &Input, parameters: &Input, facts: &dyn PolicyFacts) -> Fallible<Vec<String>> {
        let program = self.program.as_ref().map_err(Fault::clone)?;
        let data = self.reads_inventory.then(|| &facts.inventory().0);
        let mut hidden = review.hidden.iter().chain(data.iter().flat_map(|data| &data.hidden));
        if let Some((_, fault)) = hidden.find(|(key, _)| self.words.contains(key)) {
            return Err(fault.clone());
        }
        let idle = &self.idle[rayon::current_thread_index().unwrap_or(0) % self.idle.len()];
        let mut machine = idle.lock().ok().and_then(|mut idle| idle.take()).unwrap_or_else(|| machine(program));
        machine.set_input(object([
            ("review".into(), review.value.clone()),
            ("parameters".into(), parameters.value.clone()),
        ]));
        let result = guards::within_allowance(|| {
            data.map_or(Ok(()), |data| machine.set_data(data.value.clone()))?;
            machine.execute_entry_point_by_index(0)
        });
        let violations = match result {
            Some(Ok(violations)) => violations,
            None | Some(Err(VmError::InstructionLimitExceeded { .. } | VmError::TimeLimitExceeded { .. })) => {
                return Err(Fault::Unknown("takes more time or memory than the limit".into()));
            }
            Some(Err(error)) => return Err(Fault::lacks(format_args!("Rego that stops here ({})", reason(&error)))),
        };
        if let Ok(mut idle) = idle.lock() {
            *idle = Some(machine);
        }
        let Value::Set(violations) = &violations else { return Ok(Vec::new()) };
        Ok(violations
            .iter_sorted()
            .filter_map(|violation| Some(violation["msg"].as_string().ok()?.to_string()))
            .collect())
    }
}

/// With its guards, and without what the machine would copy on each call of a rule and never read.
fn prepared(mut program: Program) -> Program {
    guards::install(&mut program);
    for rule in &mut program.rule_infos {
        rule.name = String::new();
        rule.function_info.iter_mut().for_each(|function| function.param_names.clear());
        if !rule.else_bodies.iter().flatten().any(|is_else| *is_else) {
            rule.else_bodies.clear();
        }
    }
    program
}

/// It gets a copy of its own. Threads that share one fight over its reference counts.
fn machine(program: &Program) -> RegoVM {
    let (mut machine, mut program) = (RegoVM::new(), program.clone());
    for literal in &mut program.literals {
        if let Value::String(text) = literal {
            *text = (**text).into();
        }
    }
    program.rule_infos.iter_mut().for_each(|rule| rule.definitions = rule.definitions.to_vec().into());
    machine.load_program(program.into());
    machine.set_strict_builtin_errors(false);
    machine.set_max_instructions(MOST_INSTRUCTIONS);
    let check_interval = NonZeroU32::new(1024).unwrap_or(NonZeroU32::MIN);
    machine.set_execution_timer_config(Some(ExecutionTimerConfig { limit: LONGEST, check_interval }));
    machine
}

/// The library draws the line at fault. Only its number and the complaint are kept.
fn reason(error: &dyn std::fmt::Display) -> String {
    let text = error.to_string();
    let line = text.split_once("--> rego:").and_then(|(_, rest)| rest.split(':').next());
    let complaint =
        text.lines().rev().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_start_matches("error: ");
    line.map_or_else(|| complaint.into(), |line| format!("line {line} of the Rego: {complaint}"))
}
