//! The lobby and rooms over links that are cut at the worst moment.

use std::net::SocketAddr;
use std::time::Duration;

use sightgrid_sim::protocol::{CreateRoom, EditRoom, Join, ListRooms, Room, RoomInfo, server_message::Body};
use sightgrid_sim::protocol::{client_message::Body as Request, member::Status};
use sightgrid_sim::{Client, Error, Notification};
use sightgrid_test_kit::proxy::cutting_at;

use crate::rooms::*;
use crate::support::{TIMEOUT, wait_for};

/// A guest whose link is cut in place of the first message that `is_fatal` picks.
fn cut_once(server: SocketAddr, name: &str, is_fatal: fn(&Body) -> bool) -> Client {
    let mut is_armed = true;
    guest(cutting_at(server, move |body| is_fatal(body) && std::mem::take(&mut is_armed)), name)
}

fn is_resumed(heard: &Notification) -> bool {
    matches!(heard, Notification::Resumed { .. })
}

fn info(room: &Room) -> &RoomInfo {
    room.info.as_ref().unwrap()
}

#[test]
fn a_quick_match_survives_the_loss_of_its_answer_or_of_the_match() {
    for is_fatal in [|body: &Body| matches!(body, Body::Done(_)), |body: &Body| matches!(body, Body::Matched(_))] {
        with_lobby(|server| {
            let (mut ada, mut bob) = (cut_once(server, "Ada", is_fatal), guest(server, "Bob"));
            bob.begin_quick_match(pair()).unwrap();
            let seat = ada.quick_match(pair(), TIMEOUT).unwrap();
            wait_for(&mut bob, |heard| matches!(heard, Notification::Matched(his) if his.zone == seat.zone));
            take(&mut ada, &seat);
            let heard = heard_so_far(&mut ada);
            assert!(heard.iter().any(is_resumed) && matches_in(&heard).is_empty(), "{heard:?}");
        });
    }
}

#[test]
fn a_wait_goes_on_after_a_resume_and_a_repeated_match_is_told_once() {
    with_lobby(|server| {
        let mut ada = guest(cutting_at(server, cut_every_other_list()), "Ada");
        ada.begin_quick_match(pair()).unwrap();
        ada.list_rooms(ListRooms::default()).unwrap();
        assert!(heard_so_far(&mut ada).iter().any(is_resumed));

        let mut bob = guest(server, "Bob");
        let seat = bob.quick_match(pair(), TIMEOUT).unwrap();
        wait_for(&mut ada, |heard| matches!(heard, Notification::Matched(_)));
        assert_eq!(ada.list_rooms(ListRooms::default()).unwrap().clients, 2);
        let heard = heard_so_far(&mut ada);
        assert!(heard.iter().any(is_resumed) && matches_in(&heard).is_empty(), "{heard:?}");
        take(&mut ada, &seat);
    });
}

fn cut_every_other_list() -> impl FnMut(&Body) -> bool {
    let mut lists = 0;
    move |body| {
        matches!(body, Body::RoomList(_)) && {
            lists += 1;
            lists % 2 == 1
        }
    }
}

#[test]
fn a_cancel_whose_answer_is_lost_still_cancels() {
    with_lobby(|server| {
        let mut answers = 0;
        let second_answer = move |body: &Body| {
            answers += u32::from(matches!(body, Body::Done(_)));
            matches!(body, Body::Done(_)) && answers == 2
        };
        let (mut ada, mut bob) = (guest(cutting_at(server, second_answer), "Ada"), guest(server, "Bob"));
        ada.begin_quick_match(pair()).unwrap();
        ada.cancel_match().unwrap();
        bob.begin_quick_match(pair()).unwrap();
        let heard = [heard_so_far(&mut bob), heard_so_far(&mut ada)].concat();
        assert!(heard.iter().any(is_resumed) && matches_in(&heard).is_empty(), "{heard:?}");
    });
}

#[test]
fn a_room_whose_reservation_is_lost_is_made_once() {
    with_lobby(|server| {
        let mut ada = cut_once(server, "Ada", |body| matches!(body, Body::RoomCreated(_)));
        let seat = ada.create_room(CreateRoom::default()).unwrap();
        assert_eq!(ada.list_rooms(ListRooms::default()).unwrap().total, 1);
        take(&mut ada, &seat);
    });
}

#[test]
fn a_password_is_needed_once_however_the_link_is_cut() {
    with_lobby(|server| {
        let (mut ada, mut joins) = (guest(server, "Ada"), 0);
        let first_join_and_answers = move |body: &Body| {
            joins += u32::from(matches!(body, Body::Joined(_)));
            matches!((body, joins), (Body::Joined(_), 1) | (Body::Done(_), _))
        };
        let mut bob = guest(cutting_at(server, first_join_and_answers), "Bob");
        let zone_id = host(&mut ada, CreateRoom { password: "key".into(), ..Default::default() });
        bob.join_with(Join { zone_id, password: "key".into(), ..Default::default() }).unwrap();
        bob.set_ready(true).unwrap();
        assert_eq!(heard_so_far(&mut bob).iter().filter(|heard| is_resumed(heard)).count(), 2);
        let members = bob.room().unwrap().members.iter().map(|member| (&*member.name, member.ready));
        assert_eq!(members.collect::<Vec<_>>(), [("Ada", false), ("Bob", true)]);
    });
}

