//! What a player starts as, once its login has succeeded.

use sightgrid_store::Account;
use sightgrid_support::LinkId;
use sightgrid_zone::{Name, PlayerKey};

use super::Service;
use crate::{
    protocol::Error,
    space::{
        Itinerary,
        roster::{Caller, Player},
        saved,
    },
};

impl Service {
    pub(super) fn guest(&self, id: String, name: Name) -> Player {
        let itinerary = Itinerary::new(&self.zones.first().id);
        Player { name: name.shown, id, guest_name_key: Some(name.key), itinerary, ..Player::default() }
    }

    pub(super) fn admit_account(&mut self, link: LinkId, account: Result<Account, Error>) {
        match account {
            Ok(account) => {
                let Some(caller) = self.logins.withdraw(link) else { return };
                let key = self.add_newcomer(self.as_saved(account), caller);
                self.welcome(key, false);
            }
            Err(error) => self.turn_away(link, error),
        }
    }

    pub(super) fn as_saved(&self, Account { id, name, generation, state, .. }: Account) -> Player {
        // A zone that only other nodes offer is taken to be guarded, which is the default for a game's own.
        let is_guarded = |id: &str| self.zones.find_template(id).is_none_or(|it| self.zones.template(it).is_guarded());
        Player {
            name,
            id,
            generation: Some(generation),
            itinerary: Itinerary::load(&state, &self.zones.first().id, is_guarded),
            components: saved::unpack(state.components),
            throttles: state.throttles,
            ..Player::default()
        }
    }

    /// If its home is a room on this node, a seat is held for it there. If it has no such seat, or its home is gone, it
    /// gets another.
    pub(super) fn add_newcomer(&mut self, player: Player, caller: Caller) -> PlayerKey {
        let home = player.itinerary.home();
        let is_gone = self.describe_zone(home).is_none();
        let here = self.zones.find(home).filter(|_| player.bound_for.as_ref().is_none_or(|id| id == home));
        let is_sent = player.itinerary.destination() == Some(home);
        let key = self.roster.add(Player { caller: Some(caller), game_version: caller.game_version, ..player });
        if is_gone || here.is_some_and(|zone| !self.hold_seat(key, zone, is_sent)) {
            self.fall_back(key);
        }
        self.store.watch_for_evictions(self.roster.accounts > 0);
        key
    }
}
