//! The real event loops, dispatchers, space and zones, on one thread and a stopped clock, with a few clients.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use sightgrid_net::stepped::{SteppedLoop, socket_pair};
use sightgrid_support::clock::{self, STOPPED_AT};
use socket2::SockRef;

use super::{
    client::{Client, Memory},
    puppet::ORDERED_FAILURES,
};
use crate::{
    config::Settings,
    dispatch::Dispatcher,
    metrics::Metrics,
    protocol::client_message::Body,
    runtime::{
        Unstarted,
        stepped::{SteppedSpace, Thread},
    },
};

pub(super) const PLAYERS: usize = 4;
pub(super) const THREADS: [Thread; 5] = [Thread::Hash, Thread::Clerk, Thread::Space, Thread::Tick, Thread::Store];

/// Until it is dropped, time passes on this thread only when it is told to.
pub(super) struct StoppedClock;

impl StoppedClock {
    pub(super) fn new() -> Self {
        STOPPED_AT.set(Some(Instant::now()));
        Self
    }

    pub(super) fn advance(&self, milliseconds: u64) {
        STOPPED_AT.set(Some(clock::now() + Duration::from_millis(milliseconds)));
    }
}

impl Drop for StoppedClock {
    fn drop(&mut self) {
        STOPPED_AT.set(None);
    }
}

#[derive(Default)]
pub(super) struct Player {
    pub(super) client: Option<Client>,
    pub(super) memory: Memory,
}

pub(super) struct Rig<'a> {
    settings: &'a Settings,
    metrics: Arc<Metrics>,
    pub(super) loops: [SteppedLoop<Dispatcher>; 2],
    pub(super) space: SteppedSpace,
    pub(super) players: [Player; PLAYERS],
    connections: usize,
    pub(super) clock: StoppedClock,
}

impl<'a> Rig<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        let (clock, space, metrics) = (StoppedClock::new(), Unstarted::new(), Arc::new(Metrics::new()));
        ORDERED_FAILURES.set(0);
        let dispatcher = Dispatcher::factory(settings, space.handle.clone(), metrics.clone());
        let loops = [0, 1].map(|lane| SteppedLoop::new(lane, dispatcher(), &settings.limits).unwrap());
        let post =
            loops.iter().map(|it| it.mailbox.clone()).map(|mailbox| Box::new(move |mail| mailbox.send(mail)) as _);
        let space = SteppedSpace::new(space, settings, metrics.clone(), post.collect()).unwrap();
        Self { settings, metrics, loops, space, players: Default::default(), connections: 0, clock }
    }

    /// Connects if the player has no connection. The later players have narrow ones, and an address with limits.
    pub(super) fn connection(&mut self, player: usize) -> (&mut Client, &mut Memory) {
        let (Player { client, memory }, is_narrow) = (&mut self.players[player], player >= PLAYERS / 2);
        client.take_if(|client| client.has_ended);
        let connect = || {
            let ([client, server], lane) = (socket_pair().unwrap(), self.connections % self.loops.len());
            is_narrow.then(|| SockRef::from(&server).set_send_buffer_size(2048).unwrap());
            let peer = SocketAddr::from((if is_narrow { [192, 0, 2, 1] } else { [127, 0, 0, 1] }, 1));
            self.loops[lane].adopt(server, peer, None).unwrap();
            self.connections += 1;
            Client::new(client, is_narrow)
        };
        (client.get_or_insert_with(connect), memory)
    }

    pub(super) fn send(&mut self, player: usize, body: Option<Body>, has_id: bool) {
        let (client, memory) = self.connection(player);
        client.send(memory, body, has_id);
    }

    /// Lets every thread and client take turns until none has anything to do.
    pub(super) fn run(&mut self) {
        let is_done = (0..10_000).any(|_| {
            let mut was_busy = self.loops.iter_mut().fold(false, |was_busy, it| it.step() | was_busy);
            THREADS.into_iter().for_each(|thread| was_busy |= self.space.step(thread));
            for Player { client, memory } in &mut self.players {
                was_busy |= client.as_mut().is_some_and(|client| client.step(memory));
            }
            !was_busy
        });
        assert!(is_done, "the server is busy for ever, though no time passes");
    }

    pub(super) fn wait(&mut self, milliseconds: u64) {
        self.run();
        self.clock.advance(milliseconds);
        self.run();
    }

    /// Each request must get its answer, unless its connection ends.
    pub(super) fn expect_answers(&mut self) {
        self.players.iter_mut().flat_map(|player| &mut player.client).for_each(|client| client.is_stalled = false);
        self.wait(0);
        // Each of the requests that queue behind one another may take a few ticks, or a wait of its own.
        let (mut fewest, mut waits_in_vain) = (usize::MAX, 0);
        while let open @ 1.. = self.clients().map(|client| client.unanswered.len()).sum() {
            waits_in_vain = if open < fewest { 0 } else { waits_in_vain + 1 };
            fewest = open;
            let unanswered = || self.clients().map(|client| &client.unanswered).collect::<Vec<_>>();
            assert!(waits_in_vain < 600, "never answered: {:?}", unanswered());
            self.wait(if waits_in_vain < 4 { 100 } else { 1000 });
            // So that no timeout ends the wait.
            for Player { client, memory } in &mut self.players {
                let waiting = client.as_mut().filter(|_| waits_in_vain % 16 == 15);
                waiting.into_iter().for_each(|client| client.send(memory, Some(Body::Ping(Default::default())), false));
            }
        }
        self.wait(100);
        let ids: Vec<_> = self.clients().flat_map(|client| &client.player_id).collect();
        assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len(), "a player has two connections");
        self.expect_no_failure();
    }

    /// Once every client has gone, and every grace has run out, nothing of them may be left.
    pub(super) fn expect_to_empty(mut self) {
        self.players = Default::default();
        let lasting = self.settings.zones.iter().filter(|zone| zone.settings.hosting.lasting).count();
        let mut left = || {
            self.wait(3_000_000_000);
            let status = self.space.status();
            (status.players, status.zones - lasting, self.metrics.connections.get())
        };
        // Each password guess that a connection has queued waits for a turn of its own, so time has to pass for every step.
        assert!((0..250).any(|_| left() == (0, 0, 0)), "players, instances and connections left: {:?}", left());
        self.expect_no_failure();
    }

    /// A zone catches a panic, which must not hide it.
    fn expect_no_failure(&self) {
        let failures =
            self.settings.zones.iter().map(|zone| self.metrics.zone(&zone.settings.info.name).failures.get());
        assert_eq!(failures.sum::<u64>(), ORDERED_FAILURES.get(), "a zone has panicked");
    }

    fn clients(&self) -> impl Iterator<Item = &Client> {
        self.players.iter().flat_map(|player| &player.client).filter(|client| !client.has_ended)
    }
}
