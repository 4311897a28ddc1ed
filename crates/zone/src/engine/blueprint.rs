//! What a zone is made from.

use std::{path::PathBuf, sync::Arc};

use crate::{Catalog, Component, RoomSpec, Rules, Settings};

/// All that it takes to start a zone, and to start it again.
#[derive(Clone)]
pub struct Blueprint {
    pub settings: Settings,
    pub catalog: Arc<Catalog>,
    /// The zone's own saved components.
    pub saved: Vec<Component>,
    pub new_rules: Arc<dyn Fn() -> Box<dyn Rules> + Send + Sync>,
    pub room: Option<RoomSpec>,
    pub recipe: Option<Arc<Recipe>>,
}

/// What a zone that is recorded needs besides.
pub struct Recipe {
    pub folder: PathBuf,
    /// A configuration that needs no other file, and whose first zone is this one.
    pub toml: String,
}

impl Blueprint {
    pub fn instance(&self, id: String, mut spec: RoomSpec) -> Self {
        let mut settings = self.settings.clone();
        (spec.info.id, settings.info.id) = (id.clone(), id);
        let (catalog, new_rules) = (self.catalog.clone(), self.new_rules.clone());
        Self { settings, catalog, saved: Vec::new(), new_rules, room: Some(spec), recipe: self.recipe.clone() }
    }
}
