//! What a zone is made from.

use std::{path::PathBuf, sync::Arc};

use crate::zone::{Catalog, Charter, Component, Rules, Settings};

/// All that it takes to start a zone, and to start it again.
#[derive(Clone)]
pub(crate) struct Blueprint {
    pub(crate) settings: Settings,
    pub(crate) catalog: Arc<Catalog>,
    /// The zone's own saved components.
    pub(crate) saved: Vec<Component>,
    pub(crate) new_rules: Arc<dyn Fn() -> Box<dyn Rules> + Send + Sync>,
    pub(crate) room: Option<Charter>,
    pub(crate) recipe: Option<Arc<Recipe>>,
}

/// What a zone that is recorded needs besides.
pub(crate) struct Recipe {
    pub(crate) folder: PathBuf,
    /// A configuration that needs no other file, and whose first zone is this one.
    pub(crate) toml: String,
}

impl Blueprint {
    pub(crate) fn instance(&self, id: String, mut charter: Charter) -> Self {
        let mut settings = self.settings.clone();
        (charter.info.id, settings.info.id) = (id.clone(), id);
        let (catalog, new_rules) = (self.catalog.clone(), self.new_rules.clone());
        Self { settings, catalog, saved: Vec::new(), new_rules, room: Some(charter), recipe: self.recipe.clone() }
    }
}
