//! What a zone reports for saving. Every saved component that a tick has changed is in that tick's one snapshot,
//! so what is stored is always the zone between two ticks, and a trade is whole or absent.

use super::Game;
use crate::{Component, ExitReason, PlayerSnapshot, Report, Seat, Snapshot, ZONE_INDEX, Zone, geometry};

/// A snapshotter reports saved components in the tick that changes them, and poses once in a while.
#[derive(Default)]
pub(super) struct Snapshotter {
    pub(super) poses_due_ms: u64,
    /// A snapshot's receipt is the number of the last `when_saved` before it. This is the last that has been reported.
    last_receipt: u64,
}

impl Snapshotter {
    /// A zone that `may_sleep` cannot leave its poses for later.
    pub(super) fn report(&mut self, game: &mut Game, may_sleep: bool) {
        let zone = &mut game.zone;
        let mut snapshot = Snapshot::default();
        let mut changed = std::mem::take(&mut zone.world.unsaved);
        if zone.now_ms >= self.poses_due_ms || may_sleep {
            // Poses are reported a little early, to leave time for the write.
            self.poses_due_ms = zone.now_ms + zone.settings.save_interval_ms * 3 / 4;
            let has_moved = |seat: &&Seat| seat.has_account && seat.saved_pose != Some(zone.world.pose(seat.avatar()));
            changed.extend(zone.seats.all.iter().map(|(_, seat)| seat).filter(has_moved).map(Seat::avatar));
        }
        changed.sort_unstable();
        changed.dedup();
        for index in changed {
            let entity = zone.world.entity(index);
            if let Some(key) = entity.seat {
                zone.seats.all[key].saved_pose = Some(zone.world.pose(index));
                snapshot.players.push(zone.saved_player(&zone.seats.all[key]));
            } else if index == ZONE_INDEX && !zone.settings.is_instance() {
                snapshot.zone = Some(entity.components.all().filter(|component| component.saved).cloned().collect());
            }
        }
        for (seat, report) in &game.departed {
            let transfer = match report {
                Report::Departed(_, ExitReason::Transferred(transfer), _) => Some(transfer.clone()),
                _ => None,
            };
            snapshot.players.push(PlayerSnapshot { transfer, ..zone.saved_player(seat) });
        }
        if self.last_receipt != zone.saves.last_number {
            self.last_receipt = zone.saves.last_number;
            snapshot.receipt = Some(self.last_receipt);
        }
        if !snapshot.players.is_empty() || snapshot.zone.is_some() || snapshot.receipt.is_some() {
            zone.outbox.report(Report::Snapshot(snapshot));
        }
    }
}

impl Zone {
    pub(super) fn restore_own(&mut self, mut saved: Vec<Component>) -> Result<(), String> {
        if let Err(problem) = self.settings.declared_anywhere.migrate(&mut saved) {
            let problem = format!("zone {:?} is closed: its {problem}", self.id());
            log::error!("{problem}");
            return Err(problem);
        }
        saved.into_iter().for_each(|component| self.restore(ZONE_INDEX, component));
        self.world.unsaved.clear();
        Ok(())
    }

    /// The rules' present declaration outranks what a component was stored with.
    pub(super) fn restore(&mut self, index: u32, component: Component) {
        let (kind, is_the_rules) = (component.value.r#type, component.saved && !component.set_by_client);
        if is_the_rules && self.settings.declared_anywhere.policy(kind).is_none() {
            log::warn!(
                "no rules declare the saved component {kind:#010x}: if its message was renamed, pin the old name"
            );
        }
        let declared = self.permissions.declared(kind);
        let (scope, saved) = declared.map_or((component.scope, component.saved), |policy| (policy.scope, policy.saved));
        self.world.set_component(index, Component { scope, saved, ..component });
    }

    /// Returns the components that a player takes along: the saved ones, or in a transfer all.
    pub(super) fn carried_components(&self, seat: &Seat, takes_all: bool) -> Vec<Component> {
        let attached = &self.world.entity(seat.avatar()).components;
        let withheld = seat.withheld.iter().filter(|withheld| attached.get(withheld.value.r#type).is_none());
        attached.all().chain(withheld).filter(|component| takes_all || component.saved).cloned().collect()
    }

    fn saved_player(&self, seat: &Seat) -> PlayerSnapshot {
        PlayerSnapshot {
            player: seat.player,
            pose: seat.viewer.has_body.then(|| geometry::to_wire(self.world.pose(seat.avatar()))),
            components: self.carried_components(seat, false),
            throttles: seat.throttles.remaining(self.now_ms),
            transfer: None,
        }
    }
}
