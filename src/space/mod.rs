//! Who is online, which zones exist and who is in which, and the threads that tick the zones.
//!
//! One thread owns the first three. Only logins, joins, leaves and the lobby visit it; moves go straight to a [`ZonePort`].

mod console;
mod host;
mod identity;
mod itinerary;
mod jobs;
mod lobby;
mod messages;
mod meter;
mod port;
mod roster;
mod saved;
mod scheduler;
mod service;
#[cfg(all(unix, any(test, fuzzing)))]
pub(crate) mod stepped;
mod strain;
mod tokens;
mod zones;

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender};

use self::{
    console::AdminRequest,
    identity::{Authenticator, Finding},
    scheduler::Scheduler,
    service::{Peers, Service},
    zones::{Run, Zones},
};
pub(crate) use self::{
    console::{Console, LinkReport, NodeReport, Status},
    identity::{Credential, Jwt, Policy, password},
    itinerary::Itinerary,
    lobby::{GameVersion, LobbyRequest, RoomLimits},
    messages::{Answer, Mail, Post, Request, Urgency},
    meter::Reading,
    port::{Probe, ZonePort},
    zones::MAX_ROOMS,
};
use sightgrid_cluster as cluster;
use sightgrid_cluster::Cluster;
use sightgrid_net::Limits;
use sightgrid_store::{Notice, Records, Store, StoreError};
use sightgrid_support::{LinkId, threads};
use sightgrid_zone::{Blueprint, Bulletin, Report};

use crate::{metrics::Metrics, replay::Archive};

/// How long a store that is failing gets to recover, when the server is told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(25);

/// How long a node that is told to stop may take to move its zones and players to the others.
const HAND_OVER_TIMEOUT: Duration = Duration::from_secs(15);

/// With so many events waiting, news from other nodes waits in Redis, and zones' posts are dropped.
const MAX_EVENTS_WAITING: usize = 65_536;

pub(crate) struct Options {
    pub(crate) zones: Vec<Blueprint>,
    pub(crate) accounts: Policy,
    pub(crate) limits: Limits,
    pub(crate) room_limits: RoomLimits,
    pub(crate) resume_grace: Duration,
    pub(crate) stuck_timeout: Duration,
    pub(crate) metrics: Arc<Metrics>,
    /// Present if any zone is recorded.
    pub(crate) archive: Option<Archive>,
    pub(crate) cluster: Option<Cluster>,
}

/// Where every zone sends what it has to say.
struct Surroundings {
    post: Post,
    desk: SpaceHandle,
    archive: Option<Archive>,
}

enum Event {
    AdminRequest(AdminRequest),
    Request(LinkId, Request),
    Login(LinkId, Box<Finding>),
    Zone(Run, News),
    Store(Notice),
    Cluster(cluster::Notice),
    /// For a connection on another node.
    Relay(LinkId, Answer),
    Stop,
}

enum News {
    Bulletin(Bulletin),
    Report(Report),
    Failed { is_stuck: bool },
}

/// Where requests for the space go.
#[derive(Clone)]
pub(crate) struct SpaceHandle(Sender<Event>);

impl SpaceHandle {
    pub(crate) fn ask(&self, link: LinkId, request: Request) {
        self.tell(Event::Request(link, request));
    }

    /// It blocks while the space is far behind.
    pub(crate) fn tell_of_cluster(&self, notice: cluster::Notice) {
        let deadline = Instant::now() + Duration::from_secs(1);
        while matches!(notice, cluster::Notice::NodeMessage(_)) && self.is_far_behind() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        self.tell(Event::Cluster(notice));
    }

    fn is_far_behind(&self) -> bool {
        self.0.len() > MAX_EVENTS_WAITING
    }

    /// Once the space has stopped there is nobody left to care.
    fn tell(&self, event: Event) {
        let _ = self.0.send(event);
    }
}

/// A space that can be asked but does not answer yet, because the event loops need its desk and it needs their post.
pub(crate) struct Unstarted {
    pub(crate) desk: SpaceHandle,
    events: Receiver<Event>,
}

impl Unstarted {
    pub(crate) fn new() -> Self {
        let (sender, events) = crossbeam_channel::unbounded();
        Self { desk: SpaceHandle(sender), events }
    }

    pub(crate) fn start(self, options: Options, records: Records, post: Post) -> io::Result<Space> {
        let (desk, events) = (self.desk, self.events);
        let reporter = desk.clone();
        let store = Store::start(records, move |notice| reporter.tell(Event::Store(notice)))?;
        let authenticator = Authenticator::start(options.accounts, store.clone(), desk.clone())?;
        // With two at least, one zone's slow tick leaves a thread for the others.
        let scheduler = Scheduler::start(threads::cores().max(2), options.stuck_timeout, desk.clone())?;
        let around = Arc::new(Surroundings { post: post.clone(), desk: desk.clone(), archive: options.archive });
        let (mut zones, cluster) = (Zones::new(options.zones, scheduler, around, &options.metrics), options.cluster);
        if cluster.is_none() {
            zones.open_all();
        }
        let console = Console { desk: desk.clone(), store: store.clone(), post: post.clone() };
        let limits = (options.resume_grace, options.limits, options.room_limits);
        let (is_node, peers) = (cluster.is_some(), cluster.map(|cluster| Peers::new(cluster, desk)));
        let service = Service::new(zones, post, authenticator, store, limits, peers);
        Ok(Space { console, is_node, thread: threads::spawn_vital("space".into(), move || service.run(&events))? })
    }
}

/// Gives each zone the components that it saved.
pub(crate) fn restore(zones: &mut [Blueprint], records: &mut Records) -> Result<(), StoreError> {
    zones.iter_mut().filter(|zone| zone.settings.hosting.lasting).try_for_each(|zone| {
        records.zone(&zone.settings.info.id).map(|state| zone.saved = saved::unpack(state.components))
    })
}

pub(crate) struct Space {
    pub(crate) console: Console,
    is_node: bool,
    thread: JoinHandle<()>,
}

impl Space {
    /// In a cluster, moves all that can be moved to the other nodes.
    pub(crate) fn hand_over(&self) {
        if self.is_node {
            let (done, is_done) = crossbeam_channel::bounded(1);
            self.console.desk.tell(Event::AdminRequest(AdminRequest::HandOver(done)));
            if is_done.recv_timeout(HAND_OVER_TIMEOUT).is_err() {
                log::warn!("not everything was moved to other nodes in {HAND_OVER_TIMEOUT:?}");
            }
        }
    }

    /// Gets a message if the store is no longer this server's.
    pub(crate) fn store_lost(&self) -> Receiver<()> {
        self.console.store.lost()
    }

    /// Succeeds only once every zone's last snapshot is on disk.
    pub(crate) fn stop(self) -> Result<(), StoreError> {
        self.console.desk.tell(Event::Stop);
        self.thread.join().expect("a vital thread ends the process rather than unwind");
        self.console.store.close(STOP_TIMEOUT)
    }
}
