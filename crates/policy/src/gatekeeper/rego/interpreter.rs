//! The library's interpreter, for Rego that its faster machine cannot compile, such as `walk` and `with`.

use std::{num::NonZeroU32, time::Duration};

use clearance_cel::value::{Fallible, Fault};
use regorus::{
    Engine, Value,
    unstable::{BUILTINS, Parser, Ref},
    utils::limits::ExecutionTimerConfig,
};

use super::{dialect, guards};

/// It counts no instructions, so its time also bounds its memory.
const LONGEST: Duration = Duration::from_secs(2);

pub(super) struct Interpreter {
    engine: Engine,
    entry: String,
}

impl Interpreter {
    /// `engine` has no policy yet, and `entry` is the rule to evaluate.
    pub fn new(mut engine: Engine, sources: &[String], is_v1: bool, entry: &str) -> anyhow::Result<Self> {
        for source in sources {
            engine.add_policy("rego".into(), dialect::completed(source, is_v1)?)?;
        }
        // A built-in function wants the expressions of its arguments, for its errors alone.
        let stand_in = Ref::new(Parser::new(&dialect::source("0")?)?.parse_expr()?);
        for (name, function) in guards::GUARDED.iter().filter_map(|name| Some((*name, *BUILTINS.get(name)?))) {
            let (call, arity) = guards::replaced(name, function);
            let written: Vec<_> = vec![stand_in.clone(); usize::from(arity) + 1];
            let guarded = move |arguments: Vec<Value>| {
                Ok(call(written[0].span(), &written[..arguments.len()], &arguments, false).unwrap_or(Value::Undefined))
            };
            engine.add_extension(name.into(), arity, Box::new(guarded))?;
        }
        engine.set_strict_builtin_errors(false);
        let check_interval = NonZeroU32::new(64).unwrap_or(NonZeroU32::MIN);
        engine.set_execution_timer_config(ExecutionTimerConfig { limit: LONGEST, check_interval });
        engine.compile_with_entrypoint(&entry.into())?;
        Ok(Self { engine, entry: entry.into() })
    }

    /// A conflict is an error, and anything else that stops it is unknown.
    pub fn run(&self, input: Value, data: Option<Value>) -> Fallible<Value> {
        let mut engine = self.engine.clone();
        engine.set_input(input);
        data.map_or(Ok(()), |data| engine.add_data(data)).and_then(|()| engine.eval_rule(self.entry.clone())).map_err(
            |error| match dialect::reason(&error) {
                reason if reason.contains(" multiple ") => Fault::Error(format!("eval_conflict_error: {reason}")),
                reason => Fault::lacks(format_args!("Rego that stops here ({reason})")),
            },
        )
    }
}
