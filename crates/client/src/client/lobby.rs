//! Finding a room, and acting in one.

use std::time::{Duration, Instant};

use sightgrid_protocol as protocol;
use sightgrid_protocol::{CreateRoom, EditRoom, ListRooms, QuickMatch, Reservation, Room, RoomList};

use super::{Client, Reply, Request, TIMEOUT};
use crate::Error;

/// # The lobby
///
/// These work in a zone and outside one. To take a seat, leave the zone that you are in and join the room's id.
///
/// ```no_run
/// use sightgrid_client::protocol::CreateRoom;
///
/// # let mut client = sightgrid_client::Client::connect("127.0.0.1:7777")?;
/// let seat = client.create_room(CreateRoom { title: "Friday night".into(), ..Default::default() })?;
/// client.join(&seat.zone.unwrap_or_default().id)?;
/// client.set_ready(true)?;
/// # Ok::<(), sightgrid_client::Error>(())
/// ```
impl Client {
    /// Creates a room that this player owns, with a seat reserved for it.
    pub fn create_room(&mut self, room: CreateRoom) -> Result<Reservation, Error> {
        match self.request(Request::CreateRoom(room), TIMEOUT)? {
            Reply::RoomCreated(seat) => Ok(seat),
            _ => Err(self.wrong_reply("CreateRoom")),
        }
    }

    /// A page of the rooms that pass the filter.
    pub fn list_rooms(&mut self, filter: ListRooms) -> Result<RoomList, Error> {
        match self.request(Request::ListRooms(filter), TIMEOUT)? {
            Reply::RoomList(page) => Ok(page),
            _ => Err(self.wrong_reply("ListRooms")),
        }
    }

    /// Waits to be matched with other players, and returns the seat. Other notifications are kept for `poll`.
    ///
    /// If `wait` passes first, it cancels the match and fails with [`Error::TimedOut`].
    pub fn quick_match(&mut self, wanted: QuickMatch, wait: Duration) -> Result<Reservation, Error> {
        // The server keeps the wait over a resume. Asking again could undo a match that was made meanwhile.
        self.begin_quick_match(wanted).or_else(ignore_lost_reply)?;
        let began = Instant::now();
        loop {
            if let Some(seat) = self.connection.inbox.take_match() {
                return Ok(seat);
            }
            self.connection.session.check_open()?;
            let Some(timeout) = wait.checked_sub(began.elapsed()) else { break };
            self.connection.pump(timeout, &mut None);
        }
        self.cancel_match().and(Err(Error::TimedOut))
    }

    /// As [`quick_match`](Self::quick_match), but returns once the player waits. The seat comes as
    /// [`Notification::Matched`](crate::Notification::Matched).
    pub fn begin_quick_match(&mut self, wanted: QuickMatch) -> Result<(), Error> {
        self.complete(Request::QuickMatch(wanted)).map(drop)
    }

    /// Ends the wait for a match. A match that has been made and not joined is given up, and is no longer notified.
    pub fn cancel_match(&mut self) -> Result<(), Error> {
        self.complete(Request::CancelMatch(protocol::CancelMatch {})).map(drop).or_else(ignore_lost_reply)
    }
}

/// # In a room
///
/// When a call returns, [`room`](Self::room) shows its effect. All but `set_ready` are for the room's owner.
impl Client {
    /// The members and settings of the player's zone, if that is a room. It can be ahead of
    /// [`Notification::RoomChanged`](crate::Notification::RoomChanged).
    pub fn room(&self) -> Option<&Room> {
        self.connection.session.room()
    }

    /// Sets the player's ready flag.
    pub fn set_ready(&mut self, ready: bool) -> Result<(), Error> {
        self.complete(Request::SetReady(protocol::SetReady { ready })).map(drop)
    }

    /// Starts play and the room's clock, which stamps each event's `play_time_ms`.
    pub fn start_play(&mut self) -> Result<(), Error> {
        self.complete(Request::StartPlay(protocol::StartPlay {})).map(drop)
    }

    /// Finishes play, and clears every ready flag.
    pub fn finish_play(&mut self) -> Result<(), Error> {
        self.complete(Request::FinishPlay(protocol::FinishPlay {})).map(drop)
    }

    /// Changes the settings that are present in `changes`.
    pub fn edit_room(&mut self, changes: EditRoom) -> Result<(), Error> {
        self.complete(Request::EditRoom(changes)).map(drop)
    }

    /// Sends the member with this number out of the room, and keeps it out.
    pub fn kick_member(&mut self, number: u32, reason: &str) -> Result<(), Error> {
        self.complete(Request::KickMember(protocol::KickMember { number, reason: reason.into() })).map(drop)
    }
}

fn ignore_lost_reply(error: Error) -> Result<(), Error> {
    if matches!(error, Error::ReplyLost) { Ok(()) } else { Err(error) }
}
