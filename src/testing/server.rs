//! The real space and zones, with a store in memory and a virtual clock.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use sightgrid_space::{Effect, Event, Now, Options, Query, Space, ZoneEvent, ZoneKey, saved};
use sightgrid_store::{
    Account, Notice,
    saved::{SavedPlayer, SavedZone},
};
use sightgrid_zone::{PlayerKey, Report};

use super::{client::Client, hosted::HostedZones};

/// An interrupted player stays until the test says otherwise.
const RESUME_GRACE: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(super) struct TestServer {
    pub(super) zones: HostedZones,
    /// A client's position here is the index of its links.
    pub(super) clients: Vec<Client>,
    pub(super) now_ms: u64,
    options: Options,
    space: Space,
    events: VecDeque<Event>,
    started: Instant,
    client_of: HashMap<PlayerKey, usize>,
    saves: u64,
    saved_players: BTreeMap<String, SavedPlayer>,
    saved_zones: BTreeMap<String, SavedZone>,
}

impl TestServer {
    pub(super) fn new(mut options: Options) -> Self {
        for zone in &mut options.zones {
            zone.settings.free_spawn = true;
        }
        let options = Options {
            resume_grace: RESUME_GRACE,
            checks_entry: false,
            unheld_session_lifetime: None,
            seed: [0; 32],
            ..options
        };
        let started = Instant::now();
        let mut server = Self {
            zones: HostedZones::default(),
            clients: Vec::new(),
            now_ms: 0,
            space: Space::new(Now { instant: started, unix: Duration::ZERO }, options.clone()),
            options,
            events: VecDeque::new(),
            started,
            client_of: HashMap::new(),
            saves: 0,
            saved_players: BTreeMap::new(),
            saved_zones: BTreeMap::new(),
        };
        server.handle(Event::Timer);
        server
    }

    /// Keeps only what has been saved.
    pub(super) fn restart(&mut self) {
        let mut options = self.options.clone();
        for zone in &mut options.zones {
            let state = self.saved_zones.get(&zone.settings.info.id).cloned().unwrap_or_default();
            zone.saved = saved::unpack(state.components);
        }
        self.space = Space::new(self.now(), options);
        self.zones.all.clear();
        self.client_of.clear();
        self.saves = 0;
        self.clients.iter_mut().for_each(Client::forget_server);
        self.handle(Event::Timer);
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.space.has_stopped()
    }

    /// Gives the space this event, and every other that follows from it without a tick.
    pub(super) fn handle(&mut self, event: Event) {
        self.events.push_back(event);
        while let Some(event) = self.events.pop_front() {
            self.space.handle(self.now(), event);
            while let Some(effect) = self.space.poll_effect() {
                let answer = self.carry_out(effect);
                self.events.extend(answer);
            }
        }
    }

    pub(super) fn advance_to(&mut self, end_ms: u64) {
        while let Some((due_ms, zone)) = self.zones.schedule().min()
            && due_ms <= end_ms
        {
            self.now_ms = due_ms;
            self.handle(Event::Timer);
            self.tick(zone);
        }
        self.now_ms = end_ms;
    }

    fn now(&self) -> Now {
        let elapsed = Duration::from_millis(self.now_ms);
        Now { instant: self.started + elapsed, unix: elapsed }
    }

    fn tick(&mut self, zone: ZoneKey) {
        for client in self.clients.iter_mut().filter(|client| client.zone == Some(zone)) {
            client.last_update = None;
        }
        let events = self.zones.tick(zone, |link, bytes| {
            self.clients[link.index as usize].hear_zone(zone, link, bytes);
        });
        for event in events {
            // A test can see that a player has gone even if that has no connection to hear of it.
            if let Event::Zone(_, ZoneEvent::Report(Report::Departed(key, exit_reason, _))) = &event {
                self.clients[self.client_of[key]].note_departure(exit_reason);
            }
            self.handle(event);
        }
    }

    /// Returns the event that answers the effect, if any does.
    fn carry_out(&mut self, effect: Effect) -> Option<Event> {
        match effect {
            Effect::Answer(link, answer) => {
                let client = &mut self.clients[link.index as usize];
                let request = client.hear_space(link, answer);
                self.client_of.extend(client.key.map(|key| (key, link.index as usize)));
                request.map(|request| Event::Request(link, request))
            }
            Effect::Zone(zone, command) => {
                self.zones.obey(self.now_ms, zone, command);
                None
            }
            Effect::Query(connection, Query::Load(id)) => {
                let name = self.clients[connection.link.index as usize].name.clone();
                let state = self.saved_players.get(&id).cloned().unwrap_or_default();
                let account = Account { id: id.clone(), name, state, ..Account::default() };
                Some(Event::Loaded(id, Box::new(Ok(account))))
            }
            Effect::Save(changes) => {
                self.saved_players.extend(changes.players.into_iter().map(|(id, (_, state))| (id, state)));
                self.saved_zones.extend(changes.zones);
                self.saves += 1;
                Some(Event::Store(Notice::Saved(self.saves)))
            }
            Effect::WatchEvictions(_) => None,
            _ => unreachable!("fake players are trusted, and there is no cluster"),
        }
    }
}
