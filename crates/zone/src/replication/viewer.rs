//! What one viewer was last sent.

use sightgrid_support::{Bucket, LinkId, Rate};

use super::{
    holds::{Holds, Sent},
    view_cap::Rank,
};
use crate::{
    Attachment, Driver, EntityId, Settings,
    events::Backlog,
    geometry::{Axes, Ground},
    grid::Grid,
    world::{NOBODY, World},
};

/// The bandwidth cap allows bursts this long, or of one tick if that is longer.
const BURST_SECONDS: f64 = 0.25;

/// An entity in sight whose enter has yet to be sent.
#[derive(Clone, Copy)]
pub(super) struct Newcomer {
    pub(super) entity: u32,
    pub(super) waited: u16,
    pub(super) period: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Gaze {
    Own,
    Follows(EntityId),
    From(Ground),
}

pub(crate) struct Viewer {
    pub(crate) link: Option<LinkId>,
    /// The client is not keeping up, so nothing that can wait is sent.
    pub(crate) congested: bool,
    /// Its event loop was not keeping up in the last tick, with the same effect.
    pub(super) lane_was_behind: bool,
    pub(crate) avatar: u32,
    pub(crate) has_body: bool,
    pub(crate) driver: Driver,
    pub(crate) gaze: Gaze,
    pub(crate) radius: u32,
    /// Where it saw from in the last tick.
    pub(super) eye_was: Ground,
    pub(super) must_look: bool,
    pub(super) holds: Holds,
    /// Its own entity. `waited` counts for the zone's components too.
    pub(super) own: Sent,
    pub(super) newcomers: Vec<Newcomer>,
    /// The rank from which `max_in_view` shut entities out, when its sight was last judged.
    pub(super) first_out: Option<Rank>,
    /// The zone's `news` as last sent; none before the first update.
    pub(super) zone_news: Option<u32>,
    /// Entities whose changes a reply of this tick depends on, so they cannot be put off.
    pub(super) owed: Vec<u32>,
    /// Events up to this one came before the join.
    pub(super) joined_after: u64,
    pub(crate) backlog: Option<Box<Backlog>>,
    pub(super) replay_after: Option<u64>,
    cap: Option<(Rate, Bucket)>,
}

impl Viewer {
    pub(crate) fn new(avatar: u32, has_body: bool, joined_after: u64, settings: &Settings, now_ms: u64) -> Self {
        let rate = Rate::new(settings.bandwidth.into(), BURST_SECONDS.max(1.0 / f64::from(settings.info.tick_rate)));
        Self {
            link: None,
            congested: false,
            lane_was_behind: false,
            avatar,
            has_body,
            driver: Driver::Client,
            gaze: Gaze::Own,
            radius: settings.info.view_radius,
            eye_was: [0; 2],
            must_look: true,
            holds: Holds::new(),
            own: Sent::default(),
            newcomers: Vec::new(),
            first_out: None,
            zone_news: None,
            owed: Vec::new(),
            joined_after,
            backlog: None,
            replay_after: None,
            cap: (settings.bandwidth > 0).then(|| (rate, Bucket::full(rate, now_ms))),
        }
    }

    /// Starts the view afresh, as `Joined` does. Returns whether events that the client has missed are lost.
    pub(crate) fn attach(&mut self, attachment: &Attachment, world: &World, settings: &Settings) -> bool {
        let own = &world.motions[self.avatar as usize];
        (self.holds, self.own) = (Holds::new(), Sent { pose: own.pose, news: own.news, waited: 0 });
        (self.link, self.congested, self.must_look, self.zone_news) = (Some(attachment.link), false, true, None);
        self.replay_after = self.backlog.is_some().then_some(attachment.after_sequence);
        if attachment.resumable {
            self.backlog.get_or_insert_with(|| Box::new(Backlog::new(settings.limits.kept_event_bytes())));
        }
        self.backlog.as_ref().is_some_and(|backlog| backlog.has_lost_any_after(attachment.after_sequence))
    }

    /// One that may come back goes on seeing, to gather the events that it will ask for.
    pub(crate) fn detach(&mut self, may_come_back: bool) {
        (self.link, self.congested, self.replay_after) = (None, false, None);
        self.backlog.take_if(|_| !may_come_back);
        if self.backlog.is_none() {
            self.holds = Holds::new();
        }
    }

    pub(crate) fn holds(&self, entity: u32) -> bool {
        self.holds.slots.iter().any(|hold| hold.entity == entity)
    }

    pub(crate) fn held(&self) -> impl Iterator<Item = u32> {
        self.holds.slots.iter().map(|hold| hold.entity).filter(|&entity| entity != NOBODY)
    }

    /// In sight, but not sent yet.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = u32> {
        self.newcomers.iter().map(|newcomer| newcomer.entity)
    }

    pub(crate) fn neighbourhood(&self, grid: &Grid) -> u64 {
        grid.rank(self.eye_was)
    }

    /// Reads a little of each cache line that serving it will need, so that many viewers' misses overlap.
    pub(crate) fn fetch_ahead(&self) {
        let held = self.holds.slots.iter().step_by(8).take(16).fold(0, |all, hold| all ^ hold.entity);
        std::hint::black_box((held, self.link, self.avatar, self.owed.len(), self.newcomers.len(), self.zone_news));
    }

    /// The `news` of its own entity, as last sent.
    pub(crate) fn own_news(&self) -> u32 {
        self.own.news
    }

    /// The client has been told its own pose outright.
    pub(crate) fn rebase(&mut self, pose: Axes) {
        self.own.pose = pose;
    }

    pub(crate) fn look_again(&mut self) {
        self.must_look = true;
    }

    pub(crate) fn set_radius(&mut self, radius: u32) {
        self.must_look |= std::mem::replace(&mut self.radius, radius) != radius;
    }

    pub(crate) fn owe(&mut self, entities: &[u32]) {
        self.owed.extend(entities);
        self.owed.sort_unstable();
        self.owed.dedup();
        self.must_look |= !entities.is_empty();
    }

    pub(super) fn is_owed(&self, entity: u32) -> bool {
        !self.owed.is_empty() && self.owed.binary_search(&entity).is_ok()
    }

    /// The bytes that the cap allows now, and whether waiting would bring no more.
    pub(super) fn allowance(&mut self, now_ms: u64) -> (usize, bool) {
        let Some((rate, bucket)) = &mut self.cap else { return (usize::MAX, true) };
        let level = bucket.fill(*rate, now_ms);
        (level as usize, level >= rate.burst())
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        if let Some((_, bucket)) = &mut self.cap {
            bucket.charge(bytes as f64);
        }
    }
}
