//! Reads one table key by key, and so learns which keys are known and what their effective values are.

use std::{fmt, ops::Range};

use serde::Deserialize;
use toml::{
    Spanned, Value,
    de::{DeTable, DeValue, ValueDeserializer},
};

use super::{Config, ConfigError, game::Mistake, values::Reading};

pub(super) struct Section<'a> {
    config: &'a Config,
    heading: Option<Range<usize>>,
    table: DeTable<'a>,
    /// The keys that have been asked for.
    pub(super) known: Vec<&'static str>,
    /// Their values, given or by default.
    pub(super) effective: toml::Table,
    /// What stands in for absent keys, ahead of their usual defaults.
    pub(super) fallbacks: toml::Table,
}

impl<'a> Section<'a> {
    pub(super) fn root(config: &'a Config, table: DeTable<'a>) -> Self {
        Self {
            config,
            heading: None,
            table,
            known: Vec::new(),
            effective: toml::Table::new(),
            fallbacks: toml::Table::new(),
        }
    }

    /// `[key]`, or an empty table.
    pub(super) fn table(&mut self, key: &'static str) -> Result<Self, ConfigError> {
        let Some(value) = self.raw(key) else { return Ok(Self::root(self.config, DeTable::new())) };
        self.child(value).ok_or_else(|| self.error(key, format_args!("must be written [{key}]")))
    }

    /// Every `[[key]]`.
    pub(super) fn tables(&mut self, key: &'static str) -> Result<Vec<Self>, ConfigError> {
        let children = match self.raw(key).map(Spanned::into_inner) {
            None => Some(Vec::new()),
            Some(DeValue::Array(items)) => items.into_iter().map(|item| self.child(item)).collect(),
            Some(_) => None,
        };
        children.ok_or_else(|| self.error(key, format_args!("must be written [[{key}]], in double brackets")))
    }

    pub(super) fn optional<T>(&mut self, key: &'static str, read: impl Reading<T>) -> Result<Option<T>, ConfigError> {
        let Some(raw) = self.raw(key) else {
            return self.fallbacks.remove(key).map(|value| self.accept(key, value, read)).transpose();
        };
        let value = Value::deserialize(ValueDeserializer::from(raw));
        let value = value.map_err(|error| self.error(key, format_args!("cannot be read: {}", error.message())))?;
        self.accept(key, value, read).map(Some)
    }

    pub(super) fn or<T>(
        &mut self,
        key: &'static str,
        default: impl Into<Value>,
        read: impl Reading<T>,
    ) -> Result<T, ConfigError> {
        match self.optional(key, &read)? {
            Some(value) => Ok(value),
            None => self.accept(key, default.into(), read),
        }
    }

    /// `homes` lists each table with its keys.
    pub(super) fn refuse_unknown_keys(&self, homes: &[(&str, Vec<&str>)]) -> Result<(), ConfigError> {
        let unknown = self.table.keys().filter(|key| !self.known.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let name: &str = key.get_ref();
        let hint = match homes.iter().find(|(_, keys)| keys.contains(&name)) {
            Some((home, _)) => format!("it belongs under {home}"),
            None => suggest(name, &self.known),
        };
        Err(self.config.error(Some(key.span()), format_args!("unknown key `{}`: {hint}", name.escape_debug())))
    }

    /// At the key's line, or at the table's if the key is absent.
    pub(super) fn error(&self, key: &str, problem: impl fmt::Display) -> ConfigError {
        let span = self.table.get_key_value(key).map(|(key, _)| key.span()).or(self.heading.clone());
        self.config.error(span, format_args!("`{key}` {problem}"))
    }

    /// At the line of the deepest key that is there, on the way from `key` to the mistake.
    pub(super) fn error_below(&self, key: &str, Mistake { path, problem }: Mistake) -> ConfigError {
        let mut value = self.table.get(key);
        for step in &path {
            let inner = value.and_then(|outer| {
                outer.get_ref().get(step.as_str()).or_else(|| outer.get_ref().get(step.parse::<usize>().ok()?))
            });
            value = inner.or(value);
        }
        let name = [vec![key.to_owned()], path].concat().join(".");
        let span = value.map(Spanned::span).or(self.heading.clone());
        self.config.error(span, format_args!("`{}` {problem}", name.escape_debug()))
    }

    /// For a problem in a line of a string. TOML skips a break after the opening quotes, and others may be escapes.
    pub(super) fn error_within(&self, key: &str, line: usize, problem: &str) -> ConfigError {
        let error = self.error(key, format_args!("is wrong: {problem}"));
        let written = self.table.get(key).and_then(|value| self.config.text.get(value.span())).unwrap_or_default();
        let skips_a_break = written.get(3..).is_some_and(|rest| rest.starts_with(['\r', '\n']));
        let below = (line - usize::from(!skips_a_break)).min(written.matches('\n').count());
        ConfigError { line: error.line.map(|first| first + below), ..error }
    }

    /// What a relative path in the file starts from.
    pub(super) fn folder(&self) -> &'a std::path::Path {
        &self.config.folder
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    fn raw(&mut self, key: &'static str) -> Option<Spanned<DeValue<'a>>> {
        self.known.push(key);
        self.table.get(key).cloned()
    }

    fn child(&self, value: Spanned<DeValue<'a>>) -> Option<Self> {
        let heading = Some(value.span());
        let DeValue::Table(table) = value.into_inner() else { return None };
        Some(Self { heading, ..Self::root(self.config, table) })
    }

    fn accept<T>(&mut self, key: &str, mut value: Value, read: impl Reading<T>) -> Result<T, ConfigError> {
        drop_empty_fractions(&mut value);
        let result = read(&value).map_err(|problem| self.error(key, problem))?;
        self.effective.insert(key.into(), value);
        Ok(result)
    }
}

/// Makes `20.0` the same as `20`.
fn drop_empty_fractions(value: &mut Value) {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => *value = Value::Integer(*number as i64),
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fractions),
        Value::Table(table) => table.iter_mut().for_each(|(_, value)| drop_empty_fractions(value)),
        _ => {}
    }
}

/// Names the nearest of `known`, or all of them if none is near.
pub(super) fn suggest(wrong: &str, known: &[&str]) -> String {
    // Engines say distance or range where the settings say radius. A game's own may say either.
    let foreign = ["distance", "range"].into_iter().filter(|word| !known.iter().any(|key| key.contains(word)));
    let wrong = foreign.fold(wrong.to_lowercase(), |wrong, word| wrong.replace(word, "radius"));
    let likeness = |right: &str| {
        let shares_a_word = right.split('_').any(|word| word.len() > 3 && wrong.contains(word));
        strsim::normalized_damerau_levenshtein(&wrong, right) + if shares_a_word { 0.25 } else { 0.0 }
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("did you mean `{nearest}`?"),
        _ => format!("the choices are {}", known.join(", ")),
    }
}
