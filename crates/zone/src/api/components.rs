use sightgrid_protocol::GameMessage;

use crate::{Component, EntityId, ZONE_INDEX, Zone, unknown_fields};

/// # Components
///
/// A component is a message attached to an entity or to the zone, at most one of each type.
/// [`Routes::component`](crate::Routes::component) says who is sent it.
impl Zone {
    /// Attaches a component, or replaces the one of its type. Setting an equal value sends nothing.
    ///
    /// A saved component keeps the fields that this build does not know. One that does not decode is not replaced:
    /// see [`Routes::migrate`](crate::Routes::migrate).
    pub fn set<M: GameMessage>(&mut self, entity: EntityId, component: M) -> bool {
        self.world.find(entity).is_some_and(|index| self.store(index, &component))
    }

    /// Returns a copy of the entity's component.
    pub fn get<M: GameMessage>(&self, entity: EntityId) -> Option<M> {
        self.load(self.world.find(entity)?)
    }

    /// Changes the entity's component, if it has one, and returns what `change` does.
    pub fn update<M: GameMessage, T>(&mut self, entity: EntityId, change: impl FnOnce(&mut M) -> T) -> Option<T> {
        let index = self.world.find(entity)?;
        let mut component = self.load(index)?;
        let result = change(&mut component);
        self.store(index, &component);
        Some(result)
    }

    /// Detaches the entity's component. Returns whether it had one.
    pub fn remove<M: GameMessage>(&mut self, entity: EntityId) -> bool {
        self.world.find(entity).is_some_and(|index| self.world.remove_component(index, M::TYPE))
    }

    /// Attaches a component to the zone itself: a score, the weather.
    pub fn set_on_zone<M: GameMessage>(&mut self, component: M) {
        self.store(ZONE_INDEX, &component);
    }

    /// Returns a copy of the zone's own component.
    pub fn get_from_zone<M: GameMessage>(&self) -> Option<M> {
        self.load(ZONE_INDEX)
    }

    /// Detaches the zone's own component. Returns whether it had one.
    pub fn remove_from_zone<M: GameMessage>(&mut self) -> bool {
        self.world.remove_component(ZONE_INDEX, M::TYPE)
    }

    fn load<M: GameMessage>(&self, index: u32) -> Option<M> {
        self.permissions.read(self.world.entity(index).components.get(M::TYPE)?)
    }

    /// Returns `false` if that would overwrite a save which this build cannot read.
    fn store<M: GameMessage>(&mut self, index: u32, component: &M) -> bool {
        let held = self.world.entity(index).components.get(M::TYPE);
        let declared = self.permissions.declared(M::TYPE).map(|policy| (policy.scope, policy.saved));
        let (scope, saved) = declared
            .or(held.map(|held| (held.scope, held.saved)))
            .or_else(|| self.settings.declared_anywhere.policy(M::TYPE).map(|policy| (policy.scope, policy.saved)))
            .unwrap_or_default();
        let mut value = self.permissions.pack(component);
        if let Some(held) = held.filter(|held| held.saved) {
            match self.permissions.read::<M>(held) {
                Some(known) => value.payload = unknown_fields::carry_over(&held.value.payload, &known, value.payload),
                // A client has planted it, and the rules are taking the type back.
                None if held.set_by_client => {}
                None => {
                    log::warn!("zone {:?} leaves a saved {} as it is, because it does not decode", self.id(), M::NAME);
                    return false;
                }
            }
        }
        self.world.set_component(index, Component { value, scope, saved, set_by_client: false });
        true
    }
}
