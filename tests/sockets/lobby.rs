use std::{collections::HashSet, sync::Barrier, thread};

use sightgrid::protocol::{
    CancelMatch, CreateRoom, EditRoom, ListRooms, Login, QuickMatch, RoomList, StartPlay, Typed, error::Code,
};

use crate::{room_support::*, support::*};

fn titled(title: &str) -> CreateRoom {
    CreateRoom { title: title.into(), ..CreateRoom::default() }
}

fn titles(list: RoomList) -> Vec<String> {
    list.rooms.into_iter().map(|room| room.title).collect()
}

pub fn wait_for_match(peer: &mut Peer, map: &str) {
    peer.does(Ask::QuickMatch(QuickMatch { map: map.into(), size: 2, ..QuickMatch::default() })).unwrap();
}

pub fn matched(peer: &mut Peer) -> String {
    peer.until(|_, _, body| if let Say::Matched(seat) = body { Some(seat.zone?.id) } else { None })
}

#[test]
fn fifty_joins_racing_for_four_seats_give_exactly_four() {
    let server = serve_rooms("", "");
    let mut maker = guest(&server, "maker");
    let id = maker.host(CreateRoom::default());
    maker.leave();
    let start = Barrier::new(50);
    let outcomes: Vec<_> = thread::scope(|scope| {
        let race = |n| {
            let (mut peer, start, id) = (guest(&server, &format!("p{n}")), &start, &id);
            scope.spawn(move || {
                start.wait();
                (peer.enter(id, ""), peer)
            })
        };
        (0..50).map(race).collect::<Vec<_>>().into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let count = |wanted| outcomes.iter().filter(|(outcome, _)| *outcome == wanted).count();
    assert_eq!((count(Ok(())), count(Err(Code::Full))), (4, 46));
    assert_eq!(maker.list(ListRooms::default()).rooms[0].seats_taken, 4);
}

#[test]
fn the_list_filters_and_pages_and_shows_no_secret() {
    let server = serve_rooms("", "");
    let mut hosts: Vec<_> = (0..5).map(|n| guest(&server, &format!("h{n}"))).collect();
    let message = Some(Typed { r#type: 7, payload: vec![1] });
    hosts[0].host(CreateRoom { map: "ice".into(), message: message.clone(), ..titled("Été") });
    hosts[1].host(CreateRoom { password: "hunter2".into(), ..titled("locked") });
    hosts[2].host(CreateRoom { hidden: true, ..titled("hidden") });
    hosts[3].host(CreateRoom { size: 1, ..titled("full") });
    hosts[4].host(CreateRoom { join_during_play: Some(false), ..titled("playing") });
    hosts[4].does(Ask::StartPlay(StartPlay {})).unwrap();

    let (mut ann, all) = (guest(&server, "ann"), ListRooms::default);
    let list = ann.list(all());
    assert_eq!((list.total, list.clients, list.next, &list.rooms[0].message), (4, 6, 0, &message));
    assert!(list.rooms[1].has_password && list.rooms[3].playing && !format!("{list:?}").contains("hunter2"));
    assert_eq!(titles(ann.list(ListRooms { only_joinable: true, ..all() })), ["Été", "locked"]);
    assert_eq!(titles(ann.list(ListRooms { only_without_password: true, ..all() })), ["Été", "full", "playing"]);
    assert_eq!(titles(ann.list(ListRooms { map: "ice".into(), title_contains: "ÉT".into(), ..all() })), ["Été"]);
    assert_eq!(ann.list(ListRooms { template: "field".into(), ..all() }).total, 0);

    let first = ann.list(ListRooms { limit: 3, ..all() });
    let second = ann.list(ListRooms { limit: 3, after: first.next, ..all() });
    assert_eq!((first.rooms.len(), second.total, second.next, titles(second)), (3, 4, 0, vec!["playing".into()]));
}

#[test]
fn a_password_is_needed_can_be_changed_and_cannot_be_guessed_quickly() {
    let server = serve_rooms("", "");
    let [mut ann, mut bo, mut cy] = ["ann", "bo", "cy"].map(|name| guest(&server, name));
    let id = ann.host(CreateRoom { password: "one".into(), ..CreateRoom::default() });
    ann.does(Ask::EditRoom(EditRoom { password: Some("two".into()), ..EditRoom::default() })).unwrap();
    assert_eq!(
        ["", "one", "two"].map(|it| bo.enter(&id, it).err()),
        [Some(Code::BadCredentials), Some(Code::BadCredentials), None]
    );
    assert!((0..200).any(|_| cy.enter(&id, "guess") == Err(Code::Unavailable)));
}

#[test]
fn a_password_is_the_same_however_its_accents_are_composed() {
    let server = serve_rooms("", "");
    let [mut ann, mut bo, mut cy] = ["ann", "bo", "cy"].map(|name| guest(&server, name));
    let id = ann.host(CreateRoom { password: "e\u{301}".repeat(64), ..CreateRoom::default() });
    assert_eq!(bo.enter(&id, &"\u{e9}".repeat(64)), Ok(()));
    ann.does(Ask::EditRoom(EditRoom { password: Some("\u{f1}".into()), ..EditRoom::default() })).unwrap();
    assert_eq!(cy.enter(&id, "n\u{303}"), Ok(()));
}

#[test]
fn only_players_of_one_game_version_meet() {
    let server = serve_rooms("", "");
    let player = |name: &str, version: &str| {
        log_in(&server, Login { name: name.into(), game_version: version.into(), ..Login::default() }).0
    };
    let (mut ann, mut old, mut bo) = (player("ann", "2"), player("old", "1"), player("bo", "2"));
    let id = ann.host(CreateRoom::default());
    assert_eq!((old.list(ListRooms::default()).total, old.enter(&id, "")), (0, Err(Code::Forbidden)));
    [&mut ann, &mut old, &mut bo].into_iter().for_each(|peer| wait_for_match(peer, ""));
    assert_eq!(matched(&mut ann), matched(&mut bo));
}

#[test]
fn a_match_takes_the_next_who_wait_and_keeps_others_out() {
    let server = serve_rooms("", "");
    let [mut quitter, mut elsewhere, mut ann, mut bo] = ["q", "e", "ann", "bo"].map(|name| guest(&server, name));
    wait_for_match(&mut quitter, "");
    quitter.does(Ask::CancelMatch(CancelMatch {})).unwrap();
    wait_for_match(&mut elsewhere, "ice");
    wait_for_match(&mut ann, "");
    wait_for_match(&mut ann, "");
    wait_for_match(&mut bo, "");
    let id = matched(&mut ann);
    assert_eq!(matched(&mut bo), id);
    bo.does(Ask::CancelMatch(CancelMatch {})).unwrap();
    assert_eq!((quitter.enter(&id, ""), ann.enter(&id, "")), (Err(Code::Forbidden), Ok(())));
    assert_eq!((ann.room().members.len(), ann.room().owner, ann.list(ListRooms::default()).total), (1, 0, 0));
}

#[test]
fn many_who_wait_at_once_are_all_paired() {
    let server = serve_rooms("", "");
    let seated: Vec<_> = thread::scope(|scope| {
        let play = |n| {
            let mut peer = guest(&server, &format!("p{n}"));
            scope.spawn(move || {
                wait_for_match(&mut peer, "");
                let id = matched(&mut peer);
                peer.enter(&id, "").unwrap();
                (id, peer)
            })
        };
        (0..40).map(play).collect::<Vec<_>>().into_iter().map(|player| player.join().unwrap()).collect()
    });
    assert_eq!(seated.iter().map(|(id, _)| id).collect::<HashSet<_>>().len(), 20);
}

#[test]
fn a_resume_keeps_the_wait_and_repeats_the_match() {
    let server = serve_rooms("", "");
    let ((mut ann, token), mut bo) = (resumable(&server, "ann"), guest(&server, "bo"));
    wait_for_match(&mut ann, "");
    drop(ann);
    eventually(|| bo.list(ListRooms::default()).clients == 1);
    wait_for_match(&mut bo, "");
    let (mut ann, logged_in) = resume(&server, token);
    let id = matched(&mut ann);
    assert_eq!([matched(&mut bo), matched(&mut resume(&server, logged_in.token).0)], [id.clone(), id]);
}

#[test]
fn a_matched_seat_outlasts_its_timeout_while_its_player_may_resume() {
    let server = serve_rooms("", "reservation_timeout = 1");
    let ((mut ann, token), mut bo) = (resumable(&server, "ann"), guest(&server, "bo"));
    [&mut ann, &mut bo].into_iter().for_each(|peer| wait_for_match(peer, ""));
    drop(ann);
    let id = matched(&mut bo);
    thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(matched(&mut resume(&server, token).0), id);
}

#[test]
fn each_limit_has_a_clear_error() {
    let server = serve_rooms("limits = { rooms = 3, rooms_per_player = 2 }", "");
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| guest(&server, name));
    for (request, expected) in [
        (titled(&"é".repeat(65)), Code::InvalidArgument),
        (titled("a\u{202e}b"), Code::InvalidArgument),
        (CreateRoom { size: 5, ..titled("") }, Code::InvalidArgument),
        (
            CreateRoom { message: Some(Typed { r#type: 1, payload: vec![0; 1025] }), ..titled("") },
            Code::InvalidArgument,
        ),
        (CreateRoom { template: "nothing".into(), ..titled("") }, Code::NotFound),
        (CreateRoom { template: "field".into(), ..titled("") }, Code::Forbidden),
    ] {
        assert_eq!(ann.try_create(request), Err(expected));
    }
    assert_eq!(ann.enter("duel", ""), Err(Code::NotFound));
    let make = |peer: &mut Peer| peer.try_create(titled(&"é".repeat(64))).err();
    assert_eq!([(); 3].map(|()| make(&mut ann)), [None, None, Some(Code::Full)]);
    assert_eq!([(); 2].map(|()| make(&mut bo)), [None, Some(Code::Full)]);
}

#[test]
fn one_address_cannot_flood_the_lobby_or_make_rooms_under_new_names() {
    let server =
        serve_rooms("limits = { exempt_addresses = [], connections_per_address = 3, rooms_per_player = 2 }", "");
    let mut ann = guest(&server, "ann");
    assert!((0..380).any(|_| matches!(ann.ask(Ask::ListRooms(ListRooms::default())), Say::Error(_))));
    let make = |n| {
        let mut peer = guest(&server, &format!("p{n}"));
        let outcome = peer.try_create(titled(""));
        peer.ask(Ask::Logout(Default::default()));
        assert!(peer.next().is_none());
        outcome
    };
    assert_eq!((0..6).map(make).position(|outcome| outcome == Err(Code::Full)), Some(5));
}
