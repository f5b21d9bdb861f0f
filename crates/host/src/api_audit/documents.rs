//! Logs that are not an event to a line: the indented or endless JSON in which cloud tools export them.

use std::{collections::BTreeMap, fmt, io::Read};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::event::{self, LISTS, Sink};

/// Reads one document after another, holding one entry of a list at a time.
pub(super) fn read(text: impl Read, sink: &mut impl Sink) -> serde_json::Result<()> {
    let mut documents = serde_json::Deserializer::from_reader(std::io::BufReader::new(text));
    // Asking for the end only looks at what comes next.
    while documents.end().is_err() {
        Document(sink).deserialize(&mut documents)?;
    }
    Ok(())
}

struct Document<'s, S>(&'s mut S);

impl<'de, S: Sink> DeserializeSeed<'de> for Document<'_, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, S: Sink> Visitor<'de> for Document<'_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("audit events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element::<Box<RawValue>>()? {
            event::read_entry(entry.get(), self.0);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut others, mut has_list) = (BTreeMap::new(), false);
        while let Some(key) = fields.next_key::<String>()? {
            if LISTS.contains(&key.as_str()) {
                fields.next_value_seed(Document(&mut *self.0))?;
                has_list = true;
            } else {
                others.insert(key, fields.next_value::<Box<RawValue>>()?);
            }
        }
        let whole = serde_json::to_string(&others).map_err(A::Error::custom)?;
        if has_list { Ok(()) } else { event::read_line(&whole, self.0).map_err(|()| A::Error::custom("no event")) }
    }
}
