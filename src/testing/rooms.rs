use sightgrid_space::{LobbyRequest, Request};
use sightgrid_zone::{Action, RoomAction};

use super::{Harness, Player};
use crate::protocol::{CreateRoom, EditRoom, Error, Join, KickMember, Left, QuickMatch, Room, error::Code};

/// # Rooms
impl Harness {
    /// A new player creates a room and joins it, as its owner.
    pub fn create_room(&mut self, name: &str, request: CreateRoom) -> Result<Player, Error> {
        let player = self.add_guest(name);
        self.ask_space(player, Request::Lobby(LobbyRequest::Create(Box::new(request))));
        self.take_refusal(player)?;
        self.join_reserved(player).map(|()| player)
    }

    /// New players are matched into a room with a seat for each, and join it in order. Panics if one is refused.
    pub fn match_players<const N: usize>(&mut self, template: &str, names: [&str; N]) -> [Player; N] {
        let players = names.map(|name| self.add_guest(name));
        for player in players {
            let request = QuickMatch { template: template.into(), size: N as u32, ..QuickMatch::default() };
            self.ask_space(player, Request::Lobby(LobbyRequest::Match(request)));
            self.take_refusal(player).unwrap_or_else(|error| panic!("{error}"));
        }
        for (player, name) in players.into_iter().zip(names) {
            self.join_reserved(player).unwrap_or_else(|error| panic!("{name} could not join: {error}"));
        }
        players
    }

    /// A new player asks to join a room with its password.
    pub fn try_join_with_password(&mut self, name: &str, room: &str, password: &str) -> Result<Player, Error> {
        let player = self.add_guest(name);
        let join = Join { zone_id: room.into(), password: password.into(), ..Join::default() };
        self.request_join(player, join).map(|()| player)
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
        self.view(player).room().unwrap_or_else(|| panic!("{} is in no room", self.client(player).name))
    }

    /// Why the player was sent out of the zone that it last joined, if it was.
    pub fn left(&self, player: Player) -> Option<&Left> {
        self.client(player).left.as_ref()
    }

    /// Whether a zone has this id: `false` once an instance has closed.
    pub fn has_zone(&self, id: &str) -> bool {
        self.server.zones.find(id).is_some()
    }

    fn join_reserved(&mut self, player: Player) -> Result<(), Error> {
        let zone = self.client_mut(player).reservation.take().and_then(|reservation| reservation.zone);
        let zone = zone.ok_or_else(|| Error::new(Code::NotFound, "the player has been given no seat"))?;
        self.request_join(player, Join { zone_id: zone.id, ..Join::default() })
    }

    fn ask_room(&mut self, player: Player, action: RoomAction) -> Result<(), Error> {
        if self.client(player).view.is_none() {
            return Err(Error::new(Code::NotInZone, "the player is in no zone"));
        }
        self.request(player, Action::Room(Box::new(action))).map(drop)
    }
}
