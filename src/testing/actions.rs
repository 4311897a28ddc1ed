use sightgrid_support::LinkId;
use sightgrid_zone::{Action, Arrival, Attachment, Input};

use super::{Harness, Pending, Player, client::Client};
use crate::{
    GameMessage, Pose, Vec3,
    protocol::{self, Emit, Error, Typed, error::Code},
    space::Itinerary,
};

/// # What players do
///
/// Each of these lets time pass until it is answered, which is one tick unless the rules defer, except
/// [`move_to`](Self::move_to), [`send`](Self::send) and [`set_stalled`](Self::set_stalled). A player that is transferred joins by itself
/// in the next tick.
impl Harness {
    /// A new player joins the first zone at `position`, unless the rules place it. Panics if it is refused.
    pub fn join(&mut self, name: &str, position: Vec3) -> Player {
        let zone = self.zones[0].id.clone();
        self.try_join(name, &zone, Some(position)).unwrap_or_else(|error| panic!("{name} could not join: {error}"))
    }

    /// A new player asks to join a zone, at `position` or at a spawn.
    pub fn try_join(&mut self, name: &str, zone: &str, position: Option<Vec3>) -> Result<Player, Error> {
        let player = self.add_client(name);
        self.rejoin(player, zone, position).map(|()| player)
    }

    /// A new player asks to join a zone with a message for [`Rules::admit`](crate::Rules::admit).
    pub fn try_join_with(&mut self, name: &str, zone: &str, message: impl GameMessage) -> Result<Player, Error> {
        let player = self.add_client(name);
        self.start_join(player, self.joinable(player, zone)?, None, Some(Typed::pack(&message)));
        self.await_refusal(player, None).map(|()| player)
    }

    /// New players join the first zone, all in one tick. They are named `p0`, `p1` and so on.
    pub fn join_many(&mut self, positions: impl IntoIterator<Item = Vec3>) -> Vec<Player> {
        let mut join = |position| {
            let player = self.add_client(&format!("p{}", self.clients.len()));
            self.start_join(player, 0, Some(position), None);
            player
        };
        let players: Vec<_> = positions.into_iter().map(&mut join).collect();
        self.tick();
        players
    }

    /// A player that has left asks to join a zone, with its saved components.
    pub fn rejoin(&mut self, player: Player, zone: &str, position: Option<Vec3>) -> Result<(), Error> {
        self.start_join(player, self.joinable(player, zone)?, position, None);
        self.await_refusal(player, None)
    }

    /// Sends a move, which takes effect at the next tick. It is checked like a client's: see
    /// [`corrections`](Self::corrections).
    pub fn move_to(&mut self, player: Player, pose: impl Into<Pose>) {
        let (pose, epoch) = (self.view(player).zone().to_steps(pose), self.clients[player.0].epoch);
        self.submit(player, 0, Action::Move { pose, epoch, client_time_ms: 0 });
    }

    /// Emits a message to the rules.
    pub fn emit(&mut self, player: Player, message: impl GameMessage) -> Result<(), Error> {
        self.emit_raw(player, Emit { message: Some(Typed::pack(&message)), ..Emit::default() }).map(drop)
    }

    /// Emits a message to the rules, which must answer with a `T` if they do not refuse it.
    pub fn ask<T: GameMessage>(&mut self, player: Player, message: impl GameMessage) -> Result<T, Error> {
        let result = self.emit_raw(player, Emit { message: Some(Typed::pack(&message)), ..Emit::default() })?;
        Ok(result.expect("the rules answered with no result").unpack().unwrap_or_else(|error| panic!("{error}")))
    }

    /// Emits a message to the rules and lets no time pass, to test what happens while it is under way.
    pub fn send(&mut self, player: Player, message: impl GameMessage) -> Pending {
        self.start_request(
            player,
            Action::Emit(Box::new(Emit { message: Some(Typed::pack(&message)), ..Emit::default() })),
        )
    }

    /// The answer to a [`send`](Self::send), letting time pass if it has yet to come.
    pub fn outcome(&mut self, Pending(player, request_id): Pending) -> Result<Option<Typed>, Error> {
        loop {
            let client = &mut self.clients[player.0];
            match client.replies.remove(&request_id) {
                Some(reply) => return reply,
                None if client.view.is_none() || client.link.is_none() => {
                    return Err(Error::new(Code::NotInZone, "the player has left the zone, or lost its connection"));
                }
                None => self.tick(),
            }
        }
    }

    /// Emits anything to any audience.
    pub fn emit_raw(&mut self, player: Player, emit: Emit) -> Result<Option<Typed>, Error> {
        self.request(player, Action::Emit(Box::new(emit)))
    }

    /// Sets or removes a component as the player's client.
    pub fn set_component(&mut self, player: Player, component: Typed, removed: bool) -> Result<(), Error> {
        self.request(player, Action::SetComponent { component: Box::new(component), removed }).map(drop)
    }

    /// Leaves the zone, unless the rules hold the player.
    pub fn leave(&mut self, player: Player) -> Result<(), Error> {
        self.submit(player, 0, Action::Leave);
        let zone = self.clients[player.0].zone;
        self.await_refusal(player, zone)
    }

