//! Creating, listing and matching.

use std::time::Instant;

use super::Service;
use crate::{
    protocol::{CreateRoom, Done, Error, QuickMatch, Reservation, RoomList, error::Code, server_message::Body},
    space::{
        Answer, LobbyRequest,
        lobby::{Door, Names, Wish},
        zones::{TemplateKey, ZoneKey},
    },
    support::{Bucket, Rate},
    zone::{Charter, PlayerKey},
};

/// A list costs a look at every room, and can be a thousand times the size of its request.
const REQUESTS_PER_SECOND: f64 = 10.0;
const BURST_SECONDS: f64 = 10.0;

impl Service {
    pub(super) fn serve_lobby(&mut self, key: PlayerKey, request: LobbyRequest) {
        let done = || Body::Done(Done::default());
        let outcome = self.pace(key, &request).and_then(|()| match request {
            LobbyRequest::Create(create) => self.create_room(key, &create).map(Body::RoomCreated),
            LobbyRequest::List(filter) => {
                let (version, most_bytes) = (self.roster.players[&key].game_version, self.limits.unsent_bytes / 4);
                let list = self.lobby.list(&filter, version, most_bytes as usize);
                Ok(Body::RoomList(RoomList { clients: self.roster.by_link.len() as u32, ..list }))
            }
            LobbyRequest::Match(wish) => self.start_waiting(key, wish).map(|()| done()),
            LobbyRequest::CancelMatch => {
                self.cancel_match(key);
                Ok(done())
            }
        });
        self.tell(key, outcome.map_or_else(Answer::Refused, |body| Answer::Lobby(Box::new(body))));
        self.match_if_waiting(key);
    }

    pub(super) fn cancel_match(&mut self, key: PlayerKey) {
        self.pause_waiting(key);
        let Some(player) = self.roster.players.get_mut(&key) else { return };
        player.ticket = None;
        if player.reservation.is_some_and(|seat| seat.is_match) {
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
        }
    }

    /// Makes all the matches that there are players and rooms for.
    pub(super) fn make_matches(&mut self, wish: &Wish) {
        while let Some(players) = self.lobby.queues.next_match(wish).filter(|_| self.check_room(wish.template).is_ok())
        {
            let mut charter = Charter::plain(self.zones.template(wish.template));
            (charter.info.map, charter.info.size) = (wish.map.clone(), wish.size);
            let (zone, door) = self.open_room(wish.template, charter, players.last().copied());
            door.invited = Some(Names::default());
            for &key in &players {
                self.cancel_match(key);
                self.reserve(key, zone, true);
            }
            players.into_iter().for_each(|key| self.tell(key, Answer::Matched(Box::new(self.describe(zone)))));
        }
    }

    /// The caller must seat someone or set it to close, or it stays for ever.
    pub(super) fn open_room(
        &mut self,
        template: TemplateKey,
        charter: Charter,
        maker: Option<PlayerKey>,
    ) -> (ZoneKey, &mut Door) {
        let (mut info, key) = (charter.info.clone(), charter.key.clone());
        let zone = self.zones.add_instance(template, charter);
        info.id.clone_from(&self.zones.info(zone).id);
        let makers = maker.map(|maker| self.makers(maker)).unwrap_or_default();
        (zone, self.lobby.add(zone, info, key, makers.into_iter().map(|(maker, _)| maker).collect()))
    }

    pub(super) fn check_room(&self, template: TemplateKey) -> Result<(), Error> {
        let (name, most) = (&self.zones.template(template).info.name, self.room_limits.in_all);
        match () {
            () if self.zones.keeps_hanging(template) => {
                Err(Error::new(Code::Unavailable, format!("zone {name:?} is closed: its rules keep hanging")))
            }
            () if self.zones.instances() >= most => {
                Err(Error::new(Code::Full, format!("the server has {most} rooms, which is its limit `rooms`")))
            }
            () => Ok(()),
        }
    }

