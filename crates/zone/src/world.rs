//! The entities. Each has an index, which is reused, and an id, which is not.
//!
//! What every viewer reads in every tick is kept apart from the rest, in small flat arrays.

use std::fmt;

use glam::DVec3;
use prost::Message;
use rustc_hash::FxHashMap;
use sightgrid_protocol as protocol;
use sightgrid_protocol::ZoneInfo;
use slab::Slab;

use super::{
    Pose, Visibility,
    components::{Component, Components, Scope},
    geometry::{Axes, Ground, distance_squared, ground, squared},
    grid::Grid,
    history::{self, Fix, History},
    replication::Trails,
    visibility::Visibilities,
};

/// An index that never changes version, so that a viewer's free slots need no test of their own.
/// Its components are the zone's.
pub(crate) const NOBODY: u32 = 0;

/// Names a player, an NPC or anything else in a zone. It is never reused, so a stale one just finds nothing.
///
/// In a `.proto` it is a `uint64`: `id.into()` gives that, and [`Zone::seen_by`](crate::Zone::seen_by) checks one
/// that a client has sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct EntityId(pub(crate) u64);

impl From<EntityId> for u64 {
    fn from(id: EntityId) -> Self {
        id.0
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub(crate) struct Motion {
    pub(crate) pose: Axes,
    /// When the pose was true, on the zone's clock, wrapping.
    pub(crate) true_at_ms: u32,
    /// Rises with whatever needs more than a row of moves, and stamps it.
    pub(crate) news: u32,
}

#[derive(Default)]
pub(crate) struct Entity {
    pub(crate) id: u64,
    pub(crate) kind: Box<str>,
    pub(crate) name: Box<str>,
    /// The three above, encoded once as fields of `protocol::Entity`.
    pub(crate) identity: Box<[u8]>,
    /// The pose as the rules gave it, so that movements of less than a step add up.
    pub(crate) exact: Option<Pose>,
    pub(crate) components: Components,
    pub(crate) teleported_at: Option<u32>,
    pub(crate) seat: Option<usize>,
    /// A spectator has none: it is not on the grid, and nobody can see it.
    pub(crate) has_body: bool,
    /// Its index is kept to the end of the tick, by when every viewer has let it go.
    pub(crate) gone: bool,
    true_at_ms: u64,
    trail: history::Link,
    /// Where it stood at the start of the tick in which it last moved; nowhere, if that tick spawned it.
    origin: Option<Ground>,
    moved_in_tick: u64,
}

pub(crate) struct World {
    pub(crate) entities: Slab<Entity>,
    pub(crate) trails: Trails,
    pub(crate) motions: Vec<Motion>,
    pub(crate) grid: Grid,
    pub(crate) visibilities: Visibilities,
    /// Something can now be seen from anywhere, so every viewer's sight is judged in this tick.
    pub(crate) all_stirred: bool,
    /// What the running hook has changed, so that a reply can wait for it to be shown.
    pub(crate) touched: Vec<u32>,
    /// Players, or [`NOBODY`] for the zone, whose saved components have changed in this tick.
    pub(crate) unsaved: Vec<u32>,
    index_of: FxHashMap<u64, u32>,
    history: History,
    departed: Vec<u32>,
    margin_squared: i64,
    next_id: u64,
    tick: u64,
}

impl World {
    pub(crate) fn new(info: &ZoneInfo, first_id: u64) -> Self {
        let mut trails = Trails::default();
        trails.make_room(1);
        Self {
            entities: Slab::from_iter([(NOBODY as usize, Entity::default())]),
            trails,
            motions: vec![Motion::default()],
            grid: Grid::new(info.view_radius),
            visibilities: Visibilities::default(),
            all_stirred: false,
            touched: Vec::new(),
            unsaved: Vec::new(),
            index_of: FxHashMap::default(),
            history: History::default(),
            departed: Vec::new(),
            margin_squared: squared(info.view_margin),
            next_id: first_id,
            tick: 0,
        }
    }

    pub(crate) fn find(&self, id: EntityId) -> Option<u32> {
        self.index_of.get(&id.0).copied()
    }

    pub(crate) fn id(&self, index: u32) -> EntityId {
        EntityId(self.entity(index).id)
    }

    pub(crate) fn entity(&self, index: u32) -> &Entity {
        &self.entities[index as usize]
    }

    /// Every entity with its index, but those that this tick has ended.
    pub(crate) fn present(&self) -> impl Iterator<Item = (u32, &Entity)> {
        self.entities.iter().skip(1).filter(|(_, entity)| !entity.gone).map(|(index, entity)| (index as u32, entity))
    }

    pub(crate) fn pose(&self, index: u32) -> Axes {
        self.motions[index as usize].pose
    }

    /// In steps.
    pub(crate) fn position_at(&self, index: u32, time_ms: u64) -> DVec3 {
        let ([x, y, z, ..], entity) = (self.pose(index), self.entity(index));
        self.history.position_at(time_ms, Fix { at: [x, y, z], time_ms: entity.true_at_ms }, entity.trail)
    }

    pub(crate) fn spawn(&mut self, kind: &str, name: &str, pose: Axes, has_body: bool, now_ms: u64) -> u32 {
        let id = self.next_id;
        self.next_id += 1;
        let identity = protocol::Entity { id, kind: kind.into(), name: name.into(), ..Default::default() };
        let (kind, name, identity) = (kind.into(), name.into(), identity.encode_to_vec().into());
        let (true_at_ms, moved_in_tick) = (now_ms, self.tick);
        let entity = Entity { id, kind, name, identity, has_body, true_at_ms, moved_in_tick, ..Entity::default() };
        let index = self.entities.insert(entity) as u32;
        let len = self.motions.len().max(index as usize + 1);
        self.trails.make_room(len);
        self.trails.note(index, false);
        self.motions.resize(len, Motion::default());
        self.motions[index as usize] = Motion { pose, true_at_ms: now_ms as u32, news: 0 };
        self.index_of.insert(id, index);
        self.touched.push(index);
        if has_body {
            self.grid.insert(index, ground(pose));
            self.grid.stir(ground(pose));
        }
        index
    }

    pub(crate) fn despawn(&mut self, index: u32) {
        let entity = &mut self.entities[index as usize];
        (entity.gone, entity.seat) = (true, None);
        self.index_of.remove(&entity.id);
        if entity.has_body {
            self.grid.remove(index);
        }
        self.announce(index, Scope::Everyone);
        self.departed.push(index);
    }

    /// Returns whether that changed the pose.
    pub(crate) fn place(
        &mut self,
        index: u32,
        pose: Axes,
        exact: Option<Pose>,
        true_at_ms: u64,
        teleports: bool,
    ) -> bool {
        let (entity, motion) = (&mut self.entities[index as usize], &mut self.motions[index as usize]);
        entity.exact = exact;
        if motion.pose == pose {
            return false;
        }
        if entity.moved_in_tick != self.tick {
            (entity.origin, entity.moved_in_tick) = (Some(ground(motion.pose)), self.tick);
        }
        let ([x, y, z, ..], true_at_ms) = (motion.pose, true_at_ms.max(entity.true_at_ms));
        entity.trail = self.history.record(Fix { at: [x, y, z], time_ms: entity.true_at_ms }, teleports, entity.trail);
        (motion.pose, motion.true_at_ms, entity.true_at_ms) = (pose, true_at_ms as u32, true_at_ms);
        self.trails.note(index, false);
        self.touched.push(index);
        if entity.has_body {
            self.grid.relocate(index, ground(pose));
        }
        if teleports {
            entity.teleported_at = Some(motion.news.wrapping_add(1));
        }
        if teleports || entity.origin.is_none_or(|origin| distance_squared(origin, ground(pose)) > self.margin_squared)
        {
            self.reconsider(index, None);
        }
        true
    }

    pub(crate) fn set_component(&mut self, index: u32, component: Component) {
        let stamp = self.motions[index as usize].news.wrapping_add(1);
        let is_saved = self.keeps(index) && (component.saved || self.is_saved(index, component.value.r#type));
        if let Some(scope) = self.entities[index as usize].components.set(component, stamp) {
            self.unsaved.extend(is_saved.then_some(index));
            self.announce(index, scope);
        }
    }

    pub(crate) fn remove_component(&mut self, index: u32, kind: u32) -> bool {
        let stamp = self.motions[index as usize].news.wrapping_add(1);
        if self.keeps(index) && self.is_saved(index, kind) {
            self.unsaved.push(index);
        }
        let scope = self.entities[index as usize].components.remove(kind, stamp);
        scope.inspect(|&scope| self.announce(index, scope)).is_some()
    }

    fn keeps(&self, index: u32) -> bool {
        index == NOBODY || self.entity(index).seat.is_some()
    }

    fn is_saved(&self, index: u32, kind: u32) -> bool {
        self.entity(index).components.get(kind).is_some_and(|component| component.saved)
    }

    /// Has it judged in this tick who holds the entity, which has jumped or has a new visibility.
    pub(crate) fn reconsider(&mut self, index: u32, visibility: Option<Visibility>) {
        self.all_stirred |= visibility == Some(Visibility::Everywhere);
        self.grid.stir(ground(self.pose(index)));
        self.announce(index, Scope::Everyone);
    }

    /// Makes those in `scope` look at the entity closely in this tick.
    fn announce(&mut self, index: u32, scope: Scope) {
        let news = &mut self.motions[index as usize].news;
        *news = news.wrapping_add(1);
        if scope == Scope::Everyone && index != NOBODY {
            self.trails.note(index, true);
        }
        self.touched.push(index);
    }

    pub(crate) fn end_tick(&mut self, now_ms: u64) {
        for index in self.departed.drain(..) {
            self.entities.remove(index as usize);
            self.visibilities.forget(index);
        }
        self.grid.settle();
        self.trails.end_tick();
        self.history.end_tick(now_ms);
        self.touched.clear();
        (self.all_stirred, self.tick) = (false, self.tick + 1);
    }
}