#[test]
fn an_owner_whose_answers_are_all_lost_keeps_the_room_and_each_request_takes_effect() {
    type Step = (fn(&mut Client) -> Result<(), Error>, fn(&Room) -> bool);
    let steps: [Step; 5] = [
        (|ada| ada.set_ready(true), |room| room.members[0].ready),
        (|ada| ada.edit_room(EditRoom { size: Some(2), ..Default::default() }), |room| info(room).size == 2),
        (Client::start_play, |room| info(room).playing),
        (Client::finish_play, |room| !info(room).playing),
        (|ada| ada.kick_member(2, ""), |room| room.members.len() == 1),
    ];
    with_lobby(|server| {
        let mut ada = guest(cutting_at(server, |body| matches!(body, Body::Done(_))), "Ada");
        let mut bob = guest(server, "Bob");
        bob.join(&host(&mut ada, CreateRoom::default())).unwrap();
        for (request, has_taken_effect) in steps {
            request(&mut ada).unwrap();
            let room = ada.room().unwrap();
            assert!(has_taken_effect(room) && room.owner == room.own_number, "{room:?}");
            wait_for(&mut ada, is_resumed);
        }
    });
}

#[test]
fn a_change_that_was_missed_is_told_before_the_resume_ends() {
    with_lobby(|server| {
        let has_a_map =
            |body: &Body| matches!(body, Body::Update(it) if it.room.iter().any(|room| info(room).map == "ice"));
        let (mut ada, mut bob) = (guest(server, "Ada"), cut_once(server, "Bob", has_a_map));
        bob.join(&host(&mut ada, CreateRoom::default())).unwrap();
        ada.edit_room(EditRoom { map: Some("ice".into()), ..Default::default() }).unwrap();
        wait_for(&mut bob, |heard| *heard == Notification::Reconnecting);
        let heard = heard_so_far(&mut bob);
        assert!(heard.iter().take_while(|it| !is_resumed(it)).any(|it| *it == Notification::RoomChanged), "{heard:?}");
        assert_eq!(info(bob.room().unwrap()).map, "ice");
    });
}

#[test]
fn a_kick_that_was_missed_is_told_and_nothing_is_joined() {
    let left = |body: &Body| matches!(body, Body::Left(_));
    let list = |body: &Body| matches!(body, Body::RoomList(_));
    for (is_fatal, is_away_first) in [(left as fn(&Body) -> bool, false), (list, true)] {
        with_lobby(|server| {
            let (mut ada, mut bob) = (guest(server, "Ada"), cut_once(server, "Bob", is_fatal));
            let number = bob.join(&host(&mut ada, CreateRoom::default())).unwrap().room.unwrap().own_number;
            if is_away_first {
                // Bob resumes only while he is called, so he stays away until after the kick.
                let _ = bob.request(Request::ListRooms(ListRooms::default()), Duration::ZERO);
                wait_for_room(&mut ada, |room| room.members.iter().any(|member| member.status() == Status::Away));
            }
            ada.kick_member(number, "bye").unwrap();
            wait_for(&mut bob, |heard| *heard == Notification::Reconnecting);
            let heard = heard_so_far(&mut bob);
            assert!(heard[0] == dismissed("bye") && is_resumed(&heard[1]) && bob.view().is_none(), "{heard:?}");
            assert!(!heard.iter().any(|it| matches!(it, Notification::Joined | Notification::Transferred(_))));
        });
    }
}

#[test]
fn a_kick_between_the_login_and_the_join_of_a_resume_is_told_and_nothing_is_joined() {
    with_lobby(|server| {
        let mut ada = guest(server, "Ada");
        let id = host(&mut ada, CreateRoom::default());
        let kick_at_resume = move |body: &Body| {
            if matches!(body, Body::LoggedIn(logged_in) if logged_in.resumed) {
                ada.kick_member(2, "bye").unwrap();
                // The lobby hears of the kick after the room has answered.
                let began = std::time::Instant::now();
                while ada.list_rooms(ListRooms::default()).unwrap().rooms[0].seats_taken > 1 {
                    assert!(began.elapsed() < TIMEOUT);
                }
            }
            matches!(body, Body::Done(_))
        };
        let mut bob = guest(cutting_at(server, kick_at_resume), "Bob");
        bob.join(&id).unwrap();
        bob.set_ready(true).unwrap();
        let heard = heard_so_far(&mut bob);
        let zone = bob.view().map(|view| &view.zone().id);
        assert!(heard.contains(&dismissed("bye")) && zone.is_none(), "in {zone:?} after {heard:?}");
    });
}
