//! Hands the store what zones report, and tells them when it is on disk.

use sightgrid_store::{Changes, Notice, SessionChange, saved::SavedZone};
use sightgrid_zone::{Input, PlayerKey, PlayerSnapshot, Snapshot};

use super::Service;
use crate::{
    protocol::disconnect::Reason,
    space::{saved, zones::Run},
};

impl Service {
    /// All of one snapshot goes into one transaction.
    pub(super) fn save(&mut self, run: Run, snapshot: Snapshot) {
        let mut changes = Changes::default();
        let (zone, is_guarded) = (self.zones.info(run.zone), self.zones.is_guarded(run.zone));
        for PlayerSnapshot { player: key, pose, components, throttles } in snapshot.players {
            let Some(player) = self.roster.players.get_mut(&key) else { continue };
            player.components = components;
            player.throttles = saved::pack_throttles(throttles);
            player.itinerary.note_presence(zone, is_guarded, pose);
            player.is_heading_home = false;
            self.add_player(key, &mut changes);
        }
        if let Some(components) = snapshot.zone {
            changes
                .zones
                .insert(self.zones.info(run.zone).id.clone(), SavedZone { components: saved::pack(&components) });
            self.zones.keep(run.zone, components);
        }
        if !changes.is_empty() || snapshot.receipt.is_some() {
            let number = self.commit(changes);
            self.receipts.extend(snapshot.receipt.map(|receipt| (number, run, receipt)));
        }
    }

    pub(super) fn save_player(&mut self, key: PlayerKey) {
        let mut changes = Changes::default();
        self.add_player(key, &mut changes);
        if !changes.is_empty() {
            self.commit(changes);
        }
    }

    /// A server that is no node keeps its sessions to itself.
    pub(super) fn change_session(&self, player_id: &str, change: SessionChange) {
        if self.peers.is_some() {
            self.commit(Changes { sessions: [(player_id.into(), change)].into(), ..Changes::default() });
        }
    }

    /// Returns the save's number.
    pub(super) fn commit(&self, changes: Changes) -> u64 {
        self.store.save(Changes { incarnation: self.peers.as_ref().map(|peers| peers.incarnation), ..changes })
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
                for (link, answer) in self.logouts.take_saved(through) {
                    self.answer(link, answer);
                }
                self.follow_commits(through);
            }
            Notice::Fenced(incarnation) => self.lose_incarnation(incarnation),
            Notice::Evict { account, reason } => {
                if let Some(key) = self.roster.find(&account) {
                    self.hang_up(key, Reason::Kicked, reason);
                    self.quit(key, false);
                }
            }
        }
    }

    pub(super) fn add_player(&self, key: PlayerKey, changes: &mut Changes) {
        if let Some(player) = self.roster.players.get(&key)
            && let Some(generation) = player.generation
        {
            changes.players.insert(player.id.clone(), (generation, player.to_saved()));
        }
    }
}
