//! A template's Rego with its libraries.

use std::{
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::Duration,
};

use regorus::{
    Engine, Value,
    languages::rego::compiler::{Compiler, CompilerError},
    rvm::{Program, RegoVM, vm::VmError},
    utils::limits::ExecutionTimerConfig,
};

use super::{
    guards,
    input::{Input, object},
};
use crate::{
    data::{Fallible, Fault},
    facts::Facts,
    field::{Compiled, Field},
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
    program: Fallible<Arc<Program>>,
    /// The code without its comments.
    code: String,
    pub reads_inventory: bool,
    /// Machines that are free to run it again.
    idle: Mutex<Vec<RegoVM>>,
}

impl Module {
    /// Compiles the `rego` and `libs` of `holder`.
    pub fn compile(holder: &Field<'_>) -> Compiled<Self> {
        let mut engine = Engine::new();
        engine.set_rego_v0(holder.text("version") != "v1");
        let mut code = String::new();
        let mut add = |field: Field<'_>| {
            let source = field.required_text()?;
            code.extend(
                source.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]),
            );
            engine.add_policy("rego".into(), source.into()).map_err(|error| field.invalid(reason(&error)))
        };
        let entry = format!("{}.violation", add(holder.get("rego"))?);
        holder.get("libs").each(add)?;
        let invalid = |error: &dyn std::fmt::Display| holder.get("rego").invalid(reason(error));
        let policy = engine.compile_with_entrypoint(&entry.as_str().into()).map_err(|error| invalid(&error))?;
        let beyond = BEYOND_REACH.iter().find(|(name, _)| code.contains(&format!("{name}(")));
        let program = match (beyond, Compiler::compile_from_policy(&policy, &[&entry])) {
            (Some((name, what)), _) => Err(Fault::needs(format_args!("{what}, for `{name}`"))),
            (None, Ok(program)) => Ok(guarded(program)),
            (None, Err(error)) if matches!(error.error, CompilerError::UndefinedVariable { .. }) => {
                return Err(invalid(&error));
            }
            (None, Err(error)) => Err(Fault::lacks(format_args!("Rego that cannot be run here ({})", error.error))),
        };
        Ok(Self { program, reads_inventory: code.contains("inventory"), code, idle: Mutex::default() })
    }

    /// Whether the code has `word` in it.
    pub fn mentions(&self, word: &str) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        self.code
            .match_indices(word)
            .any(|(at, _)| !self.code[..at].ends_with(is_part) && !self.code[at + word.len()..].starts_with(is_part))
    }

    /// The message of each violation.
    pub fn violations(&self, review: &Input, parameters: &Input, facts: &dyn Facts) -> Fallible<Vec<String>> {
        let program = self.program.as_ref().map_err(Fault::clone)?;
        let data = self.reads_inventory.then(|| &facts.inventory().0);
        let mut hidden = review.hidden.iter().chain(data.iter().flat_map(|data| &data.hidden));
        if let Some((_, fault)) = hidden.find(|(key, _)| self.mentions(key)) {
            return Err(fault.clone());
        }
        let mut machine = self.idle.lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_else(|| machine(program));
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
        self.idle.lock().into_iter().zip([machine]).for_each(|(mut idle, machine)| idle.push(machine));
        let Value::Set(violations) = &violations else { return Ok(Vec::new()) };
        Ok(violations
            .iter_sorted()
            .filter_map(|violation| Some(violation["msg"].as_string().ok()?.to_string()))
            .collect())
    }
}

fn guarded(program: Arc<Program>) -> Arc<Program> {
    let mut program = Arc::unwrap_or_clone(program);
    guards::install(&mut program);
    program.into()
}

fn machine(program: &Arc<Program>) -> RegoVM {
    let mut machine = RegoVM::new();
    machine.load_program(program.clone());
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
