//! The zone's `settings` table.

use std::{fmt::Display, ops::RangeInclusive};

use serde::{Deserialize, Deserializer, de::Error};

pub(super) const MAX_RADIUS: f32 = 500.0;

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    #[serde(deserialize_with = "radius")]
    pub(super) radius: f32,
    #[serde(deserialize_with = "npcs")]
    pub(super) npcs: usize,
    #[serde(deserialize_with = "food")]
    pub(super) food: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { radius: 100.0, npcs: 20, food: 1000 }
    }
}

fn radius<'a, D: Deserializer<'a>>(value: D) -> Result<f32, D::Error> {
    within("radius", f32::deserialize(value)?, 20.0..=MAX_RADIUS)
}

fn npcs<'a, D: Deserializer<'a>>(value: D) -> Result<usize, D::Error> {
    within("npcs", usize::deserialize(value)?, 0..=500)
}

fn food<'a, D: Deserializer<'a>>(value: D) -> Result<usize, D::Error> {
    within("food", usize::deserialize(value)?, 0..=20_000)
}

fn within<T: PartialOrd + Display, E: Error>(key: &str, value: T, range: RangeInclusive<T>) -> Result<T, E> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(E::custom(format_args!("{key} must be from {} to {}, not {value}", range.start(), range.end())))
}
