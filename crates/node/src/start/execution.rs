//! The runtime finds the program, and the kernel runs it.

use clearance_model::{
    capability::CapabilitySet,
    image::{End, EntryKind, ImageEntry, ImageFiles, PathWalk, Program},
    launch::names_variable,
};

use super::{
    ContainerStart,
    identity::{Credentials, EXECUTE, READ},
    mounts::Mounts,
    problem::{StartFailure, StartProblem},
};

/// Linux follows a script to its interpreter this often.
const MOST_INTERPRETERS: usize = 5;

/// Why a program is not known to run.
enum Halt {
    Stop(StartFailure),
    Doubt(String),
}

/// The UID and the capabilities by which the running program reaches files.
pub(super) type Process = (i64, CapabilitySet);

struct Execution<'e> {
    files: &'e ImageFiles,
    program: &'e Program,
    mounts: &'e Mounts,
    /// The runtime holds the container's capabilities until the program replaces it.
    runtime: Credentials<'e>,
    /// Nothing else can set `PATH`.
    is_search_sure: bool,
}

/// Fills in what comes of running `program`.
pub(super) fn run(
    start: &mut ContainerStart<'_>,
    files: &ImageFiles,
    program: &Program,
    mounts: &Mounts,
    knows_search_path: bool,
) -> Option<Process> {
    let (uid, groups, bounding) = (start.uid?, start.groups.clone()?, start.bounding);
    let runtime = Credentials { uid, groups: &groups, capabilities: bounding };
    let execution = Execution { files, program, mounts, runtime, is_search_sure: start.container.env_from.is_empty() };
    let outcome = match program.words.first() {
        None => Err(Halt::Stop(StartFailure::NoCommand)),
        Some(word) if names_variable(word) => Err(Halt::Doubt("the variable in its command".into())),
        Some(word) if !knows_search_path && !word.contains('/') => Err(Halt::Doubt("the value of `PATH`".into())),
        Some(word) => execution.find(word).and_then(|first| Ok((execution.load(&first)?, first))),
    };
    let (binary, first) = match outcome {
        Ok(found) => found,
        Err(halt) => {
            match halt {
                Halt::Stop(stop) => start.stop = Some(stop),
                Halt::Doubt(doubt) => start.doubt = Some(doubt),
            }
            return None;
        }
    };
    let may_escalate = start.container.security_context.allow_privilege_escalation != Some(false);
    let uid = if binary.sets_user() && may_escalate { binary.uid.into() } else { uid };
    let capabilities = if uid == 0 { bounding } else { binary.required_capabilities() };
    (start.starts, start.capabilities) = (Some(true), Some(capabilities));
    start.aftermath = execution.aftermath(&first, Credentials { uid, capabilities, ..runtime });
    Some((uid, capabilities))
}

/// A file that may be executed, with the way to it.
struct Executable<'e> {
    walk: PathWalk<'e>,
    entry: &'e ImageEntry,
    /// As the runtime names it.
    name: String,
}

