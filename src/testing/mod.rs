//! Tests a game's rules with fake players, on a virtual clock and without sockets or threads.
//!
//! ```
//! use sightgrid::{Server, Vec3, games::arena::{Health, Strike}, testing::Harness};
//!
//! let mut world = Harness::with_config(Server::new(), "[[zone]]\nname = 'field'\nrules = 'arena'")?;
//! let ann = world.join("ann", Vec3::ZERO);
//! let bo = world.join("bo", Vec3::new(0.0, 0.0, 2.0));
//! world.emit(ann, Strike {})?;
//! assert_eq!(world.component::<Health>(ann, world.id(bo)).unwrap().points, 80);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What a player knows comes from decoding the very bytes that a client would get. As in any test, a breach of the
//! protocol, a panic in the rules or a misuse panics.

mod accounts;
mod actions;
mod client;
mod hosted;
mod measuring;
mod observations;
mod replay;
mod rooms;

use std::{
    panic::{self, AssertUnwindSafe},
    time::{Duration, Instant},
};

pub use self::measuring::Traffic;
use self::{client::Client, hosted::Hosted};
pub use crate::replay::{Ending, Replay, ReplayError};
use sightgrid_zone::{Blueprint, Input, Parting, Rejection, Report};

use crate::{
    Config, JobError, Rules, Server, StartError, Zone,
    protocol::{Error, error::Code},
};

/// A fake player. It stays the same through transfers, while its entity's id does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Player(usize);

/// A request that has been sent, from [`Harness::send`].
#[derive(Debug)]
pub struct Pending(Player, u32);

/// Zones with their rules, and the fake players in them.
///
/// Every zone has `free_spawn`, takes anyone whatever its `entry`, and has the same `seed` in every run. A job runs at the end of the tick that starts it,
/// and a save takes one tick.
pub struct Harness {
    templates: Vec<Blueprint>,
    /// Instances that have closed keep their places.
    zones: Vec<Hosted>,
    clients: Vec<Client>,
    now_ms: u64,
    time_in_ticks: Duration,
}

