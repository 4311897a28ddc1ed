//! The rules that a zone's `rules` key can name.

use std::{collections::BTreeMap, sync::Arc};

use serde::de::DeserializeOwned;
use toml::Value;

use super::game::{self, Mistake};
use crate::{Defaults, Rules, SettingsCheck, SettingsError, zone::Catalog};

pub(super) type NewRules = Arc<dyn Fn() -> Box<dyn Rules> + Send + Sync>;
type Configure = Box<dyn Fn(&Value) -> Result<NewRules, Mistake> + Send + Sync>;

pub(super) struct Entry {
    pub(super) catalog: Arc<Catalog>,
    pub(super) defaults: toml::Table,
    pub(super) setting_keys: &'static [&'static str],
    /// Checks a zone's `settings`, and gives what makes its rules from them.
    pub(super) configure: Configure,
    pub(super) check_settings: fn(&mut SettingsCheck<'_>) -> Result<(), SettingsError>,
}

#[derive(Default)]
pub(crate) struct Rulebook(pub(super) BTreeMap<String, Entry>);

impl Rulebook {
    pub(crate) fn add<R: Rules, S: DeserializeOwned>(
        &mut self,
        name: &str,
        new: impl Fn(S) -> R + Send + Sync + 'static,
    ) {
        let new = Arc::new(new);
        let configure = move |table: &Value| {
            game::read::<S>(table)?;
            let (new, table) = (new.clone(), table.clone());
            let settings = move || table.clone().try_into().expect("these settings have been read before");
            Ok(Arc::new(move || Box::new(new(settings())) as Box<dyn Rules>) as NewRules)
        };
        let mut defaults = Defaults::default();
        R::defaults(&mut defaults);
        self.0.insert(
            name.into(),
            Entry {
                defaults: defaults.0,
                setting_keys: game::field_names::<S>(),
                catalog: Arc::new(Catalog::of::<R>()),
                configure: Box::new(configure),
                check_settings: R::check_settings,
            },
        );
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        Catalog::check_together(self.catalogs())
    }

    pub(crate) fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        self.0.values().map(|entry| &*entry.catalog)
    }
}
