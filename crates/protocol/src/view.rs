//! A client's copy of what it has in sight. The Rust client, the tests and the benchmarks all keep one.

use rustc_hash::FxHashMap;

use crate as protocol;
use crate::{ComponentChange, GameMessage, Joined, Moves, Pose, Room, Typed, Update, ZoneInfo};

/// An [`Update`] that the protocol does not allow. The view is no longer to be trusted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the server broke the protocol: {0}")]
pub struct Breach(String);

/// An entity as a client knows it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Seen {
    /// Unique in its zone, and never reused.
    pub id: u64,
    /// `"player"`, or what the game calls it.
    pub kind: String,
    /// A player's login name, or what the game calls it.
    pub name: String,
    /// The pose is in the zone's steps.
    pub pose: Pose,
    /// When `pose` was true, on the zone's clock.
    pub pose_time_ms: u64,
    /// Those that this client may know.
    pub components: Vec<Typed>,
}

impl Seen {
    /// Its component of type `M`, if it has one that decodes.
    pub fn component<M: GameMessage>(&self) -> Option<M> {
        find(&self.components)
    }

    fn new(entity: &protocol::Entity, zone_time_ms: u64) -> Self {
        Self {
            id: entity.id,
            kind: entity.kind.clone(),
            name: entity.name.clone(),
            pose: entity.pose.unwrap_or_default(),
            pose_time_ms: zone_time_ms.saturating_sub(entity.age_ms.into()),
            components: entity.components.clone(),
        }
    }
}

/// What happened to an entity in an [`Update`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The entity came into sight.
    Entered,
    /// The entity went out of sight.
    Left,
    /// The entity went out of sight because it is gone.
    Destroyed,
    /// The entity has a new pose.
    Moved,
    /// The entity has a new pose, and must not glide there.
    Snapped,
    /// Its component with this type hash was set or removed.
    Component(u32),
}

/// Everything in one client's sight, from a [`Joined`] and the updates after it.
#[derive(Clone, Debug)]
pub struct View {
    zone: ZoneInfo,
    slots: Vec<Option<Seen>>,
    slot_of: FxHashMap<u64, u32>,
    zone_components: Vec<Typed>,
    room: Option<Room>,
    tick: Option<u64>,
    zone_time_ms: u64,
}

impl View {
    /// An empty view, but for the player's own entity.
    pub fn new(joined: &Joined) -> Self {
        let avatar = joined.avatar.as_ref().map(|entity| Seen::new(entity, joined.zone_time_ms));
        Self {
            zone: joined.zone.clone().unwrap_or_default(),
            slot_of: avatar.iter().map(|seen| (seen.id, 0)).collect(),
            slots: vec![avatar],
            zone_components: Vec::new(),
            room: joined.room.clone(),
            tick: None,
            zone_time_ms: joined.zone_time_ms,
        }
    }

    /// The zone that this is a view of.
    pub fn zone(&self) -> &ZoneInfo {
        &self.zone
    }

    /// The room with its members, if the zone is one.
    pub fn room(&self) -> Option<&Room> {
        self.room.as_ref()
    }

    /// The zone's clock at the latest update.
    pub fn zone_time_ms(&self) -> u64 {
        self.zone_time_ms
    }

    /// The number of the tick that sent the latest update, once there has been one.
    pub fn tick(&self) -> Option<u64> {
        self.tick
    }

    /// The player's own entity, where the server last placed it. A spectator has none.
    pub fn avatar(&self) -> Option<&Seen> {
        self.slots[0].as_ref()
    }

    /// Every entity in sight but the player's own.
    pub fn others(&self) -> impl Iterator<Item = &Seen> {
        self.slots[1..].iter().flatten()
    }

    /// The entity with this id, if it is in sight or the player's own.
    pub fn entity(&self, id: u64) -> Option<&Seen> {
        self.slots[*self.slot_of.get(&id)? as usize].as_ref()
    }

    /// The components that belong to the zone itself.
    pub fn zone_components(&self) -> &[Typed] {
        &self.zone_components
    }

    /// The zone's own component of type `M`, if it has one that decodes.
    pub fn zone_component<M: GameMessage>(&self) -> Option<M> {
        find(&self.zone_components)
    }

    /// Places the player's own entity where a `Correction` says.
    pub fn correct(&mut self, pose: Pose) {
        if let Some(avatar) = &mut self.slots[0] {
            avatar.pose = pose;
        }
    }

