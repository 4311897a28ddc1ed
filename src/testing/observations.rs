use std::mem;

use super::{Harness, Player};
use crate::{
    EntityId, GameMessage, Vec3,
    protocol::{Correction, Event, Typed, Update},
    view::View,
};

/// # What players know
impl Harness {
    /// The player's entity in the zone that it is in. Panics if it is in none.
    pub fn id(&self, player: Player) -> EntityId {
        let client = self.client(player);
        let entity =
            client.zone.zip(client.key).and_then(|(zone, key)| self.server.zones.all[&zone].engine.entity_of(key));
        entity.unwrap_or_else(|| panic!("{} is in no zone", client.name))
    }

    /// The id of the zone that the player has joined.
    pub fn zone_of(&self, player: Player) -> Option<&str> {
        self.client(player).view.as_ref().map(|view| view.zone().id.as_str())
    }

    /// All that the player has in sight. Panics if it is in no zone.
    pub fn view(&self, player: Player) -> &View {
        let client = self.client(player);
        client.view.as_ref().unwrap_or_else(|| panic!("{} is in no zone", client.name))
    }

    /// Whether the player has the entity in sight, or is it.
    pub fn sees(&self, player: Player, entity: EntityId) -> bool {
        self.view(player).entity(entity.into()).is_some()
    }

    /// Where the player was last told that the entity is. It is not told of its own moves.
    pub fn position(&self, player: Player, entity: EntityId) -> Option<Vec3> {
        let view = self.view(player);
        Some(view.zone().to_metres(view.entity(entity.into())?.pose).position)
    }

    /// The entity's component, as far as the player knows it.
    pub fn component<M: GameMessage>(&self, player: Player, entity: EntityId) -> Option<M> {
        self.view(player).entity(entity.into())?.component()
    }

    /// Takes the events of one type that the player has been sent.
    pub fn events<M: GameMessage>(&mut self, player: Player) -> Vec<M> {
        let taken =
            self.client_mut(player).events.extract_if(.., |event| event.message.as_ref().is_some_and(Typed::is::<M>));
        taken
            .filter_map(|event| event.message)
            .map(|message| message.unpack().unwrap_or_else(|error| panic!("{error}")))
            .collect()
    }

    /// Takes all the events that the player has been sent, with their senders and subjects.
    pub fn raw_events(&mut self, player: Player) -> Vec<Event> {
        mem::take(&mut self.client_mut(player).events)
    }

    /// Takes the corrections that the player has been sent.
    pub fn corrections(&mut self, player: Player) -> Vec<Correction> {
        mem::take(&mut self.client_mut(player).corrections)
    }

    /// What the player was sent in its zone's latest tick, if anything.
    pub fn last_update(&self, player: Player) -> Option<&Update> {
        self.client(player).last_update.as_ref()
    }

    /// The reason, if the player has been kicked.
    pub fn kicked_for(&self, player: Player) -> Option<&str> {
        self.client(player).kicked_for.as_deref()
    }
}
