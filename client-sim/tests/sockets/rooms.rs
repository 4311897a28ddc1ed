//! What the tests of the lobby and of rooms share.

use std::net::SocketAddr;

use sightgrid::games::arena::Said;
use sightgrid_sim::protocol::{CreateRoom, Left, QuickMatch, Reservation, Room, Typed, error::Code, left::Cause};
use sightgrid_sim::{Client, Error, Notification};

use crate::support::{wait_for, with_server};

/// A lasting zone "field", and a template "duel" with three seats.
pub fn with_lobby(test: impl FnOnce(SocketAddr)) {
    with_server("[[zone]]\nname = 'duel'\nlasting = false\nrooms = true\nmax_players = 3", test);
}

/// Logged in, and in no zone.
pub fn guest(server: SocketAddr, name: &str) -> Client {
    let mut client = Client::connect(server).unwrap();
    client.login(name).unwrap();
    client
}

/// Creates a room and joins it. Returns its id.
pub fn host(client: &mut Client, room: CreateRoom) -> String {
    let seat = client.create_room(room).unwrap();
    take(client, &seat)
}

pub fn take(client: &mut Client, seat: &Reservation) -> String {
    client.join(&seat.zone.as_ref().unwrap().id).unwrap().zone.unwrap().id
}

pub fn pair() -> QuickMatch {
    QuickMatch { template: "duel".into(), size: 2, ..Default::default() }
}

pub fn note(text: &str) -> Option<Typed> {
    Some(Typed::pack(&Said { text: text.into(), ..Default::default() }))
}

pub fn refusal<T>(outcome: Result<T, Error>) -> Option<Code> {
    outcome.err()?.code()
}

pub fn dismissed(detail: &str) -> Notification {
    Notification::Left(Left { cause: Cause::Dismissed.into(), detail: detail.into() })
}

/// Looks at the room only when told that it has changed.
pub fn wait_for_room(client: &mut Client, wanted: impl Fn(&Room) -> bool) {
    loop {
        wait_for(client, |heard| *heard == Notification::RoomChanged);
        if wanted(client.room().unwrap()) {
            return;
        }
    }
}

/// All that the server had said before it answered a ping.
pub fn heard_so_far(client: &mut Client) -> Vec<Notification> {
    client.ping().unwrap();
    std::iter::from_fn(|| client.poll(std::time::Duration::ZERO).unwrap()).collect()
}

pub fn matches_in(heard: &[Notification]) -> Vec<&Reservation> {
    heard.iter().filter_map(|it| if let Notification::Matched(seat) = it { Some(&**seat) } else { None }).collect()
}