impl Harness {
    /// One zone with these rules and the default settings.
    pub fn new<R: Rules>(rules: impl Fn() -> R + Send + Sync + 'static) -> Self {
        let started = Self::with_config(Server::new().rules("game", rules), "[[zone]]\nname = 'test'\nrules = 'game'");
        started.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The zones of a configuration, with the rules that `server` knows. Their `on_start` has run.
    pub fn with_config(server: Server, toml: &str) -> Result<Self, StartError> {
        let mut templates = server.settings(&Config::parse(toml, "the test's configuration")?)?.zones;
        templates.iter_mut().for_each(|template| template.settings.free_spawn = true);
        let lasting = templates.iter().filter(|template| template.settings.hosting.lasting);
        let zones = lasting.zip(0..).map(|(blueprint, number)| Hosted::new(blueprint, number, 0)).collect();
        let mut harness = Self { templates, zones, clients: Vec::new(), now_ms: 0, time_in_ticks: Duration::ZERO };
        harness.advance(Duration::ZERO);
        Ok(harness)
    }

    /// Lets time pass until every zone has ticked once more.
    pub fn tick(&mut self) {
        let last_due_ms = self.open_zones().map(|zone| self.zones[zone].due_ms()).max().unwrap_or(self.now_ms);
        self.advance(Duration::from_millis(last_due_ms - self.now_ms));
    }

    /// Lets time pass, with every tick that falls in it.
    pub fn advance(&mut self, time: Duration) {
        let end_ms = self.now_ms + time.as_millis() as u64;
        while let Some(next) = self.open_zones().min_by_key(|&zone| self.zones[zone].due_ms())
            && self.zones[next].due_ms() <= end_ms
        {
            self.tick_zone(next);
        }
        self.now_ms = end_ms;
    }

    /// Reaches into the first zone as a hook would, to set a scene or look behind it. Players hear at the next tick.
    pub fn act<R: Rules, T>(&mut self, action: impl FnOnce(&mut R, &mut Zone) -> T) -> T {
        self.act_in(&self.zones[0].id.clone(), action)
    }

    /// As [`act`](Self::act), in the zone with this id.
    pub fn act_in<R: Rules, T>(&mut self, zone: &str, action: impl FnOnce(&mut R, &mut Zone) -> T) -> T {
        let zone = self.find(zone);
        self.zones[zone].meddle(|rules, zone| action(sightgrid_zone::downcast(rules), zone))
    }

    /// As [`act_in`](Self::act_in), without the rules, whose type need not be known.
    pub fn arrange<T>(&mut self, zone: &str, action: impl FnOnce(&mut Zone) -> T) -> T {
        let zone = self.find(zone);
        self.zones[zone].meddle(|_, zone| action(zone))
    }

    /// Whether the zone with this id takes no CPU just now, because it is empty or its rules [`rest`](Zone::rest).
    pub fn is_asleep(&self, zone: &str) -> bool {
        self.zones[self.find(zone)].is_asleep()
    }

    fn find(&self, id: &str) -> usize {
        self.try_find(id).unwrap_or_else(|| panic!("there is no zone {id:?}"))
    }

    fn try_find(&self, id: &str) -> Option<usize> {
        self.open_zones().find(|&zone| self.zones[zone].id == id)
    }

    fn open_zones(&self) -> impl Iterator<Item = usize> {
        (0..self.zones.len()).filter(|&zone| !self.zones[zone].has_closed)
    }

    fn tick_zone(&mut self, index: usize) {
        self.now_ms = self.zones[index].due_ms();
        self.meet_deadlines(index);
        let (zone, start) = (&mut self.zones[index], Instant::now());
        zone.tick();
        self.time_in_ticks += start.elapsed();

        let outbox = zone.engine.outbox();
        self.clients
            .iter_mut()
            .filter(|client| client.zone == Some(index))
            .for_each(|client| client.last_update = None);
        for parcel in outbox.batches[0].parcels() {
            self.clients[parcel.link.index as usize].receive(parcel.link, outbox.batches[0].message(parcel));
        }
        outbox.batches[0].clear();
        outbox.bulletins.clear();
        for job in outbox.jobs.drain(..) {
            let result = panic::catch_unwind(AssertUnwindSafe(|| (job.work)(false))).map_err(|_| JobError::Panicked);
            zone.inputs.push(Input::JobDone(job.id, result));
        }
        for report in std::mem::take(&mut outbox.reports) {
            self.follow(index, report);
        }
    }

    /// Does what the space service and a client would do together.
    fn follow(&mut self, zone: usize, report: Report) {
        match report {
            Report::Post(to, post) => {
                let receivers = self.zones.iter_mut().filter(|zone| to.as_ref().is_none_or(|id| *id == zone.id));
                receivers.for_each(|zone| zone.inputs.push(Input::Post(Box::new(post.clone()))));
            }
            Report::Snapshot(snapshot) => self.save(zone, snapshot),
            Report::Detached(_) | Report::LastEvents(..) => {}
            Report::Booking(booking) => {
                let result = self.book(booking);
                self.zones[zone].inputs.push(Input::Booked(Box::new(result)));
            }
            Report::ReadyToStop => self.zones[zone].is_ready_to_stop = true,
            Report::Closed => {
                self.zones[zone].has_closed = true;
                for client in self.clients.iter_mut().filter(|client| client.zone == Some(zone)) {
                    (client.zone, client.refusal) = (None, Some(Error::new(Code::NotFound, "the room has closed")));
                }
            }
            Report::Held(key, error) => self.clients[key.0 as usize].refusal = Some(error),
            Report::NotAdmitted(key, rejection) => {
                let client = &mut self.clients[key.0 as usize];
                let may_fall_back = client.is_heading_home && matches!(rejection, Rejection::ByZone(_));
                let (Rejection::ByZone(error) | Rejection::OfPlayer(error)) = rejection;
                client.zone = None;
                client.refusal = Some(error);
                client.is_heading_home = false;
                if may_fall_back {
                    self.fall_back(Player(key.0 as usize));
                }
            }
            Report::Departed(key, parting, components) => {
                let client = &mut self.clients[key.0 as usize];
                (client.zone, client.view, client.components) = (None, None, components);
                match parting {
                    Parting::Kicked(reason) => client.kicked_for = Some(reason),
                    Parting::Dismissed(left) => client.left = Some(left),
                    Parting::Transferred(transfer) => {
                        client.itinerary.send(transfer);
                        self.head_home(Player(key.0 as usize));
                    }
                    _ => {}
                }
            }
        }
    }

    /// The player sends a `Join` without a zone, as a client does after a `Transfer`.
    fn head_home(&mut self, player: Player) {
        if self.clients[player.0].link.is_none() {
            return;
        }
        match self.try_find(self.clients[player.0].itinerary.home()).filter(|&zone| self.hold_seat(player, zone)) {
            Some(zone) => {
                self.clients[player.0].is_heading_home = true;
                self.start_join(player, zone, None, None);
            }
            None => self.fall_back(player),
        }
    }

    fn fall_back(&mut self, player: Player) {
        let itinerary = &mut self.clients[player.0].itinerary;
        let Some(zone) = itinerary.fallbacks(&self.zones[0].id).next().map(String::from) else {
            return itinerary.forget_refusals();
        };
        itinerary.fall_back_to(zone);
        self.head_home(player);
    }
}
