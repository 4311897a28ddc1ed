use std::{net::Shutdown, thread, time::Duration};

use sightgrid::protocol::{disconnect::Reason, error::Code, framing};

use crate::support::*;

#[test]
fn pipelined_requests_survive_any_split() {
    let server = serve("", "");
    let mut watcher = Peer::player(server.tcp(), "watcher", 0);
    for piece in [1, 2, 5, 1000] {
        let (name, mut peer) = (format!("p{piece}"), Peer::connect(server.tcp()));
        for bytes in [frame(0, login(&name)), frame(0, join("", 1)), frame(0, step(300, 0))].concat().chunks(piece) {
            peer.write(bytes);
            thread::sleep(Duration::from_millis(1));
        }
        watcher.await_sight(&name, 300);
    }
}

#[test]
fn requests_far_beyond_one_read_wait_behind_a_login_and_all_are_answered() {
    let server = serve("", "");
    let mut peer = Peer::connect(server.tcp());
    let moves = (3..1900).flat_map(|n| frame(n, step(20_000 + n as i32, 0)));
    peer.write(&[frame(1, login("ann")), frame(2, join("", 0)), moves.collect()].concat());
    for expected in 1..1900 {
        assert_eq!(peer.next().unwrap().0, expected);
    }
}

#[test]
fn a_message_of_exactly_the_limit_is_read_and_one_byte_more_is_not() {
    let server = serve("limits.message_bytes = 50_000", "");
    let padded = |size: usize| {
        let mut message = vec![0x08, 7, 0xfa, 0x7f];
        framing::put(&mut message, &vec![0; size - 7]);
        let mut bytes = Vec::new();
        framing::put(&mut bytes, &message);
        bytes
    };
    let mut peer = Peer::connect(server.tcp());
    peer.write(&padded(50_000));
    assert_eq!(peer.next().map(|(id, reply)| (id, code(reply))), Some((7, Code::UnknownMessage)));
    peer.write(&padded(50_001)[..3]);
    assert_eq!(peer.dropped_for(), Reason::TooLarge);
}

#[test]
fn bad_bytes_end_only_their_senders_connection() {
    let server = serve("", "");
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    for (bytes, reason) in [
        (&[0xff; 11][..], Reason::Malformed),
        (b"\x03\xff\xff\xff", Reason::Malformed),
        (b"\x05\x12\x03\x12\x01\xff", Reason::Malformed),
        (b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", Reason::TooLarge),
    ] {
        let mut bad = Peer::player(server.tcp(), "bad", 0);
        bad.write(bytes);
        assert_eq!(bad.dropped_for(), reason);
        assert!(ann.is_served());
    }
}

#[test]
fn a_client_that_half_closes_still_gets_its_answers() {
    let server = serve("", "");
    let mut peer = Peer::connect(server.tcp());
    peer.write(&[frame(1, login("ann")), frame(2, ping()), vec![9, 1]].concat());
    peer.socket.shutdown(Shutdown::Write).unwrap();
    assert_eq!(std::iter::from_fn(|| peer.next()).map(|(id, _)| id).collect::<Vec<_>>(), [1, 2]);
    assert!(matches!(Peer::connect(server.tcp()).ask(login("ann")), Say::LoggedIn(_)));
}
