//! Matches that lose a player.

use std::{thread, time::Duration};

use sightgrid::{
    Running,
    protocol::{CancelMatch, CreateRoom, Logout, SetReady, left::Cause},
};

use crate::{
    lobby::{matched, wait_for_match},
    room_support::*,
    support::*,
};

const PATIENT: &str = "reservation_timeout = 3600";

/// The first has joined their room, and the second has not.
fn pair(server: &Running, names: [&str; 2]) -> ([Peer; 2], String) {
    let mut peers = names.map(|name| guest(server, name));
    peers.iter_mut().for_each(|peer| wait_for_match(peer, ""));
    let id = matched(&mut peers[0]);
    assert_eq!(matched(&mut peers[1]), id);
    peers[0].enter(&id, "").unwrap();
    (peers, id)
}

fn get_ready(peer: &mut Peer) {
    peer.does(Ask::SetReady(SetReady { ready: true })).unwrap();
}

#[test]
fn a_seat_that_is_given_up_before_play_goes_to_the_next_in_the_queue() {
    let ways: [fn(&mut Peer, &str); 5] = [
        |peer, _| peer.does(Ask::CancelMatch(CancelMatch {})).unwrap(),
        |peer, _| drop(peer.ask(Ask::Logout(Logout {}))),
        |peer, _| peer.socket.shutdown(std::net::Shutdown::Both).unwrap(),
        |peer, _| drop(peer.try_create(CreateRoom::default()).unwrap()),
        |peer, id| peer.enter(id, "").map(|()| peer.leave()).unwrap(),
    ];
    for give_up in ways {
        for is_queued_first in [true, false] {
            let server = serve_rooms("", PATIENT);
            let ([mut ann, mut absent], id) = pair(&server, ["ann", "absent"]);
            let mut late = guest(&server, "late");
            if is_queued_first {
                wait_for_match(&mut late, "");
                give_up(&mut absent, &id);
            } else {
                give_up(&mut absent, &id);
                ann.await_room(|room| room.members.len() == 1);
                wait_for_match(&mut late, "");
            }
            assert_eq!(matched(&mut late), id);
            late.enter(&id, "").unwrap();
            [&mut ann, &mut late].into_iter().for_each(get_ready);
            ann.await_room(|room| room.info.as_ref().unwrap().playing);
        }
    }
}

#[test]
fn a_player_whose_opponent_never_comes_is_told_to_ask_again() {
    let server = serve_rooms("", "reservation_timeout = 4");
    let ([mut ann, _absent], _) = pair(&server, ["ann", "absent"]);
    let left = ann.await_left();
    assert!(left.cause() == Cause::Closed && left.detail.contains("another match"), "{left:?}");
}

#[test]
fn a_seat_is_not_filled_once_play_has_begun() {
    let server = serve_rooms("", PATIENT);
    let ([mut ann, mut bo], id) = pair(&server, ["ann", "bo"]);
    bo.enter(&id, "").unwrap();
    [&mut ann, &mut bo].into_iter().for_each(get_ready);
    bo.await_room(|room| room.info.as_ref().unwrap().playing);
    bo.leave();
    assert_ne!(pair(&server, ["cy", "di"]).1, id);
}

#[test]
fn two_who_are_each_alone_and_ask_again_meet() {
    let server = serve_rooms("", PATIENT);
    let ([mut ann, first], _) = pair(&server, ["ann", "first"]);
    let ([mut bo, second], id) = pair(&server, ["bo", "second"]);
    drop((first, second));
    for peer in [&mut ann, &mut bo] {
        peer.await_room(|room| room.members.len() == 1);
    }
    wait_for_match(&mut ann, "");
    assert_eq!(matched(&mut ann), id);
    wait_for_match(&mut bo, "");
    let mut cy = guest(&server, "cy");
    wait_for_match(&mut cy, "");
    assert_eq!(matched(&mut bo), matched(&mut cy), "nobody is sent to the room that Ann is leaving");
}

#[test]
fn by_default_a_seat_waits_as_long_as_a_scene_may_load() {
    let server = serve_rooms("", "linger = 0");
    let mut ann = guest(&server, "ann");
    let id = ann.try_create(CreateRoom::default()).unwrap();
    thread::sleep(Duration::from_secs(32));
    assert_eq!(ann.enter(&id, ""), Ok(()));
}
