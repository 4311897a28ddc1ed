//! The names of the guests on this node, and of the accounts that it is making. The store knows of all the others.

use std::collections::HashMap;

use sightgrid_support::skeleton::Skeletons;
use sightgrid_zone::{Name, PlayerKey};

struct Held {
    /// None for an account that is being made.
    guest: Option<PlayerKey>,
    skeletons: Skeletons,
}

#[derive(Default)]
pub(crate) struct Names {
    by_key: HashMap<String, Held>,
    keys_by_skeleton: HashMap<String, String>,
    /// The keys that have come free, for which logins may be waiting.
    pub(crate) freed: Vec<String>,
}

impl Names {
    /// Returns the key of the name that is in the way: the same, or one that looks like it.
    pub(crate) fn find_rival(&self, name: &Name) -> Option<String> {
        if self.by_key.contains_key(&name.key) {
            return Some(name.key.clone());
        }
        Skeletons::of(&name.shown).both().into_iter().find_map(|skeleton| self.keys_by_skeleton.get(skeleton)).cloned()
    }

    pub(super) fn holder(&self, key: &str) -> Option<Option<PlayerKey>> {
        self.by_key.get(key).map(|held| held.guest)
    }

    pub(crate) fn hold(&mut self, shown: &str, key: &str, guest: Option<PlayerKey>) {
        let skeletons = Skeletons::of(shown);
        for skeleton in skeletons.both() {
            self.keys_by_skeleton.insert(skeleton.into(), key.into());
        }
        self.by_key.insert(key.into(), Held { guest, skeletons });
    }

    /// The store has answered for an account that was being made.
    pub(crate) fn release_unless_taken(&mut self, key: &str) {
        if self.holder(key) == Some(None) {
            self.release(key);
        }
    }

    pub(super) fn release(&mut self, key: &str) {
        let Some(held) = self.by_key.remove(key) else { return };
        for skeleton in held.skeletons.both() {
            self.keys_by_skeleton.remove(skeleton);
        }
        self.freed.push(key.into());
    }
}
