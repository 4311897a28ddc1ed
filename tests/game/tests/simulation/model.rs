//! What the server should hold.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fmt,
};

use sightgrid::protocol::{Pose, Typed, error::Code};

use crate::{Simulation, link::Link, world::LASTING};

#[derive(Default)]
pub struct Player {
    pub name: String,
    pub has_account: bool,
    pub is_resumable: bool,
    pub may_stall: bool,
    /// Once it has logged in.
    pub id: Option<String>,
    pub session: Option<Session>,
    pub link: Option<Link>,
    /// It has set them itself, so they are saved.
    pub components: Vec<Typed>,
    /// For an account: where it last stood in each lasting zone, and the zone that it is saved in if that is certain.
    pub places: BTreeMap<String, Pose>,
    pub saved_zone: Option<String>,
    pub last_request_id: u32,
}

#[derive(Default)]
pub struct Session {
    pub token: Vec<u8>,
    pub body: Option<Body>,
    /// Where a `Join` without an id leads. None is some lasting zone.
    pub home: Option<String>,
    /// A room's id.
    pub reservation: Option<String>,
    pub wants_match: bool,
    /// The reservation is for a match.
    pub has_matched_seat: bool,
    /// It was kicked between a resume and its `Join`.
    pub is_owed_refusal: bool,
    /// The numbers of the shouts that it has yet to hear.
    pub owed: VecDeque<u64>,
    /// The zone that it last joined, and the last event from there.
    pub heard_zone: String,
    pub last_sequence: u64,
    pub attempts: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub zone: String,
    pub entity: u64,
    pub pose: Pose,
}

#[derive(Default)]
pub struct Room {
    pub size: usize,
    /// Its creator, for as long as that keeps its seat.
    pub founder: Option<usize>,
    /// For a match.
    pub invited: Option<BTreeSet<usize>>,
    pub barred: BTreeSet<usize>,
}

impl Player {
    pub fn new(index: usize) -> Self {
        let (has_account, is_resumable, may_stall) = (index.is_multiple_of(2), index % 5 != 4, index < 2);
        Self { name: format!("player-{index}"), has_account, is_resumable, may_stall, ..Self::default() }
    }

    pub fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("it is online")
    }

    pub fn link(&mut self) -> &mut Link {
        self.link.as_mut().expect("it is connected")
    }

    pub fn body(&self) -> Option<&Body> {
        self.session.as_ref()?.body.as_ref()
    }

    /// Its body, if this connection has joined it.
    pub fn joined_body(&self) -> Option<&Body> {
        self.link.as_ref()?.view.as_ref().and(self.body())
    }

    pub fn is_in(&self, zone_id: &str) -> bool {
        self.body().is_some_and(|body| body.zone == zone_id)
    }

    pub fn has_reserved(&self, zone_id: &str) -> bool {
        self.session.as_ref().is_some_and(|session| session.reservation.as_deref() == Some(zone_id))
    }

    /// Each event must be the next that it is owed.
    pub fn hear_events(&mut self) {
        let (Some(link), Some(session)) = (&mut self.link, &mut self.session) else { return };
        let (zone, heard) = (session.heard_zone.clone(), session.last_sequence);
        let last_events = link.last_events.drain(..).filter(|last| last.zone_id == zone).flat_map(|last| last.events);
        for event in last_events.filter(|event| event.sequence > heard).chain(link.events.drain(..)) {
            let number = u64::from_le_bytes(*event.message.unwrap().payload.first_chunk().unwrap());
            assert_eq!(Some(number), session.owed.pop_front(), "the shout that {} heard next", self.name);
            session.last_sequence = event.sequence;
        }
    }

    pub fn drop_link(&mut self) -> Option<Link> {
        self.hear_events();
        self.link.take().inspect(|link| self.last_request_id = link.last_request_id())
    }

    /// It has been told that it is outside, which must follow all the events that were due.
    pub fn check_last_events(&mut self) {
        self.hear_events();
        let owed = std::mem::take(&mut self.session().owed);
        assert!(owed.is_empty(), "{} left without the shouts {owed:?}", self.name);
    }

    /// Its entity leaves its zone.
    pub fn depart(&mut self, saw_it: bool, home: Option<&str>) {
        saw_it.then(|| self.check_last_events());
        let session = self.session.as_mut().expect("it is online");
        let Some(Body { zone, pose, .. }) = session.body.take() else { return };
        let is_lasting = LASTING.contains(&&*zone);
        session.home = home.map(Into::into).or(is_lasting.then(|| zone.clone()));
        self.saved_zone.clone_from(&session.home);
        if is_lasting {
            self.places.insert(zone, pose);
        }
    }
}

impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.has_account { "account" } else { "guest" };
        let Some(session) = &self.session else { return write!(f, "{} ({kind}, offline)", self.name) };
        let link = self.link.as_ref().map_or("away", |link| if link.view.is_some() { "joined" } else { "connected" });
        let zone = self.body().map(|body| &body.zone);
        write!(f, "{} ({kind}, {link}, in {zone:?}, with a seat in {:?})", self.name, session.reservation)
    }
}

impl Simulation {
    pub fn seated_in(&self, room_id: &str) -> impl Iterator<Item = &Player> {
        self.players.iter().filter(move |player| player.is_in(room_id) || player.has_reserved(room_id))
    }

    /// Why the zone would refuse the player.
    pub fn door(&self, who: usize, zone_id: &str) -> Option<Code> {
        match self.rooms.get(zone_id) {
            None if LASTING.contains(&zone_id) => None,
            None => Some(Code::NotFound),
            Some(_) if self.players[who].has_reserved(zone_id) => None,
            Some(room) if room.barred.contains(&who) => Some(Code::Forbidden),
            Some(room) if room.invited.as_ref().is_some_and(|invited| !invited.contains(&who)) => Some(Code::Forbidden),
            Some(room) => (self.seated_in(zone_id).count() >= room.size).then_some(Code::Full),
        }
    }

    pub fn end_session(&mut self, who: usize) {
        let player = &mut self.players[who];
        let zone = player.body().map(|body| body.zone.clone());
        player.depart(false, zone.as_deref());
        player.drop_link();
        player.session = None;
        if !player.has_account {
            (player.components, player.id, player.saved_zone) = (Vec::new(), None, None);
            player.places.clear();
            self.rooms.values_mut().flat_map(|room| &mut room.invited).for_each(|invited| _ = invited.remove(&who));
        }
    }
}