    /// The player's connection ends for good.
    pub fn disconnect(&mut self, player: Player) {
        self.clients[player.0].link = None;
        self.submit(player, 0, Action::Detach);
        self.submit(player, 0, Action::Quit { logged_out: false });
        self.tick();
    }

    /// The player's connection drops, and it stays until [`resume`](Self::resume) or [`disconnect`](Self::disconnect).
    pub fn interrupt(&mut self, player: Player) {
        self.clients[player.0].link = None;
        self.submit(player, 0, Action::Detach);
        self.tick();
    }

    /// The player comes back on a new connection, and gets the events that it missed.
    pub fn resume(&mut self, player: Player) {
        self.connect(player);
        self.submit(player, 0, Action::Resume(Box::new(self.attachment(player))));
        self.tick();
    }

    /// From the next tick on, the server treats the player as a reader that is not keeping up, or no longer does.
    pub fn set_stalled(&mut self, player: Player, stalled: bool) {
        self.submit(player, 0, Action::Congested(stalled));
    }

    pub(super) fn start_join(&mut self, player: Player, zone: usize, position: Option<Vec3>, message: Option<Typed>) {
        let client = &mut self.clients[player.0];
        assert!(client.zone.is_none(), "{} is in a zone already", client.name);
        (client.zone, client.last_sequence, client.left) = (Some(zone), 0, None);
        let has_reservation = client.reservation.take_if(|(held, _)| *held == zone).is_some();
        let (name, components) = (client.name.clone(), client.components.clone());
        let pose: Option<protocol::Pose> = position.map(|position| self.zones[zone].engine.info().to_steps(position));
        let (info, has_account) = (self.zones[zone].engine.info(), client.has_account);
        let (last_pose, transfer) = (client.itinerary.last_pose(info), client.itinerary.transfer_into(&info.id));
        let remaining =
            |(name, refilled_at_ms): &(String, u64)| (name.clone(), refilled_at_ms.saturating_sub(self.now_ms));
        let throttles = client.throttles.iter().map(remaining).collect();
        let player_id = format!("{}-{}", if has_account { "account" } else { "guest" }, player.0);
        let attachment = self.attachment(player);
        self.submit(
            player,
            0,
            Action::Join(Box::new(Arrival {
                attachment,
                name,
                player_id,
                pose,
                has_account,
                last_pose,
                components,
                transfer,
                message,
                has_reservation,
                throttles,
            })),
        );
    }

    fn joinable(&self, player: Player, id: &str) -> Result<usize, Error> {
        let zone = self.try_find(id).ok_or_else(|| Error::new(Code::NotFound, format!("there is no zone {id:?}")))?;
        let is_let_in = self.zones[zone].invited.as_ref().is_none_or(|invited| invited.contains(&player));
        is_let_in.then_some(zone).ok_or_else(|| Error::new(Code::Forbidden, "the player was given no seat there"))
    }

    pub(super) fn add_client(&mut self, name: &str) -> Player {
        let player = Player(self.clients.len());
        let itinerary = Itinerary::new(&self.zones[0].id);
        self.clients.push(Client { name: name.into(), itinerary, ..Client::default() });
        self.connect(player);
        player
    }

    pub(super) fn connect(&mut self, player: Player) {
        let client = &mut self.clients[player.0];
        client.connections += 1;
        client.link = Some(LinkId { lane: 0, index: player.0 as u32, generation: client.connections });
    }

    fn attachment(&self, player: Player) -> Attachment {
        let client = &self.clients[player.0];
        let link = client.link.unwrap_or_else(|| panic!("{} has no connection", client.name));
        Attachment { link, epoch: client.epoch + 1, resumable: true, after_sequence: client.last_sequence }
    }

    fn submit(&mut self, player: Player, request_id: u32, action: Action) {
        let client = &self.clients[player.0];
        let zone = client.zone.unwrap_or_else(|| panic!("{} is in no zone", client.name));
        self.submit_to(zone, player, request_id, action);
    }

    pub(super) fn submit_to(&mut self, zone: usize, player: Player, request_id: u32, action: Action) {
        let at_ms = self.zones[zone].time_ms(self.now_ms);
        self.zones[zone].inputs.push(Input::Player { player: player.key(), request_id, at_ms, action });
    }

    pub(super) fn request(&mut self, player: Player, action: Action) -> Result<Option<Typed>, Error> {
        let pending = self.start_request(player, action);
        self.outcome(pending)
    }

    fn start_request(&mut self, player: Player, action: Action) -> Pending {
        let client = &mut self.clients[player.0];
        assert!(client.link.is_some(), "{} has no connection", client.name);
        client.last_request_id += 1;
        let request_id = client.last_request_id;
        self.submit(player, request_id, action);
        Pending(player, request_id)
    }

    /// Leaving can wait a few seconds for open requests.
    pub(super) fn await_refusal(&mut self, player: Player, leaving: Option<usize>) -> Result<(), Error> {
        self.clients[player.0].refusal = None;
        loop {
            self.tick();
            let client = &mut self.clients[player.0];
            if client.refusal.is_some() || leaving.is_none() || client.zone != leaving || client.view.is_none() {
                return client.refusal.take().map_or(Ok(()), Err);
            }
        }
    }
}
