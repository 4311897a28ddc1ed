//! Creating, listing and matching.

use sightgrid_support::{Bucket, Rate, clock};
use sightgrid_zone::{PlayerKey, RoomSpec};

use super::Service;
use crate::{
    protocol::{
        CreateRoom, Done, Error, ListRooms, QuickMatch, Reservation, RoomList, error::Code, server_message::Body,
    },
    space::{
        Answer, GameVersion, LobbyRequest,
        lobby::{Holder, Listed, MatchKey, RoomAccess, Ticket, list},
        zones::{TemplateKey, ZoneKey},
    },
};

/// A list costs a look at every room, and can be a thousand times the size of its request.
const REQUESTS_PER_SECOND: f64 = 10.0;
const BURST_SECONDS: f64 = 10.0;

impl Service {
    pub(super) fn serve_lobby(&mut self, key: PlayerKey, request: LobbyRequest) {
        let done = || Body::Done(Done::default());
        if let Err(error) = self.pace(key, &request) {
            return self.tell(key, Answer::Refused(error));
        }
        let outcome = match request {
            LobbyRequest::Create(create) if self.create_elsewhere(key, &create) => return,
            LobbyRequest::Create(create) => self.create_room(key, &create, self.origin_of(key)).map(Body::RoomCreated),
            LobbyRequest::List(filter) => {
                Ok(Body::RoomList(self.list_rooms(&filter, self.roster.players[&key].game_version)))
            }
            LobbyRequest::Match(wish) => self.start_waiting(key, wish).map(|()| done()),
            LobbyRequest::CancelMatch => {
                self.cancel_match(key);
                Ok(done())
            }
        };
        self.tell(key, outcome.map_or_else(Answer::Refused, |body| Answer::Lobby(Box::new(body))));
        self.match_if_waiting(key);
    }

    fn list_rooms(&self, filter: &ListRooms, version: GameVersion) -> RoomList {
        let others = || self.peers.iter().flat_map(|peers| peers.other_nodes());
        let rooms = self.lobby.doors.values().filter_map(Listed::of_door);
        let rooms = rooms.chain(others().flat_map(|shelf| shelf.rooms.values()).filter_map(Listed::of_entry));
        let clients = self.roster.by_link.len() as u32 + others().map(|shelf| shelf.load.clients).sum::<u32>();
        RoomList { clients, ..list(rooms, filter, version, self.limits.unsent_bytes as usize / 4) }
    }

    pub(super) fn cancel_match(&mut self, key: PlayerKey) {
        self.pause_waiting(key);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        player.ticket = None;
        self.lobby.revisit_short_matches();
        if player.reservation.is_some_and(|seat| seat.is_match)
            || player.seat_elsewhere.as_ref().is_some_and(|it| it.is_match)
        {
            self.release(key);
        }
    }

    pub(super) fn pause_waiting(&mut self, key: PlayerKey) {
        if let Some(ticket) = self.roster.players.get(&key).and_then(|player| player.ticket.as_ref()) {
            self.lobby.queues.leave(key, ticket);
        }
    }

    /// The player has a new connection, which may have missed its match.
    pub(super) fn resume_waiting(&mut self, key: PlayerKey) {
        let player = &self.roster.players[&key];
        if let Some(ticket) = &player.ticket {
            self.lobby.queues.enter(key, ticket);
            self.match_if_waiting(key);
        } else if let Some(seat) = player.reservation.filter(|seat| seat.is_match) {
            self.reserve(key, seat.zone, true);
            self.tell(key, Answer::Matched(Box::new(self.describe(seat.zone))));
        } else if let Some(elsewhere) = player.seat_elsewhere.as_ref().filter(|elsewhere| elsewhere.is_match) {
            self.tell(key, Answer::Matched(Box::new(elsewhere.seat.clone())));
        }
    }

    /// The caller must seat someone or set it to close, or it stays for ever.
    pub(super) fn open_room(
        &mut self,
        template: TemplateKey,
        spec: RoomSpec,
        makers: Vec<String>,
        holder: Holder,
    ) -> (ZoneKey, &mut RoomAccess) {
        let (mut info, key) = (spec.info.clone(), spec.key.clone());
        let zone = self.zones.add_instance(template, spec);
        info.id.clone_from(&self.zones.info(zone).id);
        (zone, self.lobby.add(zone, info, key, makers, holder))
    }