impl<'e> Execution<'e> {
    /// The first candidate that may be executed. A candidate that may not is passed over, as by a shell.
    fn find(&self, word: &str) -> Result<Executable<'e>, Halt> {
        let mut obstacle = None;
        for path in self.program.candidates(word) {
            match self.open(&path) {
                Ok(Some(found)) => return Ok(found),
                Ok(None) => {}
                Err(Halt::Stop(stop)) => obstacle = obstacle.or(Some(stop)),
                Err(doubt) => return Err(doubt),
            }
        }
        if !self.is_search_sure && !word.contains('/') {
            return Err(Halt::Doubt("whether `envFrom` sets `PATH`".into()));
        }
        Err(Halt::Stop(obstacle.unwrap_or(StartFailure::NotFound(word.into()))))
    }

    /// `None` if there is no such file.
    fn open(&self, path: &str) -> Result<Option<Executable<'e>>, Halt> {
        let walk = self.files.walk(path);
        let denied = |by: &str| Halt::Stop(StartFailure::Denied { program: path.into(), by: by.into() });
        match (self.mounts.covering(&walk), &walk.end) {
            (Some((_, cover)), _) if cover.is_data => {
                Err(Halt::Stop(StartFailure::InData { program: path.into(), mount: cover.index }))
            }
            (Some((at, cover)), _) if !cover.is_empty => Err(Halt::Doubt(format!("what the volume at `{at}` holds"))),
            (Some((_, cover)), End::Found(_)) => {
                Err(Halt::Stop(StartFailure::Hidden { program: path.into(), mount: cover.index }))
            }
            (Some(_), _) | (None, End::Absent(_)) => Ok(None),
            (None, End::Unknown) => Err(Halt::Doubt(format!("`{path}`, which `clearance images` has not recorded"))),
            (None, &End::Found(entry)) => match self.runtime.barrier(&walk.steps) {
                Some(folder) => Err(denied(folder)),
                None if matches!(entry.kind, EntryKind::Folder | EntryKind::Special) => Err(denied(&walk.path)),
                None if !self.runtime.may(EXECUTE, entry) => Err(denied(&walk.path)),
                None => Ok(Some(Executable { walk, entry, name: path.into() })),
            },
        }
    }

    /// The ELF file that ends up running, whose capabilities and owner count.
    fn load(&self, first: &Executable<'e>) -> Result<&'e ImageEntry, Halt> {
        let (program, mut entry) = (first.name.as_str(), first.entry);
        let interpreter_of = |entry: &ImageEntry| -> Result<Option<&'e ImageEntry>, Halt> {
            let Some(name) = entry.interpreter() else { return Ok(None) };
            let missing =
                || Halt::Stop(StartFailure::NoInterpreter { program: program.into(), interpreter: name.into() });
            self.open(&self.program.absolute(name))?.map(|found| Some(found.entry)).ok_or_else(missing)
        };
        for _ in 0..MOST_INTERPRETERS {
            match (entry.kind, interpreter_of(entry)?) {
                (EntryKind::Script, Some(interpreter)) => entry = interpreter,
                (EntryKind::Program, _) => {
                    let lost = entry.required_capabilities() - self.runtime.capabilities;
                    let stop = StartFailure::LostCapabilities { program: program.into(), lost };
                    return if lost.is_empty() {
                        self.through_env(first).map(|()| entry)
                    } else {
                        Err(Halt::Stop(stop))
                    };
                }
                _ => break,
            }
        }
        Err(Halt::Stop(StartFailure::NoProgram(program.into())))
    }

    fn through_env(&self, script: &Executable<'e>) -> Result<(), Halt> {
        let Some(word) = script.entry.program_of_env() else { return Ok(()) };
        match self.find(word) {
            Err(Halt::Stop(_)) => {
                Err(Halt::Stop(StartFailure::NotFoundByEnv { script: script.name.as_str().into(), word: word.into() }))
            }
            other => other.map(|_| ()),
        }
    }

    /// An interpreter opens its script as the user, and a wrapper such as `tini` runs what its arguments name.
    fn aftermath(&self, first: &Executable<'e>, process: Credentials<'_>) -> Option<StartProblem> {
        let unreadable = (!process.may(READ, first.entry)).then_some(first.walk.path.as_str());
        let barrier = process.barrier(&first.walk.steps).or(unreadable);
        if let Some(by) = barrier.filter(|_| first.entry.kind == EntryKind::Script) {
            return Some(StartProblem::UnreadableScript { script: first.name.as_str().into(), by: by.into() });
        }
        self.program.words[1..].iter().filter_map(|word| self.files.find(self.program, word)).find_map(
            |(path, entry)| {
                let lost = entry.required_capabilities() - self.runtime.capabilities;
                (!lost.is_empty()).then(|| StartProblem::WrappedProgram { program: path.into(), lost })
            },
        )
    }
}
