//! A template's Rego with its libraries.

use std::{
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::Duration,
};

use clearance_cel::value::{Fallible, Fault, json};
use foldhash::HashSet;
use regorus::{
    Engine, PolicyLengthConfig, Value,
    languages::rego::compiler::{Compiler, CompilerError},
    rvm::{Program, RegoVM, vm::VmError},
    utils::limits::ExecutionTimerConfig,
};

use super::{
    allowance, conflicts,
    dialect::{self, LONGEST_LINE, reason},
    guards,
    interpreter::Interpreter,
};
use crate::{
    field::{Compiled, PolicyField},
    inventory::{Input, object},
    request::Review,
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

enum Runner {
    Machine(Program),
    Interpreter(Interpreter),
}

pub(crate) struct Module {
    runner: Fallible<Runner>,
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
        let (blank, mut code, mut sources) = (engine.clone(), String::new(), Vec::new());
        let mut add = |field: PolicyField<'_>| {
            let source = field.required_text()?;
            sources.push(source.to_owned());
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
        let runner = match (beyond, Compiler::compile_from_policy(&policy, &[&entry])) {
            (Some((name, what)), _) => Err(Fault::needs(format_args!("{what}, for `{name}`"))),
            (None, Ok(program)) => Ok(Runner::Machine(prepared(Arc::unwrap_or_clone(program)))),
            (None, Err(error)) if matches!(error.error, CompilerError::UndefinedVariable { .. }) => {
                return Err(invalid(&error));
            }
            (None, Err(error)) if matches!(error.error, CompilerError::UnknownFunction { .. }) => {
                Err(Fault::lacks(format_args!("Rego that cannot be run here ({})", reason(&error.error))))
            }
            (None, Err(_)) => Interpreter::new(blank, &sources, is_v1, &entry)
                .map(Runner::Interpreter)
                .map_err(|error| Fault::lacks(format_args!("Rego that cannot be run here ({})", reason(&error)))),
        };
        let words: HashSet<String> = code.split(|c: char| !c.is_alphanumeric() && c != '_').map(Into::into).collect();
        let idle = std::iter::repeat_with(Mutex::default).take(rayon::current_num_threads()).collect();
        Ok(Self { runner, reads_inventory: words.contains("inventory"), words, idle })
    }

    fn run(&self, program: &Program, input: Value, data: Option<Value>) -> Fallible<Value> {
        let idle = &self.idle[rayon::current_thread_index().unwrap_or(0) % self.idle.len()];
        let mut machine = idle.lock().ok().and_then(|mut idle| idle.take()).unwrap_or_else(|| machine(program));
        machine.set_input(input);
        let result =
            data.map_or(Ok(()), |data| machine.set_data(data)).and_then(|()| machine.execute_entry_point_by_index(0));
        let violations = result.map_err(|error| match error {
            VmError::InstructionLimitExceeded { .. } | VmError::TimeLimitExceeded { .. } => past_the_limit(),
            error => Fault::lacks(format_args!("Rego that stops here ({})", reason(&error))),
        })?;
        if let Ok(mut idle) = idle.lock() {
            *idle = Some(machine);
        }
        conflicts::first().map_or(Ok(violations), |conflict| Err(Fault::Error(conflict)))
    }

    /// The message of each violation. `input` is `review` for Rego.
    pub fn violations(&self, review: &Review<'_>, input: &Input, parameters: &Input) -> Fallible<Vec<String>> {
        let runner = self.runner.as_ref().map_err(Fault::clone)?;
        let inventory = self.reads_inventory.then(|| review.facts.inventory());
        let mut hidden = input.hidden.iter().chain(inventory.iter().flat_map(|own| &own.data.hidden));
        // A walk reads fields that it does not name.
        let is_hidden = |text: &str| json::revealed(text).is_err();
        let is_walked = self.words.contains("walk") && json::any_text(review.request.object, &is_hidden);
        if let Some((_, fault)) = hidden.find(|(key, _)| is_walked || self.words.contains(key)) {
            return Err(fault.clone());
        }
        let data =
            inventory.map(|own| own.for_request(&review.request, |kind| self.words.contains(kind))).transpose()?;
        let input = object([("review".into(), input.value.clone()), ("parameters".into(), parameters.value.clone())]);
        conflicts::forget();
        let result = allowance::within(|| match runner {
            Runner::Machine(program) => self.run(program, input, data),
            Runner::Interpreter(interpreter) => interpreter.run(input, data),
        });
        let violations = match result.ok_or_else(past_the_limit)? {
            // Gatekeeper reports an error as a violation.
            Err(Fault::Error(message)) => return Ok(vec![message]),
            other => other?,
        };
        let Value::Set(violations) = &violations else { return Ok(Vec::new()) };
        Ok(violations
            .iter_sorted()
            .filter_map(|violation| Some(violation["msg"].as_string().ok()?.to_string()))
            .collect())
    }
}

fn past_the_limit() -> Fault {
    Fault::Unknown("takes more time or memory than the limit".into())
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
