use sightgrid_zone::{Action, Atlas, Blueprint, Booking, Input, PlayerKey, RoomAction, RoomSpec};

use super::{Harness, Hosted, Player};
use crate::{
    ZoneError,
    protocol::{CreateRoom, EditRoom, Error, KickMember, Left, Room, error::Code},
};

/// # Rooms
///
/// Seats, reservations and lingering are as on a server. Passwords and the limits on rooms are not checked,
/// and a member that was kicked can join again.
impl Harness {
    /// A new player creates a room and joins it, as its owner.
    pub fn create_room(&mut self, name: &str, request: CreateRoom) -> Result<Player, Error> {
        let (template, player) = (self.template(&request.template).clone(), self.add_client(name));
        let spec = RoomSpec::asked(&template.settings, &request, Some(player.key()))?;
        let zone = self.add_instance(&template, spec);
        self.reserve(player, zone);
        self.start_join(player, zone, None, None);
        self.await_refusal(player, None).map(|()| player)
    }

    /// New players are matched into a room with a seat for each, and join it in order. Panics if one is refused.
    pub fn match_players<const N: usize>(&mut self, template: &str, names: [&str; N]) -> [Player; N] {
        let (template, players) = (self.template(template).clone(), names.map(|name| self.add_client(name)));
        let request = CreateRoom { size: N as u32, hidden: true, ..CreateRoom::default() };
        let spec = RoomSpec::asked(&template.settings, &request, None).unwrap_or_else(|error| panic!("{error}"));
        let zone = self.add_instance(&template, spec);
        self.zones[zone].invited = Some(Vec::new());
        players.iter().for_each(|&player| self.reserve(player, zone));
        for (player, name) in players.into_iter().zip(names) {
            self.start_join(player, zone, None, None);
            self.await_refusal(player, None).unwrap_or_else(|error| panic!("{name} could not join: {error}"));
        }
        players
    }

    /// Sets the player's ready flag.
    pub fn set_ready(&mut self, player: Player, ready: bool) -> Result<(), Error> {
        self.ask_room(player, RoomAction::SetReady(ready))
    }

    /// The player asks to start play.
    pub fn start_play(&mut self, player: Player) -> Result<(), Error> {
        self.ask_room(player, RoomAction::StartPlay)
    }

    /// The player asks to finish play.
    pub fn finish_play(&mut self, player: Player) -> Result<(), Error> {
        self.ask_room(player, RoomAction::FinishPlay)
    }

    /// The player asks to edit its room.
    pub fn edit_room(&mut self, player: Player, edit: EditRoom) -> Result<(), Error> {
        self.ask_room(player, RoomAction::Edit(edit))
    }

    /// The player asks to kick another from their room.
    pub fn kick_member(&mut self, player: Player, member: Player, reason: &str) -> Result<(), Error> {
        let number = self.room(member).own_number;
        self.ask_room(player, RoomAction::Kick(KickMember { number, reason: reason.into() }))
    }

    /// The player's room as it was last told of it. Panics if it is in none.
    pub fn room(&self, player: Player) -> &Room {
        self.view(player).room().unwrap_or_else(|| panic!("{} is in no room", self.clients[player.0].name))
    }

    /// Why the player was sent out of the zone that it last joined, if it was.
    pub fn left(&self, player: Player) -> Option<&Left> {
        self.clients[player.0].left.as_ref()
    }

    /// Whether a zone has this id: `false` once an instance has closed.
    pub fn has_zone(&self, id: &str) -> bool {
        self.try_find(id).is_some()
    }

