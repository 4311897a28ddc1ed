//! Finds the name in use that a new one looks like.

use std::collections::HashMap;

use sightgrid_support::skeleton::Skeletons;
use sightgrid_zone::Name;

/// The names of the accounts that are being made and, outside a cluster, of guests. The store knows of all the others.
#[derive(Default)]
pub(in crate::space) struct LookAlikes {
    keys_by_skeleton: HashMap<String, String>,
    skeletons_by_key: HashMap<String, Skeletons>,
}

impl LookAlikes {
    /// Returns the other name's key.
    pub(in crate::space) fn find(&self, name: &Name) -> Option<&String> {
        Skeletons::of(&name.shown).both().into_iter().find_map(|skeleton| self.keys_by_skeleton.get(skeleton))
    }

    pub(in crate::space) fn insert(&mut self, name: &Name) {
        let skeletons = Skeletons::of(&name.shown);
        for skeleton in skeletons.both() {
            self.keys_by_skeleton.insert(skeleton.into(), name.key.clone());
        }
        self.skeletons_by_key.insert(name.key.clone(), skeletons);
    }

    pub(in crate::space) fn remove(&mut self, name_key: &str) {
        let Some(skeletons) = self.skeletons_by_key.remove(name_key) else { return };
        for skeleton in skeletons.both() {
            self.keys_by_skeleton.remove(skeleton);
        }
    }
}
