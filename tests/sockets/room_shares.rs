//! The tests play a proxy, from loopback. The addresses that they forward are only ever text in a header.

use sightgrid::{
    Config, EntityId, Rules, Running, Server, Zone,
    protocol::{CreateRoom, QuickMatch, error::Code},
};

use crate::{lobby::matched, proxy::v1, support::*};

/// Sends each player to an instance of its own.
struct Usher;

impl Rules for Usher {
    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        zone.reserve("duel", &format!("{player:?}"), &[player], move |_: &mut Self, zone, room| {
            zone.transfer(player, &room.unwrap(), None).unwrap();
        });
    }
}

fn start(rooms: usize) -> Running {
    let keys = format!(
        "limits.rooms = {rooms}\nserver.idle_timeout = 600\nproxy = {{ addresses = ['127.0.0.1'], protocol = true }}"
    );
    let zones = "rules = 'usher'\n[[zone]]\nname = 'duel'\nlasting = false\nrooms = true\nlinger = 600";
    Server::new().rules("usher", || Usher).start(Config::parse(&config(&keys, zones), "test.toml").unwrap()).unwrap()
}

fn guest_at(server: &Running, address: usize, number: usize) -> Peer {
    let mut peer = Peer::connect(server.tcp());
    peer.write(&v1(&format!("192.0.2.{address}")));
    assert!(matches!(peer.ask(login(&format!("guest {address} {number}"))), Say::LoggedIn(_)));
    peer
}

fn create(peer: &mut Peer) -> Result<String, Code> {
    peer.try_create(CreateRoom::default())
}

fn match_alone(peer: &mut Peer) -> Result<String, Code> {
    peer.does(Ask::QuickMatch(QuickMatch { size: 1, ..QuickMatch::default() }))?;
    Ok(matched(peer))
}

/// New guests get a room each, and sit in it, until one is refused.
fn occupy(server: &Running, address: usize, get_room: fn(&mut Peer) -> Result<String, Code>) -> Vec<Peer> {
    let mut sitters = Vec::new();
    loop {
        let mut peer = guest_at(server, address, sitters.len());
        match get_room(&mut peer) {
            Ok(id) => peer.enter(&id, "").unwrap(),
            Err(code) => {
                assert_eq!(code, Code::Full);
                return sitters;
            }
        }
        sitters.push(peer);
    }
}

fn is_booked(server: &Running) -> bool {
    let mut peer = guest_at(server, 250, 0);
    peer.enter("field", "").unwrap();
    peer.await_transfer().name == "duel"
}

#[test]
fn one_address_gets_most_rooms_but_twenty_leave_some_for_a_newcomer() {
    for get_room in [create, match_alone] {
        let server = start(100);
        let crowds: Vec<_> = (1..=20).map(|address| occupy(&server, address, get_room)).collect();
        assert_eq!(crowds[0].len(), 65);
        assert!(get_room(&mut guest_at(&server, 99, 0)).is_ok());
    }
}

#[test]
fn clients_leave_rooms_for_the_rules() {
    let server = start(20);
    let crowds: Vec<_> = (1..=20).map(|address| occupy(&server, address, create)).collect();
    assert_eq!(crowds.iter().flatten().count(), 18);
    assert!(is_booked(&server));
}

#[test]
fn when_all_are_taken_an_unused_room_of_the_greatest_holder_makes_way() {
    let server = start(8);
    let mut hoarder = guest_at(&server, 1, 0);
    let hoard: Vec<_> = std::iter::from_fn(|| create(&mut hoarder).ok()).collect();
    assert_eq!(hoard.len(), 6);
    hoarder.enter(&hoard[5], "").unwrap();
    let mut newcomers: Vec<_> = (2..=7).map(|address| guest_at(&server, address, 0)).collect();
    let rooms: Vec<_> = newcomers.iter_mut().map(|peer| create(peer).unwrap()).collect();
    assert!(is_booked(&server));
    assert_eq!(create(&mut guest_at(&server, 8, 0)), Err(Code::Full));
    for (peer, id) in newcomers.iter_mut().zip(rooms) {
        peer.enter(&id, "").unwrap();
    }
    assert!(hoarder.is_served() && hoarder.view.is_some());
}
