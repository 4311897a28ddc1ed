//! A zone's `settings`: the table that belongs to its rules, read into a type of theirs.

use serde::{
    Deserializer,
    de::{self, DeserializeOwned, Visitor},
};
use serde_path_to_error::Segment;
use toml::Value;

use super::section::suggest;

/// What is wrong, and under which keys and list positions.
pub(crate) struct Mistake {
    pub(super) path: Vec<String>,
    pub(super) problem: String,
}

/// Unlike serde by itself, it refuses a key that `S` does not have.
pub(crate) fn read<S: DeserializeOwned>(table: &Value) -> Result<S, Mistake> {
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| unknown = unknown.take().or_else(|| Some(steps(&path)));
    let result = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(table.clone(), &mut note));
    if let Some(path) = unknown {
        let problem = match (&path[..], field_names::<S>()) {
            ([key], names @ [_, ..]) => format!("is unknown: {}", suggest(key, names)),
            _ => "is unknown to these rules".into(),
        };
        return Err(Mistake { path, problem });
    }
    result.map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        Mistake {
            path: error.path().iter().map(step).collect(),
            problem: format!("is wrong: {}", error.inner().message()),
        }
    })
}

fn steps(path: &serde_ignored::Path<'_>) -> Vec<String> {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [steps(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [steps(parent), vec![key.clone()]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => steps(parent),
    }
}

/// A struct tells its fields' names to whatever it is deserialised from.
pub(super) fn field_names<S: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("only listening"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut names: &[&str] = &[];
    let _ = S::deserialize(Listener(&mut names));
    names
}
