//! Which zone a player belongs in, which others it may go back to, and where it stood in each.

use sightgrid_store::saved::{Place, SavedPlayer, Stay};
use sightgrid_zone::Transfer;

use crate::saved;
use sightgrid_protocol::{Pose, ZoneInfo};

const MAX_PLACES: usize = 64;

/// A zone that fails this many plain joins in a row counts as closed. Fewer may be one restart, or one failover.
const MAX_FAILED_JOINS: u8 = 3;

/// A player's way through the world. It decides what a `Join` may do, and all of it that matters is saved.
///
/// A *guarded* zone takes only players that the server has put there. Say that `town` and `cave` are guarded, and that
/// `market` and a room are not:
///
/// | the player                 | home   | stays                            |
/// |----------------------------|--------|----------------------------------|
/// | is new                     | town   | town                             |
/// | takes the portal           | cave   | town, with a transfer pending    |
/// | is admitted to the cave    | cave   | cave from town                   |
/// | leaves and joins `market`  | market | cave from town, market           |
/// | joins a room               | room   | cave from town, market, the room |
/// | leaves the room            | market | the same                         |
///
/// It may now join `cave` again, whose rules still hear that it came from `town`. It may not join `town`.
#[derive(Default)]
pub(crate) struct Itinerary {
    /// Where a `Join` without a zone leads. It may be an instance that has closed.
    home: String,
    /// Pending from the moment that rules send the player until the destination admits it.
    transfer: Option<Transfer>,
    /// Most recent last: at most a guarded zone, another lasting one and an instance.
    stays: Vec<Stay>,
    /// Most recent last.
    places: Vec<Place>,
    /// Since it was last admitted anywhere, so that it is not sent round in circles.
    refused_by: Vec<String>,
    failed_joins: u8,
}

impl Itinerary {
    /// A new player's.
    pub(crate) fn new(first_zone: &str) -> Self {
        let stay = Stay { zone: first_zone.into(), is_guarded: true, ..Stay::default() };
        Self { home: first_zone.into(), stays: vec![stay], ..Self::default() }
    }

    pub(crate) fn load(state: &SavedPlayer, first_zone: &str, is_guarded: impl Fn(&str) -> bool) -> Self {
        let mut itinerary = Self::new(first_zone);
        if state.stays.is_empty() {
            // The store's format 2 has no stays, but they follow from the places.
            for &Place { ref zone, in_instance, .. } in &state.places {
                let is_guarded = !in_instance && is_guarded(zone);
                itinerary.begin_stay(Stay { zone: zone.clone(), in_instance, is_guarded, transferred_from: None });
            }
        } else {
            itinerary.stays.clone_from(&state.stays);
        }
        if !state.zone.is_empty() {
            itinerary.home.clone_from(&state.zone);
        }
        itinerary.transfer = state.transfer.as_ref().map(saved::unpack_transfer);
        itinerary.places.clone_from(&state.places);
        itinerary
    }

    /// With neither components nor throttles.
    pub(crate) fn save(&self) -> SavedPlayer {
        SavedPlayer {
            zone: self.home.clone(),
            places: self.places.clone(),
            transfer: self.transfer.as_ref().map(saved::pack_transfer),
            stays: self.stays.clone(),
            ..SavedPlayer::default()
        }
    }

    pub(crate) fn home(&self) -> &str {
        &self.home
    }

    pub(crate) fn last_lasting_zone(&self) -> &str {
        self.stays.iter().rfind(|stay| !stay.in_instance).map_or(&self.home, |stay| &stay.zone)
    }

    /// Where rules have sent it, if it has yet to be admitted there.
    pub(crate) fn destination(&self) -> Option<&str> {
        self.transfer.as_ref().map(|transfer| transfer.to.as_str())
    }

    /// Whether a guarded zone takes it. A pending transfer bars the way back, or a client could ignore being sent to
    /// a graveyard or a jail, but only while its destination is a lasting zone that has not refused it.
    pub(crate) fn may_enter(&self, zone: &str, is_lasting: impl Fn(&str) -> bool) -> bool {
        if self.home == zone || self.destination() == Some(zone) {
            return true;
        }
        let is_bound = self.destination().is_some_and(|to| is_lasting(to) && !self.was_refused_by(to));
        !is_bound && self.stay_in(zone).is_some()
    }

