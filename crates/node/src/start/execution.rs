//! The runtime finds the program, and the kernel runs it.

use clearance_cluster::Runtime;
use clearance_model::{
    capability::CapabilitySet,
    image::{End, EntryKind, Image, ImageEntry, Program},
    variables::Expanded,
};

use super::{
    ContainerStart,
    identity::{Credentials, EXECUTE, READ},
    problem::{Halt, StartFailure, StartProblem},
    tree::{Lookup, Tree, Walk},
};

/// Linux follows a script to its interpreter this often.
const MOST_INTERPRETERS: usize = 5;

struct Execution<'e> {
    tree: &'e Tree<'e>,
    image: Option<&'e Image>,
    program: &'e Program,
    /// The runtime holds the container's capabilities until the program replaces it.
    runtime: Credentials<'e>,
    /// Nothing else can set `PATH`.
    is_search_sure: bool,
}

/// Fills in what comes of running `program`, and returns the UID by which that reaches files.
pub(super) fn run(
    start: &mut ContainerStart<'_>,
    tree: &Tree<'_>,
    program: &Program,
    image: Option<&Image>,
) -> Result<i64, Halt> {
    let (pod, container, bounding) = (start.site.pod, start.container, start.bounding);
    let (launch, groups) = (pod.launches.of(&container.name), start.groups.clone().unwrap_or_default());
    // What root with every capability cannot run, nobody can.
    let (uid, capabilities) =
        start.uid.filter(|_| image.is_some()).map_or((0, CapabilitySet::ALL), |uid| (uid, bounding));
    let runtime = Credentials { uid, groups: &groups, capabilities };
    let is_search_sure = container.env_from.is_empty() || launch.search_path.is_some();
    let is_open = |expanded: &Expanded| {
        !matches!(expanded, Expanded::Known(_)) && (start.site.is_partial() || expanded.text().is_none())
    };
    let execution = Execution { tree, image, program, runtime, is_search_sure };
    let doubt = |what: &str| Err(Halt::Doubt(what.into()));
    let is_variable = Program::expanded_word(pod, container, image.unwrap_or(&Image::default())).is_some_and(is_open);
    let knows_path = launch.search_path.as_ref().is_none_or(|path| !is_open(path) && path.text() != Some(""));
    let is_blank = container.command.is_empty() && image.is_some_and(Image::has_blank_entrypoint);
    let first = match program.words.first() {
        _ if image.is_none() && !container.command.first().is_some_and(|word| word.starts_with('/')) => {
            doubt("its image")
        }
        _ if is_blank && start.site.runtime == Runtime::CriO => doubt("what CRI-O makes of an empty `ENTRYPOINT`"),
        None => StartFailure::NoCommand.stop(),
        Some(_) if is_variable => doubt("the variable in its command"),
        Some(word) if !knows_path && !word.contains('/') => doubt("the value of `PATH`"),
        Some(word) => execution.find(word),
    }?;
    // runc runs nothing that it finds through a relative part of `PATH`.
    let word = &program.words[0];
    let mut folders = program.search_path.split(':').zip(program.candidates(word));
    let is_relative = !word.contains('/')
        && folders.find(|(_, path)| *path == first.name).is_some_and(|(own, _)| !own.starts_with('/'));
    if is_relative && start.site.runtime != Runtime::CriO {
        return StartFailure::NotFound(word.clone()).stop();
    }
    let binary = execution.load(&first)?;
    let may_escalate = container.security_context.allow_privilege_escalation != Some(false);
    let uid = if binary.sets_user() && may_escalate { binary.uid.into() } else { uid };
    let capabilities = if uid == 0 { bounding } else { binary.required_capabilities() };
    start.capabilities = Some(capabilities);
    start.aftermath.extend(execution.aftermath(&first, Credentials { uid, capabilities, ..runtime }));
    Ok(uid)
}

/// A file that may be executed, with the way to it.
struct Executable<'e> {
    walk: Walk<'e>,
    entry: &'e ImageEntry,
    /// As the runtime names it.
    name: String,
}

impl<'e> Execution<'e> {
    /// The first candidate that may be executed. A candidate that may not is passed over, as by a shell.
    fn find(&self, word: &str) -> Result<Executable<'e>, Halt> {
        let mut obstacle = None;
        for path in self.program.candidates(word).into_iter().filter(|_| !word.is_empty()) {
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
        obstacle.unwrap_or(StartFailure::NotFound(word.into())).stop()
    }