    fn pace(&mut self, key: PlayerKey, request: &LobbyRequest) -> Result<(), Error> {
        let (rate, now_ms) = (Rate::new(REQUESTS_PER_SECOND, BURST_SECONDS), self.clock_ms(clock::now()));
        let player = self.roster.players.get_mut(&key).expect("a link leads to a player");
        let is_free = matches!(request, LobbyRequest::CancelMatch) || player.caller.is_some_and(|it| it.is_exempt);
        let allowance = player.lobby_allowance.get_or_insert(Bucket::full(rate, now_ms));
        allowance.fill(rate, now_ms);
        let too_many = || format!("the lobby takes {REQUESTS_PER_SECOND} requests a second: try again in a moment");
        (is_free || allowance.take(1.0)).then_some(()).ok_or_else(|| Error::new(Code::Unavailable, too_many()))
    }

    pub(super) fn create_room(
        &mut self,
        key: PlayerKey,
        request: &CreateRoom,
        origin: Option<String>,
    ) -> Result<Reservation, Error> {
        let template = self.find_room_template(&request.template)?;
        let spec = RoomSpec::asked(self.zones.template(template), request, Some(key))?;
        let holder = Holder::client(origin.clone());
        let makers = self.check_maker(key, origin)?;
        self.make_room(template, &holder)?;
        let (zone, door) = self.open_room(template, spec, makers, holder);
        door.set_password(&request.password);
        self.reserve(key, zone, false);
        Ok(self.describe(zone))
    }

    fn start_waiting(&mut self, key: PlayerKey, QuickMatch { template, map, size }: QuickMatch) -> Result<(), Error> {
        let request = CreateRoom { template, map, size, ..CreateRoom::default() };
        let (template, max_seats) = match self.find_room_template(&request.template) {
            Ok(template) => {
                (self.zones.template(template).info.name.clone(), self.zones.template(template).max_seats())
            }
            Err(error) => {
                let offer =
                    self.peers.as_ref().and_then(|peers| peers.room_template(&request.template)).ok_or(error)?;
                (offer.name().into(), offer.max_seats)
            }
        };
        let size = RoomSpec::check(&request, max_seats)?.size.unwrap_or(max_seats);
        let wish = MatchKey { template, map: request.map, size, game_version: self.roster.players[&key].game_version };
        // A seat in a match that is short of a player takes no new room.
        if let Some(template) = self.zones.find_template(&wish.template)
            && self.short_matches(&wish).is_empty()
        {
            self.check_maker(key, self.origin_of(key))?;
            self.check_room(template, &self.holder_of(key))?;
        }
        self.cancel_match(key);
        let player = self.roster.players.get_mut(&key).expect("a link leads to a player");
        let ticket = player.ticket.insert(Ticket { wish, number: self.lobby.next_number() });
        self.lobby.queues.enter(key, ticket);
        Ok(())
    }

    fn match_if_waiting(&mut self, key: PlayerKey) {
        if let Some(ticket) = self.roster.players[&key].ticket.clone() {
            self.make_matches(&ticket.wish);
        }
    }

    pub(super) fn find_room_template(&self, asked: &str) -> Result<TemplateKey, Error> {
        let name: String = asked.chars().take(80).collect();
        let template = self.zones.find_template(asked).ok_or_else(|| {
            let detail = format!("there is no template {name:?}");
            Error::new(Code::NotFound, if name.is_empty() { "no zone has `rooms = true`".into() } else { detail })
        })?;
        let forbidden = || Error::new(Code::Forbidden, format!("zone {name:?} does not have `rooms = true`"));
        self.zones.template(template).hosting.rooms.then_some(template).ok_or_else(forbidden)
    }

    /// Returns whom a room would count against. An address counts too, or a guest could log in anew for more.
    fn check_maker(&self, key: PlayerKey, origin: Option<String>) -> Result<Vec<String>, Error> {
        let (makers, most) = (self.makers(key, origin), self.room_limits.per_player);
        let limits = [most, most.saturating_add(self.limits.connections_per_address as usize)];
        if makers.iter().zip(limits).any(|(maker, most)| self.lobby.charged_to(maker, key) >= most) {
            let detail = format!("rooms_per_player is {most}: wait until the rooms that were left empty have closed");
            return Err(Error::new(Code::Full, detail));
        }
        Ok(makers)
    }

    pub(super) fn makers(&self, key: PlayerKey, origin: Option<String>) -> Vec<String> {
        [self.roster.players[&key].id.clone()].into_iter().chain(origin).collect()
    }

    /// Unless it is exempt.
    pub(super) fn origin_of(&self, key: PlayerKey) -> Option<String> {
        self.roster.players[&key].caller.filter(|caller| !caller.is_exempt).map(|caller| caller.origin.to_string())
    }

    pub(super) fn holder_of(&self, key: PlayerKey) -> Holder {
        Holder::client(self.origin_of(key))
    }

    pub(super) fn describe(&self, zone: ZoneKey) -> Reservation {
        Reservation { zone: Some(self.zones.info(zone).clone()), room: Some(self.lobby.doors[&zone].listing()) }
    }
}