    /// What the zone is told of how the player came: the pending transfer, or the one that first brought it.
    pub(crate) fn transfer_into(&self, zone: &str) -> Option<Transfer> {
        let first_from = self.stay_in(zone).and_then(|stay| stay.transferred_from.clone());
        match self.transfer.clone().filter(|transfer| transfer.to == zone) {
            // It has been turned back, or the zone has moved to another node.
            Some(transfer) if transfer.from == zone => {
                Some(Transfer { from: first_from.unwrap_or(transfer.from), ..transfer })
            }
            Some(transfer) => Some(transfer),
            None => Some(Transfer { from: first_from?, to: zone.into(), position: None, origin: None }),
        }
    }

    pub(crate) fn last_pose(&self, zone: &ZoneInfo) -> Option<Pose> {
        self.places.iter().find(|place| place.zone == zone.id).map(|place| saved::pose(zone, place))
    }

    /// The zone has reported that the player is in it. A spectator has no pose.
    pub(crate) fn note_presence(&mut self, zone: &ZoneInfo, is_guarded: bool, pose: Option<Pose>) {
        let in_instance = zone.is_instance();
        let mut transferred_from = self.stay_in(&zone.id).and_then(|stay| stay.transferred_from.clone());
        if let Some(transfer) = self.transfer.take_if(|transfer| transfer.to == zone.id || is_guarded)
            && transfer.to == zone.id
            && transfer.from != zone.id
        {
            transferred_from = Some(transfer.from);
            if !in_instance {
                self.stays.clear();
            }
        }
        self.begin_stay(Stay { zone: zone.id.clone(), transferred_from, in_instance, is_guarded });
        self.home.clone_from(&zone.id);
        self.refused_by.clear();
        self.failed_joins = 0;
        if let Some(pose) = pose {
            self.places.retain(|place| place.zone != zone.id && !(in_instance && place.in_instance));
            self.places.push(saved::place(zone, pose));
            self.places.drain(..self.places.len().saturating_sub(MAX_PLACES));
        }
    }

    pub(crate) fn send(&mut self, transfer: Transfer) {
        self.home.clone_from(&transfer.to);
        self.transfer = Some(transfer);
    }

    pub(crate) fn leave_instance(&mut self) {
        self.home = self.destination().unwrap_or(self.last_lasting_zone()).into();
    }

    /// A zone has refused a `Join` that named it.
    pub(crate) fn note_refusal(&mut self, zone: &str) {
        if self.destination() == Some(zone) && !self.was_refused_by(zone) {
            self.refused_by.push(zone.into());
        }
    }

    /// Its home could not answer a plain `Join`. Returns whether that has happened too often to try again.
    pub(crate) fn note_failed_join(&mut self) -> bool {
        self.failed_joins = self.failed_joins.saturating_add(1);
        self.failed_joins >= MAX_FAILED_JOINS
    }

    /// The zones to try if its home will not have it, best first. Some may be gone.
    pub(crate) fn fallbacks<'a>(&'a self, first_zone: &'a str) -> impl Iterator<Item = &'a str> {
        let transfer = self.transfer.iter().flat_map(|transfer| [&transfer.to, &transfer.from]);
        let stays = self.stays.iter().rev().filter(|stay| !stay.in_instance).map(|stay| &stay.zone);
        let places = self.places.iter().rev().filter(|place| !place.in_instance).map(|place| &place.zone);
        let all = transfer.chain(stays).chain(places).map(String::as_str).chain([first_zone]);
        all.filter(|&zone| zone != self.home && !self.was_refused_by(zone))
    }

    /// Makes one of the [`fallbacks`](Self::fallbacks) its home. If rules sent it from there, it returns to where it
    /// stood.
    pub(crate) fn fall_back_to(&mut self, zone: String) {
        self.transfer = match self.transfer.take() {
            Some(transfer) if transfer.to == zone => Some(transfer),
            Some(transfer) if transfer.from == zone => {
                Some(Transfer { to: zone.clone(), position: transfer.origin, ..transfer })
            }
            _ => None,
        };
        self.refused_by.push(std::mem::replace(&mut self.home, zone));
        self.failed_joins = 0;
    }

    /// Every zone has refused it. At its next `Join` they all get another try.
    pub(crate) fn forget_refusals(&mut self) {
        self.refused_by.clear();
    }

    /// A visit to an instance ends no other stay, and one to a zone that is open to all does not end a guarded one.
    fn begin_stay(&mut self, new: Stay) {
        self.stays.retain(|old| {
            let outlasts_it = if new.in_instance { !old.in_instance } else { old.is_guarded && !new.is_guarded };
            outlasts_it && old.zone != new.zone
        });
        self.stays.push(new);
    }

    fn stay_in(&self, zone: &str) -> Option<&Stay> {
        self.stays.iter().find(|stay| stay.zone == zone)
    }

    fn was_refused_by(&self, zone: &str) -> bool {
        self.refused_by.iter().any(|refuser| refuser == zone)
    }
}