    fn pace(&mut self, key: PlayerKey, request: &LobbyRequest) -> Result<(), Error> {
        let (rate, now_ms) = (Rate::new(REQUESTS_PER_SECOND, BURST_SECONDS), self.clock_ms(Instant::now()));
        let player = self.roster.players.get_mut(&key).expect("a link leads to a player");
        let is_free = matches!(request, LobbyRequest::CancelMatch) || player.caller.is_some_and(|it| it.is_exempt);
        let allowance = player.lobby_allowance.get_or_insert(Bucket::full(rate, now_ms));
        allowance.fill(rate, now_ms);
        let too_many = || format!("the lobby takes {REQUESTS_PER_SECOND} requests a second: try again in a moment");
        (is_free || allowance.take(1.0)).then_some(()).ok_or_else(|| Error::new(Code::Unavailable, too_many()))
    }

    fn create_room(&mut self, key: PlayerKey, request: &CreateRoom) -> Result<Reservation, Error> {
        let (template, charter) = self.check_request(key, request)?;
        let (zone, door) = self.open_room(template, charter, Some(key));
        door.set_password(&request.password);
        self.reserve(key, zone, false);
        Ok(self.describe(zone))
    }

    fn start_waiting(&mut self, key: PlayerKey, QuickMatch { template, map, size }: QuickMatch) -> Result<(), Error> {
        let request = CreateRoom { template, map, size, ..CreateRoom::default() };
        let (template, Charter { info, .. }) = self.check_request(key, &request)?;
        self.cancel_match(key);
        let player = self.roster.players.get_mut(&key).expect("a link leads to a player");
        let wish = Wish { template, map: info.map, size: info.size, game_version: player.game_version };
        let ticket = player.ticket.insert(self.lobby.queues.ticket(wish));
        self.lobby.queues.enter(key, ticket);
        Ok(())
    }

    fn match_if_waiting(&mut self, key: PlayerKey) {
        if let Some(ticket) = self.roster.players[&key].ticket.clone() {
            self.make_matches(&ticket.wish);
        }
    }

    fn check_request(&self, key: PlayerKey, request: &CreateRoom) -> Result<(TemplateKey, Charter), Error> {
        let name: String = request.template.chars().take(80).collect();
        let template = self.zones.find_template(&request.template).ok_or_else(|| {
            let detail = format!("there is no template {name:?}");
            Error::new(Code::NotFound, if name.is_empty() { "no zone has `rooms = true`".into() } else { detail })
        })?;
        let settings = self.zones.template(template);
        if !settings.hosting.rooms {
            return Err(Error::new(Code::Forbidden, format!("zone {name:?} does not have `rooms = true`")));
        }
        let charter = Charter::asked(settings, request, Some(key))?;
        self.check_room(template)?;
        if self.makers(key).iter().any(|(maker, most)| self.lobby.charged_to(maker, key) >= *most) {
            let most = self.room_limits.per_player;
            let detail = format!("rooms_per_player is {most}: wait until the rooms that were left empty have closed");
            return Err(Error::new(Code::Full, detail));
        }
        Ok((template, charter))
    }

    /// Whom a room counts against, each with its limit. An address counts too, or a guest could log in anew for more.
    fn makers(&self, key: PlayerKey) -> Vec<(String, usize)> {
        let (player, most) = (&self.roster.players[&key], self.room_limits.per_player);
        let address = player.caller.filter(|caller| !caller.is_exempt).map(|caller| caller.origin.to_string());
        let for_address = most.saturating_add(self.limits.connections_per_address as usize);
        [(player.id.clone(), most)].into_iter().chain(address.map(|address| (address, for_address))).collect()
    }

    fn describe(&self, zone: ZoneKey) -> Reservation {
        Reservation { zone: Some(self.zones.info(zone).clone()), room: Some(self.lobby.doors[&zone].listing()) }
    }
}
