//! The fields of the built-in kinds. `scripts/survey_schemas.py` writes the table, and a type is read when first needed.

use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{OnceLock, PoisonError, RwLock},
};

use super::sorted;
use crate::{is_same, route::Step, version::KubeVersion};

const TABLE: &str = include_str!("../../data/schemas.tsv");

/// What a field holds.
#[derive(Debug)]
pub enum Form {
    Bool,
    Int32,
    Int64,
    Float,
    Text,
    /// In base64.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    Duration,
    /// A JSON schema, a list of them or a boolean, in which the server overlooks unknown fields.
    Schemas,
    Any,
    List(&'static Form),
    Map(&'static Form),
    Struct(&'static Struct),
}

#[derive(Debug)]
pub struct Struct {
    /// With its package, as in `core/v1.Container`.
    pub name: &'static str,
    row: &'static str,
    fields: OnceLock<Vec<FieldSchema>>,
}

#[derive(Debug)]
pub struct FieldSchema {
    pub name: &'static str,
    /// Its zero value is told from absence.
    pub is_pointer: bool,
    /// The server writes it even when it is empty.
    pub is_always_written: bool,
    /// Server-side apply replaces the mapping as a whole.
    pub is_atomic: bool,
    /// Client-side apply drops those of its keys that the manifest lacks.
    pub retains_keys: bool,
    /// By which a strategic merge patch matches items. It is empty for a list of scalars that merges.
    pub merge_key: Option<&'static str>,
    /// The same for server-side apply, with commas between them.
    pub list_keys: Option<&'static str>,
    pub minors: RangeInclusive<u32>,
    package: &'static str,
    written_form: &'static str,
    form: OnceLock<&'static Form>,
}

impl Form {
    pub(super) fn named(name: &str) -> &'static Self {
        static STRUCTS: RwLock<BTreeMap<&str, &Form>> = RwLock::new(BTreeMap::new());
        if let Some(known) = STRUCTS.read().unwrap_or_else(PoisonError::into_inner).get(name) {
            return known;
        }
        let Some((name, row)) = sorted::rows(TABLE, name).next() else { return &Self::Any };
        let new =
            || &*Box::leak(Box::new(Self::Struct(Box::leak(Box::new(Struct { name, row, fields: OnceLock::new() })))));
        STRUCTS.write().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with(new)
    }

    fn parse(package: &str, written: &str) -> &'static Self {
        let inner = || Self::parse(package, &written[1..]);
        match written {
            "bool" => &Self::Bool,
            "int32" => &Self::Int32,
            "int64" => &Self::Int64,
            "float" => &Self::Float,
            "string" => &Self::Text,
            "bytes" => &Self::Bytes,
            "quantity" => &Self::Quantity,
            "intstr" => &Self::IntOrString,
            "time" => &Self::Time,
            "duration" => &Self::Duration,
            "schemas" => &Self::Schemas,
            _ if written.starts_with('*') => inner(),
            _ if written.starts_with('[') => Box::leak(Box::new(Self::List(inner()))),
            _ if written.starts_with('{') => Box::leak(Box::new(Self::Map(inner()))),
            _ if written.starts_with('.') => Self::named(&[package, written].concat()),
            _ => Self::named(written),
        }
    }
}

impl Struct {
    /// The fields of every release.
    #[inline]
    pub fn fields(&self) -> &[FieldSchema] {
        self.fields.get_or_init(|| {
            let package = self.name.split_once('.').map_or("", |(package, _)| package);
            self.row.split('\t').filter_map(|cell| FieldSchema::parse(package, cell)).collect()
        })
    }
}

impl FieldSchema {
    fn parse(package: &'static str, cell: &'static str) -> Option<Self> {
        let mut words = cell.split(' ');
        let (name, written_form) = (words.next()?, words.next()?);
        let mut field = Self {
            name,
            is_pointer: written_form.starts_with('*'),
            is_always_written: false,
            is_atomic: false,
            retains_keys: false,
            merge_key: None,
            list_keys: None,
            minors: 0..=u32::MAX,
            package,
            written_form,
            form: OnceLock::new(),
        };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("always", _) => field.is_always_written = true,
                ("atomic", _) => field.is_atomic = true,
                ("retain", _) => field.retains_keys = true,
                ("merge", key) => field.merge_key = Some(key),
                ("keys", keys) => field.list_keys = Some(keys),
                _ => field.minors = sorted::minors(word)?,
            }
        }
        Some(field)
    }
}

/// A form in one release.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub form: &'static Form,
    pub release: KubeVersion,
}

impl Schema {
    pub const ANY: Self = Self::new(&Form::Any, KubeVersion::NEWEST);

    pub(super) const fn new(form: &'static Form, release: KubeVersion) -> Self {
        Self { form, release }
    }

    /// The type with this name, such as `meta/v1.ObjectMeta`.
    pub fn named(name: &str, release: KubeVersion) -> Self {
        Self::new(Form::named(name), release)
    }

    pub fn fields(self) -> impl Iterator<Item = &'static FieldSchema> {
        let all = if let Form::Struct(own) = self.form { own.fields() } else { &[] };
        all.iter().filter(move |field| field.minors.contains(&self.release.0))
    }

    pub fn field(self, name: &str) -> Option<&'static FieldSchema> {
        let Form::Struct(own) = self.form else { return None };
        own.fields().iter().find(|field| is_same(field.name, name) && field.minors.contains(&self.release.0))
    }

    /// Of one of its fields.
    pub fn of(self, field: &'static FieldSchema) -> Self {
        Self { form: field.form.get_or_init(|| Form::parse(field.package, field.written_form)), ..self }
    }

    /// Of a list's items, or a map's values.
    pub fn item(self) -> Self {
        if let Form::List(form) | Form::Map(form) = self.form { Self { form, ..self } } else { Self::ANY }
    }

    /// Of the value at `key`.
    pub fn at(self, key: &str) -> Self {
        self.field(key).map_or_else(|| self.item(), |field| self.of(field))
    }

    pub fn along(self, steps: &[Step]) -> Self {
        steps.iter().fold(self, |schema, step| if let Step::Key(key) = step { schema.at(key) } else { schema.item() })
    }
}