    /// Brings the view up to date, and tells `observe` of each change as it is made.
    pub fn apply(&mut self, update: &Update, mut observe: impl FnMut(Change, &Seen)) -> Result<(), Breach> {
        if self.tick.replace(update.tick).is_some_and(|last| last >= update.tick) {
            return Err(Breach(format!("tick {} came twice or out of order", update.tick)));
        }
        self.zone_time_ms = update.zone_time_ms;
        if update.room.is_some() {
            self.room.clone_from(&update.room);
        }
        for &slot in &update.leave_sight {
            let held = self.slots.get_mut(slot as usize).filter(|_| slot != 0).and_then(Option::take);
            let seen = held.ok_or_else(|| not_held("a leave", slot))?;
            self.slot_of.remove(&seen.id);
            observe(if update.destroyed.contains(&slot) { Change::Destroyed } else { Change::Left }, &seen);
        }
        // Slots never exceed the most held at once, so a broken server cannot make this table huge.
        let highest_slot = (self.slots.len() - 1).max(self.slot_of.len() + update.enter_sight.len());
        for entity in &update.enter_sight {
            observe(Change::Entered, self.enter(entity, highest_slot)?);
        }
        if let Some(moves) = &update.moves {
            self.apply_moves(moves, &mut observe)?;
        }
        update.changes.iter().try_for_each(|change| self.apply_change(change, &mut observe))
    }

    fn enter(&mut self, entity: &protocol::Entity, highest_slot: usize) -> Result<&Seen, Breach> {
        let slot = entity.slot as usize;
        if slot == 0 || slot > highest_slot || self.slots.get(slot).is_some_and(Option::is_some) {
            return Err(Breach(format!("an enter into slot {slot}, which is in use or too high")));
        }
        if self.slot_of.insert(entity.id, entity.slot).is_some() {
            return Err(Breach(format!("entity {} entered twice", entity.id)));
        }
        if slot >= self.slots.len() {
            self.slots.resize(slot + 1, None);
        }
        Ok(self.slots[slot].insert(Seen::new(entity, self.zone_time_ms)))
    }

    fn apply_moves(&mut self, moves: &Moves, observe: &mut impl FnMut(Change, &Seen)) -> Result<(), Breach> {
        let columns = [&moves.dx, &moves.dy, &moves.dz, &moves.dyaw, &moves.dpitch, &moves.droll];
        let mut lengths = columns.iter().map(|column| column.len()).chain([moves.age_ms.len()]);
        if lengths.any(|length| length != 0 && length != moves.dslot.len()) {
            return Err(Breach("a column of moves is neither empty nor as long as dslot".into()));
        }
        let turn = i64::from(self.zone.steps_per_turn.max(1));
        let turned = |angle: u32, by: i32| match by {
            0 => angle,
            _ => (i64::from(angle) + i64::from(by)).rem_euclid(turn) as u32,
        };
        let mut slot = 0_u32;
        for (row, &step) in moves.dslot.iter().enumerate() {
            slot = slot.wrapping_add_signed(step);
            let seen = self.slots.get_mut(slot as usize).and_then(Option::as_mut);
            let seen = seen.ok_or_else(|| not_held("a move", slot))?;
            let [dx, dy, dz, dyaw, dpitch, droll] = columns.map(|column| column.get(row).copied().unwrap_or(0));
            let was = seen.pose;
            seen.pose = Pose {
                x: was.x.wrapping_add(dx),
                y: was.y.wrapping_add(dy),
                z: was.z.wrapping_add(dz),
                yaw: turned(was.yaw, dyaw),
                pitch: turned(was.pitch, dpitch),
                roll: turned(was.roll, droll),
            };
            seen.pose_time_ms = self.zone_time_ms.saturating_sub(moves.age_ms.get(row).copied().unwrap_or(0).into());
            observe(if moves.snapped.contains(&slot) { Change::Snapped } else { Change::Moved }, seen);
        }
        Ok(())
    }

    fn apply_change(
        &mut self,
        change: &ComponentChange,
        observe: &mut impl FnMut(Change, &Seen),
    ) -> Result<(), Breach> {
        let component = change.component.as_ref().ok_or_else(|| Breach("a change without its component".into()))?;
        let store = |components: &mut Vec<Typed>| {
            components.retain(|old| old.r#type != component.r#type);
            if !change.removed {
                components.push(component.clone());
            }
        };
        if change.of_zone {
            store(&mut self.zone_components);
        } else {
            let seen = self.slots.get_mut(change.slot as usize).and_then(Option::as_mut);
            let seen = seen.ok_or_else(|| not_held("a component change", change.slot))?;
            store(&mut seen.components);
            observe(Change::Component(component.r#type), seen);
        }
        Ok(())
    }
}

fn find<M: GameMessage>(components: &[Typed]) -> Option<M> {
    components.iter().find(|component| component.is::<M>())?.unpack().ok()
}

fn not_held(what: &str, slot: u32) -> Breach {
    Breach(format!("{what} for slot {slot}, which is not held"))
}
