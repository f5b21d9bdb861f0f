//! Reads AVC denials from `audit.log`, `ausearch`, the journal and `dmesg`.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    io::{self, Read},
};

use clearance_model::{
    Text,
    selinux::{SELF, SelinuxAccess},
};
use clearance_node::selinux::Categories;
use itertools::Itertools;

use crate::lines;

/// How many names of objects and of programs a denial keeps.
const EXAMPLES: usize = 5;
/// What a space becomes in a log that is pasted from a web page.
const NO_BREAK_SPACE: char = '\u{a0}';

/// The denials of one domain on one class of one type.
#[derive(Clone, Debug, Default)]
pub struct AvcDenial {
    pub source: Text,
    pub target: Text,
    pub class: Text,
    pub permissions: BTreeSet<Text>,
    /// How often it happened.
    pub count: usize,
    /// Some of the paths or names.
    pub objects: BTreeSet<String>,
    /// Some of the programs.
    pub commands: BTreeSet<String>,
    /// A level of the process, and a level of the object that it does not dominate.
    pub(crate) level_clash: Option<(Text, Text)>,
    /// Whether any of it was really refused, and not only logged in permissive mode.
    pub enforced: bool,
    /// Whether the process is in a container.
    pub is_container: bool,
}

impl AvcDenial {
    /// What was asked for.
    pub fn access(&self) -> SelinuxAccess {
        let target = if self.target == self.source { SELF.into() } else { self.target.clone() };
        SelinuxAccess { target, class: self.class.clone(), permissions: self.permissions.iter().cloned().collect() }
    }
}

/// The denials of some logs, grouped.
#[derive(Debug, Default)]
pub struct AvcLog {
    groups: BTreeMap<[Text; 3], AvcDenial>,
    /// For each record, how often the journal shows it from `audit` and from `kernel`.
    sightings: HashMap<u64, [usize; 2]>,
    hasher: RandomState,
}

impl AvcLog {
    /// Adds the denials of a text. Returns the numbers of the lines that start a denial and cannot be read.
    pub fn read(&mut self, text: &mut dyn Read) -> io::Result<Vec<usize>> {
        let mut broken = Vec::new();
        for line in lines::numbered(text)? {
            let (number, line) = line?;
            for line in line.split('\r') {
                let Some((prefix, rest)) = line.split_once("avc:") else { continue };
                if let Some(record) = rest.trim_start().strip_prefix("denied")
                    && self.add(prefix, &record.replace(NO_BREAK_SPACE, " ")).is_none()
                {
                    broken.push(number);
                }
            }
        }
        Ok(broken)
    }

    /// The groups, by source, target and class.
    pub fn denials(&self) -> impl Iterator<Item = &AvcDenial> {
        self.groups.values()
    }

    fn add(&mut self, prefix: &str, record: &str) -> Option<()> {
        let (permissions, rest) = record.trim_start().strip_prefix('{')?.split_once('}')?;
        // The last of each: `ausearch -i` decodes a file's name, which may imitate these fields.
        let (details, contexts) = rest.split_at(rest.rfind(" scontext=")?);
        let word = |key: &str| contexts.split_whitespace().find_map(|field| field.strip_prefix(key));
        let context = |key| {
            let mut parts = word(key)?.splitn(4, ':').skip(2);
            Some((parts.next()?, parts.next().unwrap_or_default()))
        };
        let ((source, source_level), (target, target_level)) = (context("scontext=")?, context("tcontext=")?);
        let class = word("tclass=")?.trim_end_matches(['\'', '"']);
        let permissions: Vec<_> = permissions.split_whitespace().collect();
        if permissions.is_empty() || !permissions.iter().chain(&[source, target, class]).all(|name| is_identifier(name))
        {
            return None;
        }
        let sightings = self.sightings.entry(self.hasher.hash_one(record.trim())).or_default();
        let side = usize::from(prefix.contains("type=1400"));
        sightings[side] += 1;
        let is_new = sightings[side] > sightings[1 - side];

        let key = [source, target, class].map(Text::from);
        let denial = self.groups.entry(key).or_insert_with_key(|key| {
            let [source, target, class] = key.clone();
            AvcDenial { source, target, class, ..AvcDenial::default() }
        });
        denial.count += usize::from(is_new);
        denial.permissions.extend(permissions.into_iter().map(Text::from));
        denial.enforced |= word("permissive=") != Some("1");
        denial.is_container |= is_container(source);
        for (examples, keys) in [(&mut denial.objects, &[" path=", " name="][..]), (&mut denial.commands, &[" comm="])]
        {
            if examples.len() < EXAMPLES {
                examples.extend(keys.iter().find_map(|key| text_field(details, key)));
            }
        }
        if denial.level_clash.is_none() && !Categories::high(source_level).dominates(&Categories::low(target_level)) {
            denial.level_clash = Some((source_level.into(), target_level.into()));
        }
        Some(())
    }
}

/// Whether a name can stand in a policy as it is.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

fn is_container(domain: &str) -> bool {
    let is_runtime = matches!(domain, "container_runtime_t" | "container_auth_t");
    (domain.starts_with("container_") && !is_runtime) || domain.ends_with(".process") || domain == "svirt_lxc_net_t"
}

/// A value in quotes, in hexadecimal as the kernel writes one with a space, or bare as `ausearch -i` leaves it.
fn text_field(details: &str, key: &str) -> Option<String> {
    let (_, rest) = details.split_once(key)?;
    if let Some(quoted) = rest.strip_prefix('"') {
        return quoted.split('"').next().map(String::from);
    }
    let bare = rest.split(' ').enumerate().take_while(|(index, word)| *index == 0 || !word.contains('='));
    let bare = bare.map(|(_, word)| word).join(" ");
    let decoded = data_encoding::HEXUPPER.decode(bare.as_bytes()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    // The kernel encodes only what it cannot quote, so other digits are a name that `ausearch -i` has decoded.
    Some(
        decoded
            .filter(|text| text.contains(|c: char| c == '"' || !c.is_ascii_graphic()) && bare.len() > 4)
            .unwrap_or(bare),
    )
}