    /// `None` if there is no such file.
    fn open(&self, path: &str) -> Result<Option<Executable<'e>>, Halt> {
        let walk = self.tree.walk(path);
        let denied = |by: &str| StartFailure::Denied { program: path.into(), by: by.into() }.stop();
        let in_data = |mount| StartFailure::InData { program: path.into(), mount }.stop();
        let files = self.image.and_then(|image| image.files.as_ref());
        let is_in_image = || files.is_some_and(|files| matches!(files.walk(path).end, End::Found(_)));
        let at = &walk.path[..walk.mount_length];
        match (walk.end, walk.mount.index) {
            (Lookup::Absent, Some(mount)) if is_in_image() => {
                StartFailure::Hidden { program: path.into(), mount }.stop()
            }
            (Lookup::Absent, _) => Ok(None),
            (Lookup::Unknown, Some(mount)) if walk.system.is_all_data && is_in_image() => {
                StartFailure::Hidden { program: path.into(), mount }.stop()
            }
            (Lookup::Unknown, Some(mount)) if walk.system.is_all_data => in_data(mount),
            (Lookup::Unknown, Some(_)) => Err(Halt::Doubt(format!("what the volume at `{at}` holds"))),
            (Lookup::Unknown, None) => Err(Halt::Doubt(format!("`{path}`, which `clearance images` has not recorded"))),
            (Lookup::Found(entry), mount) => match (self.runtime.barrier(&walk.steps), mount) {
                (Some(folder), _) => denied(folder),
                _ if entry.kind == EntryKind::Folder => denied(&walk.path),
                (_, Some(mount)) if !self.runtime.may(EXECUTE, entry) => in_data(mount),
                (_, Some(_)) if entry.kind == EntryKind::Special => {
                    Err(Halt::Doubt(format!("what the volume at `{at}` holds")))
                }
                _ if entry.kind == EntryKind::Special || !self.runtime.may(EXECUTE, entry) => denied(&walk.path),
                _ => Ok(Some(Executable { walk, entry, name: path.into() })),
            },
        }
    }

    /// The ELF file that ends up running, whose capabilities and owner count.
    fn load(&self, first: &Executable<'e>) -> Result<&'e ImageEntry, Halt> {
        let (program, mut entry, mut is_secret) = (first.name.as_str(), first.entry, first.walk.system.has_secret);
        for _ in 0..MOST_INTERPRETERS {
            if let Some(built) = self.image.and_then(|image| entry.other_architecture(&image.architecture)) {
                return StartFailure::OtherProcessor { program: program.into(), built }.stop();
            }
            let interpreter = entry.interpreter().map(|name| {
                let missing =
                    || Halt::Stop(StartFailure::NoInterpreter { program: program.into(), interpreter: name.into() });
                self.open(&self.program.absolute(name))?.ok_or_else(missing)
            });
            match (entry.kind, interpreter.transpose().map_err(|halt| discreet(halt, program, is_secret))?) {
                (EntryKind::Script, Some(next)) => {
                    (entry, is_secret) = (next.entry, is_secret || next.walk.system.has_secret)
                }
                (EntryKind::Program, _) => {
                    let lost = entry.required_capabilities() - self.runtime.capabilities;
                    if !lost.is_empty() {
                        return StartFailure::LostCapabilities { program: program.into(), lost }.stop();
                    }
                    return self.through_env(first).map(|()| entry).map_err(|halt| discreet(halt, program, is_secret));
                }
                _ => break,
            }
        }
        StartFailure::NoProgram(program.into()).stop()
    }

    fn through_env(&self, script: &Executable<'e>) -> Result<(), Halt> {
        let Some(word) = script.entry.program_of_env() else { return Ok(()) };
        match self.find(word) {
            Err(Halt::Stop(_)) => {
                StartFailure::NotFoundByEnv { script: script.name.as_str().into(), word: word.into() }.stop()
            }
            other => other.map(|_| ()),
        }
    }

    /// An interpreter opens its script as the user, and a wrapper such as `tini` runs what its arguments name.
    fn aftermath(&self, first: &Executable<'e>, process: Credentials<'_>) -> Option<StartProblem> {
        // A key that cannot be read is told as such.
        let unreadable =
            (!process.may(READ, first.entry) && first.walk.mount.index.is_none()).then_some(first.walk.path.as_str());
        let barrier = process.barrier(&first.walk.steps).or(unreadable);
        if let Some(by) = barrier.filter(|_| first.entry.kind == EntryKind::Script) {
            return Some(StartProblem::UnreadableScript { script: first.name.as_str().into(), by: by.into() });
        }
        let files = self.image?.files.as_ref()?;
        self.program.words[1..].iter().filter_map(|word| files.find(self.program, word)).find_map(|(path, entry)| {
            let lost = entry.required_capabilities() - self.runtime.capabilities;
            (!lost.is_empty()).then(|| StartProblem::WrappedProgram { program: path.into(), lost })
        })
    }
}

/// Without the name of the interpreter, where that is a part of a Secret's value.
fn discreet(halt: Halt, program: &str, is_secret: bool) -> Halt {
    match halt {
        _ if !is_secret => halt,
        Halt::Stop(_) => {
            Halt::Stop(StartFailure::NoInterpreter { program: program.into(), interpreter: Default::default() })
        }
        _ => Halt::Doubt(format!("the interpreter of `{program}`")),
    }
}
