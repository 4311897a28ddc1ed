//! Between a player and what other nodes are told of it.

use prost::Message;
use sightgrid_cluster::wire::{Invitee, Sending, SessionSnapshot};
use sightgrid_store::saved::{SavedPlayer, Transfer};
use sightgrid_zone::PlayerKey;

use crate::space::{GameVersion, Itinerary, lobby::Ticket, roster::Player, saved, service::Service};

pub(super) fn pack(player: &Player, bound_for: Option<&str>) -> Vec<u8> {
    let SavedPlayer { zone: home, transfer, places, stays, components, throttles } = player.to_saved();
    let mut luggage = SessionSnapshot {
        unsaved: saved::pack_those(&player.components, false),
        home,
        anchor: player.itinerary.last_lasting_zone().into(),
        bound_for: bound_for.or(player.bound_for.as_deref()).unwrap_or_default().into(),
        sending: transfer.map(|Transfer { from, to, position, origin }| Sending { from, to, position, origin }),
        left: player.left.clone(),
        last_request_id: player.last_request_id,
        ticket: player.ticket.as_ref().map(Ticket::pack),
        ..SessionSnapshot::default()
    };
    // An account's are in its own row.
    if player.generation.is_none() {
        luggage = SessionSnapshot { saved: components, places, stays, throttles, ..luggage };
    }
    luggage.encode_to_vec()
}

pub(super) fn unpack(luggage: SessionSnapshot, game_version: GameVersion, mut player: Player) -> Player {
    let mut state = match player.generation {
        Some(_) => player.itinerary.save(),
        None => SavedPlayer { places: luggage.places, stays: luggage.stays, ..SavedPlayer::default() },
    };
    state.zone = luggage.home;
    state.transfer =
        luggage.sending.map(|Sending { from, to, position, origin }| Transfer { from, to, position, origin });
    player.components.extend(saved::unpack(luggage.saved).into_iter().chain(saved::unpack_as(luggage.unsaved, false)));
    player.throttles.extend(luggage.throttles);
    Player {
        itinerary: Itinerary::load(&state, &luggage.anchor, |_| true),
        bound_for: Some(luggage.bound_for).filter(|id| !id.is_empty()),
        left: luggage.left,
        last_request_id: luggage.last_request_id,
        ticket: luggage.ticket.map(|ticket| Ticket::unpack(ticket, game_version)),
        ..player
    }
}

pub(super) fn invitee(player: &Player) -> Invitee {
    let (id, name, guest_name_key) = (player.id.clone(), player.name.clone(), player.guest_name_key.clone());
    Invitee { id, name, guest_name_key, game_version: player.game_version.to_vec() }
}

pub(super) fn stand_in(Invitee { id, name, guest_name_key, game_version }: Invitee) -> Player {
    Player { id, name, guest_name_key, game_version: GameVersion::from_bytes(&game_version), ..Player::default() }
}

impl Service {
    /// Gives a key to which a seat can be given, wherever the player is.
    pub(super) fn expect(&mut self, invitee: Invitee) -> PlayerKey {
        let known = self.roster.find(&invitee.id).or_else(|| self.roster.stand_ins.get(&invitee.id).copied());
        known.unwrap_or_else(|| self.roster.add_stand_in(None, stand_in(invitee)))
    }
}
