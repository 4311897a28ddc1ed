//! What can be sent, or put off, besides a plain row of moves.

use super::{
    Scene,
    draft::{self, Draft},
    holds::Sent,
    rows::{self, RowMaker},
    viewer::{Newcomer, Viewer},
};
use crate::{
    Driver,
    components::{Scope, Unseen},
    world::{NOBODY, World},
};

#[derive(Clone, Copy)]
pub(super) enum Item {
    /// The zone's components.
    Zone,
    /// A held entity's components, with its pose. In slot 0 it is the viewer's own.
    Refresh {
        slot: usize,
        entity: u32,
    },
    Enter(Newcomer),
}

impl Item {
    pub(super) fn entity(self) -> u32 {
        match self {
            Self::Zone => NOBODY,
            Self::Refresh { entity, .. } | Self::Enter(Newcomer { entity, .. }) => entity,
        }
    }

    /// What has changed of the viewer's own entity and of the zone.
    pub(super) fn close_to_home(world: &World, viewer: &mut Viewer, items: &mut Vec<Self>) {
        let (entity, motion) = (viewer.avatar, &world.motions[viewer.avatar as usize]);
        let has_news = motion.news != viewer.own.news && has_news(world, viewer, 0, entity);
        if has_news || (hears_moves(viewer, 0) && motion.pose != viewer.own.pose) {
            items.push(Self::Refresh { slot: 0, entity });
        } else {
            viewer.own.news = motion.news;
        }
        if viewer.zone_news != Some(world.motions[NOBODY as usize].news) {
            items.push(Self::Zone);
        }
    }

    pub(super) fn waited(self, viewer: &Viewer) -> u16 {
        match self {
            Self::Zone | Self::Refresh { slot: 0, .. } => viewer.own.waited,
            Self::Refresh { slot, .. } => viewer.holds.waited(slot),
            Self::Enter(newcomer) => newcomer.waited,
        }
    }

    pub(super) fn put_off(self, world: &World, viewer: &mut Viewer) {
        let waited = self.waited(viewer).saturating_add(1);
        match self {
            Self::Zone | Self::Refresh { slot: 0, .. } => viewer.own.waited = waited,
            Self::Refresh { slot, .. } => viewer.holds.put_off(slot, true, &world.trails),
            Self::Enter(newcomer) => viewer.newcomers.push(Newcomer { waited, ..newcomer }),
        }
    }

    pub(super) fn bytes_at_most(self, world: &World, viewer: &Viewer) -> usize {
        let changes = |entity: u32, reader, seen| {
            let records = world.entity(entity).components.changes(reader, unseen(world, entity, seen));
            draft::component_bytes_at_most(records.map(|record| &record.component.value))
        };
        match self {
            Self::Zone => changes(NOBODY, Scope::Everyone, viewer.zone_news.unwrap_or(0)),
            Self::Refresh { slot, entity } => {
                rows::MAX_LENGTH + changes(entity, reader(slot), sent(world, viewer, slot).news)
            }
            Self::Enter(newcomer) => draft::enter_bytes_at_most(world, newcomer.entity),
        }
    }

    /// Drafts it, and notes that in the viewer. An enter takes the lowest free slot after `last_entered`.
    pub(super) fn send(
        self,
        scene: &Scene<'_>,
        viewer: &mut Viewer,
        maker: &RowMaker,
        draft: &mut Draft,
        last_entered: &mut usize,
    ) {
        let (world, has_body) = (scene.world, viewer.has_body);
        let (components, motion) = (&world.entity(self.entity()).components, &world.motions[self.entity() as usize]);
        let mut send_changes = |slot, reader, seen| {
            for record in components.changes(reader, Unseen { seen, current: motion.news }) {
                // A spectator has no slot, and is sent as the zone's only what cannot be the zone's too.
                match slot {
                    Some(0) if !has_body && record.component.scope != Scope::Owner => {}
                    Some(0) if !has_body => draft.change(None, &record.component.value, record.removed),
                    _ => draft.change(slot, &record.component.value, record.removed),
                }
            }
        };
        match self {
            Self::Zone => {
                match viewer.zone_news.replace(motion.news) {
                    Some(seen) => send_changes(None, Scope::Everyone, seen),
                    None => {
                        let own = world
                            .entity(viewer.avatar)
                            .components
                            .all()
                            .filter(|own| !has_body && own.scope == Scope::Owner);
                        let all = components.shown_to(Scope::Everyone).chain(own.map(|own| &own.value));
                        all.for_each(|value| draft.change(None, value, false));
                    }
                }
                viewer.own.waited = 0;
            }
            Self::Refresh { slot, entity } => {
                let mut sent = sent(world, viewer, slot);
                send_changes(Some(slot), reader(slot), sent.news);
                let snaps = snaps(world, viewer, slot, entity);
                if snaps || (hears_moves(viewer, slot) && sent.pose != motion.pose) {
                    draft.rows.push(maker.row(slot, &sent.pose, motion));
                    draft.snapped.extend(snaps.then_some(slot as u32));
                    sent.pose = motion.pose;
                }
                match slot {
                    0 => viewer.own = Sent { news: motion.news, waited: 0, ..sent },
                    _ => viewer.holds.catch_up([slot], &world.trails, scene.tick),
                }
            }
            Self::Enter(Newcomer { entity, period, .. }) => {
                *last_entered = viewer.holds.add(entity, period, *last_entered + 1, &world.trails, scene.tick);
                draft.enter(world, entity, *last_entered, scene.now_ms);
            }
        }
    }
}

pub(super) fn unseen(world: &World, entity: u32, seen: u32) -> Unseen {
    Unseen { seen, current: world.motions[entity as usize].news }
}

/// Whether the viewer has yet to hear of a teleport, or of a component that it may know.
pub(super) fn has_news(world: &World, viewer: &Viewer, slot: usize, entity: u32) -> bool {
    let mut changes =
        world.entity(entity).components.changes(reader(slot), unseen(world, entity, sent(world, viewer, slot).news));
    changes.next().is_some() || snaps(world, viewer, slot, entity)
}

fn sent(world: &World, viewer: &Viewer, slot: usize) -> Sent {
    if slot == 0 { viewer.own } else { viewer.holds.sent(slot, &world.trails) }
}

fn snaps(world: &World, viewer: &Viewer, slot: usize, entity: u32) -> bool {
    let unseen = unseen(world, entity, sent(world, viewer, slot).news);
    hears_moves(viewer, slot) && world.entity(entity).teleported_at.is_some_and(|stamp| unseen.covers(stamp))
}

fn hears_moves(viewer: &Viewer, slot: usize) -> bool {
    slot != 0 || (viewer.driver == Driver::Server && viewer.has_body)
}

fn reader(slot: usize) -> Scope {
    if slot == 0 { Scope::Owner } else { Scope::Everyone }
}