    pub(super) fn book(&mut self, Booking { template, key, players }: Booking) -> Result<String, ZoneError> {
        let (template, key) = (self.template(&template).clone(), Some(key));
        let is_it = |zone: &Hosted| {
            let is_keyed = zone.instance.as_ref().is_some_and(|(_, known)| *known == key);
            is_keyed && !zone.has_closed && zone.engine.info().name == template.settings.info.name
        };
        let existing = self.zones.iter().position(is_it);
        let mut seated = existing.map(|zone| self.seated_in(zone)).unwrap_or_default();
        seated.retain(|player| !players.contains(&player.key()));
        if seated.len() + players.len() > template.settings.max_seats() as usize {
            return Err(ZoneError::Full);
        }
        let zone = existing
            .unwrap_or_else(|| self.add_instance(&template, RoomSpec { key, ..RoomSpec::plain(&template.settings) }));
        self.zones[zone].invited.get_or_insert_default();
        players.into_iter().for_each(|key| self.reserve(Player(key.0 as usize), zone));
        Ok(self.zones[zone].id.clone())
    }

    /// Reserves a seat, if the zone is an instance and has one.
    pub(super) fn hold_seat(&mut self, player: Player, zone: usize) -> bool {
        let (Some((size, _)), seated) = (&self.zones[zone].instance, self.seated_in(zone)) else { return true };
        (seated.contains(&player) || seated.len() < *size).then(|| self.reserve(player, zone)).is_some()
    }

    /// Ends the zone's reservations that are overdue, and the zone itself if it has stood empty for long enough.
    pub(super) fn meet_deadlines(&mut self, zone: usize) {
        if self.zones[zone].instance.is_none() {
            return;
        }
        for player in self.seated_in(zone) {
            if self.clients[player.0]
                .reservation
                .is_some_and(|(held, until_ms)| held == zone && until_ms <= self.now_ms)
            {
                self.release(player);
            }
        }
        let (is_empty, hosted) = (self.seated_in(zone).is_empty(), &mut self.zones[zone]);
        let closes_at_ms = hosted.closes_at_ms.unwrap_or(self.now_ms + hosted.hosting.linger.as_millis() as u64);
        hosted.closes_at_ms = is_empty.then_some(closes_at_ms);
        hosted.inputs.extend((is_empty && closes_at_ms <= self.now_ms).then_some(Input::End));
    }

    fn ask_room(&mut self, player: Player, action: RoomAction) -> Result<(), Error> {
        if self.clients[player.0].view.is_none() {
            return Err(Error::new(Code::NotInZone, "the player is in no zone"));
        }
        self.request(player, Action::Room(Box::new(action))).map(drop)
    }

    fn template(&self, name: &str) -> &Blueprint {
        let is_it = |it: &&Blueprint| it.settings.info.name == name || (name.is_empty() && it.settings.hosting.rooms);
        self.templates.iter().find(is_it).unwrap_or_else(|| panic!("there is no template {name:?} with `rooms = true`"))
    }

    fn add_instance(&mut self, template: &Blueprint, spec: RoomSpec) -> usize {
        let number = self.zones.len();
        let id = Atlas::instance_id(&template.settings.info.name, number as u64);
        self.zones.push(Hosted::new(&template.instance(id, spec), number as u64, self.now_ms));
        number
    }

    fn seated_in(&self, zone: usize) -> Vec<Player> {
        let has_seat = |&player: &Player| {
            let client = &self.clients[player.0];
            client.zone == Some(zone) || client.reservation.is_some_and(|(held, _)| held == zone)
        };
        (0..self.clients.len()).map(Player).filter(has_seat).collect()
    }

    fn reserve(&mut self, player: Player, zone: usize) {
        self.zones[zone].invited.iter_mut().for_each(|invited| invited.push(player));
        if self.clients[player.0].zone != Some(zone) {
            self.clients[player.0].reservation.take_if(|(held, _)| *held == zone);
            self.release(player);
            let until_ms = self.now_ms + self.zones[zone].hosting.reservation_timeout.as_millis() as u64;
            self.clients[player.0].reservation = Some((zone, until_ms));
            self.submit_to(zone, player, 0, Action::Reserve(self.clients[player.0].name.as_str().into()));
        }
    }

    fn release(&mut self, player: Player) {
        if let Some((zone, _)) = self.clients[player.0].reservation.take() {
            self.submit_to(zone, player, 0, Action::Release);
        }
    }
}

impl Player {
    pub(super) fn key(self) -> PlayerKey {
        PlayerKey(self.0 as u64)
    }
}
