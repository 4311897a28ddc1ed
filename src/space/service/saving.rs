//! Hands the store what zones report, and tells them when it is on disk.

use super::Service;
use crate::{
    protocol::disconnect::Reason,
    space::{saved, zones::Run},
    store::{
        Changes, Notice,
        saved::{SavedPlayer, SavedZone},
    },
    zone::{Input, PlayerKey, Snapshot},
};

const PLACES_KEPT: usize = 64;

impl Service {
    /// All of one snapshot goes into one transaction.
    pub(super) fn save(&mut self, run: Run, snapshot: Snapshot) {
        let mut changes = Changes::default();
        for (key, pose, components) in snapshot.players {
            let (Some(player), zone) = (self.roster.players.get_mut(&key), self.zones.info(run.zone)) else { continue };
            (player.components, player.home) = (components, run.zone);
            let is_instance = self.zones.is_instance(run.zone);
            if !is_instance {
                player.anchor = run.zone;
            }
            if let Some(pose) = pose.filter(|_| player.generation.is_some()) {
                player.places.retain(|place| place.zone != zone.id && !(is_instance && place.in_instance));
                player.places.push(saved::place(zone, pose));
                player.places.drain(..player.places.len().saturating_sub(PLACES_KEPT));
            }
            self.add_player(key, &mut changes);
        }
        if let Some(components) = snapshot.zone {
            changes
                .zones
                .insert(self.zones.info(run.zone).id.clone(), SavedZone { components: saved::pack(&components) });
            self.zones.keep(run.zone, components);
        }
        if !changes.is_empty() || snapshot.receipt.is_some() {
            let number = self.store.save(changes);
            self.receipts.extend(snapshot.receipt.map(|receipt| (number, run, receipt)));
        }
        if snapshot.is_final {
            self.finish(run);
        }
    }

    /// While stopping, notes that nothing more is to be had from a zone.
    pub(super) fn finish(&mut self, run: Run) {
        if let Some(zones) = &mut self.unfinished_zones {
            zones.remove(&run.zone);
        }
    }

    pub(super) fn save_player(&mut self, key: PlayerKey) {
        let mut changes = Changes::default();
        self.add_player(key, &mut changes);
        if !changes.is_empty() {
            self.store.save(changes);
        }
    }

    pub(super) fn follow_store(&mut self, notice: Notice) {
        match notice {
            Notice::Saved(through) => {
                while let Some((_, run, receipt)) =
                    self.receipts.front().copied().filter(|(number, ..)| *number <= through)
                {
                    self.receipts.pop_front();
                    self.zones.submit_to_run(run, Input::Saved(receipt));
                }
            }
            Notice::Evict { account, reason } => {
                if let Some(&key) = self.roster.by_account.get(&account) {
                    self.hang_up(key, Reason::Kicked, reason);
                    self.quit(key, false);
                }
            }
        }
    }

    fn add_player(&self, key: PlayerKey, changes: &mut Changes) {
        if let Some((player, generation)) =
            self.roster.players.get(&key).and_then(|player| Some((player, player.generation?)))
        {
            let (zone, places) = (self.zones.info(player.home_in(&self.zones)).id.clone(), player.places.clone());
            changes.players.insert(
                player.id.clone(),
                (generation, SavedPlayer { zone, places, components: saved::pack(&player.components) }),
            );
        }
    }
}
