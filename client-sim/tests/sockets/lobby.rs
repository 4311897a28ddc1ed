//! The calls of the lobby and of a room.

use std::thread;
use std::time::Duration;

use sightgrid::games::arena::Said;
use sightgrid_sim::protocol::{CreateRoom, EditRoom, Join, ListRooms, QuickMatch, error::Code};
use sightgrid_sim::{Audience, Client, Error, Notification};

use crate::rooms::*;
use crate::support::{TIMEOUT, player, wait_for};

#[test]
fn a_room_is_created_from_inside_a_zone_and_joined_with_its_password() {
    with_lobby(|server| {
        let ((mut ada, _), mut bob) = (player(server, "Ada"), guest(server, "Bob"));
        let wanted =
            CreateRoom { title: "Ours".into(), password: "key".into(), message: note("hi"), ..Default::default() };
        let seat = ada.create_room(wanted).unwrap();
        assert_eq!((ada.room(), ada.view().unwrap().zone().id.as_str()), (None, "field"));
        ada.leave().unwrap();
        let id = take(&mut ada, &seat);
        let room = ada.room().unwrap();
        let info = room.info.as_ref().unwrap();
        assert_eq!((&*info.title, info.has_password, &info.message), ("Ours", true, &note("hi")));
        assert_eq!((room.owner, &info.id), (room.own_number, &id));

        assert_eq!(refusal(bob.join(&id)), Some(Code::BadCredentials));
        bob.join_with(Join { zone_id: id, password: "key".into(), message: note("red"), ..Default::default() })
            .unwrap();
        wait_for_room(&mut ada, |room| room.members.iter().map(|it| &it.name).eq(["Ada", "Bob"]));
        bob.leave().unwrap();
        assert_eq!(bob.room(), None);
        assert_eq!(
            refusal(bob.create_room(CreateRoom { template: "no".into(), ..Default::default() })),
            Some(Code::NotFound)
        );
    });
}

#[test]
fn rooms_are_listed_by_page_and_filter() {
    with_lobby(|server| {
        let _hosts = [("One", false), ("Two", false), ("Secret", true)].map(|(title, hidden)| {
            let mut client = guest(server, title);
            host(&mut client, CreateRoom { title: title.into(), hidden, ..Default::default() });
            client
        });
        let mut ada = guest(server, "Ada");
        let mut list = |filter| {
            let page = ada.list_rooms(filter).unwrap();
            (page.rooms.iter().map(|room| &*room.title).collect::<String>(), page)
        };
        let (titles, first) = list(ListRooms { limit: 1, ..Default::default() });
        assert_eq!((&*titles, first.total, first.clients), ("One", 2, 4));
        let (titles, second) = list(ListRooms { after: first.next, ..Default::default() });
        assert_eq!((&*titles, second.next), ("Two", 0));
        assert_eq!(list(ListRooms { title_contains: "tw".into(), ..Default::default() }).0, "Two");
    });
}

#[test]
fn a_quick_match_returns_one_room_to_all_and_starts_when_they_are_ready() {
    with_lobby(|server| {
        let play = |name| {
            let mut client = guest(server, name);
            let seat = client.quick_match(pair(), TIMEOUT).unwrap();
            assert!(matches_in(&heard_so_far(&mut client)).is_empty());
            let id = take(&mut client, &seat);
            client.set_ready(true).unwrap();
            wait_for_room(&mut client, |room| room.owner == 0 && room.info.as_ref().unwrap().playing);
            (id, client)
        };
        let [ada, bob] = thread::scope(|scope| {
            ["Ada", "Bob"].map(|name| scope.spawn(move || play(name))).map(|it| it.join().unwrap())
        });
        assert_eq!(ada.0, bob.0);
    });
}

#[test]
fn a_wait_that_was_cancelled_or_ran_out_matches_nobody() {
    with_lobby(|server| {
        let [mut ada, mut bob, mut eve, mut max] = ["Ada", "Bob", "Eve", "Max"].map(|name| guest(server, name));
        ada.begin_quick_match(pair()).unwrap();
        ada.cancel_match().unwrap();
        assert!(matches!(bob.quick_match(pair(), Duration::from_millis(20)), Err(Error::TimedOut)));
        eve.begin_quick_match(pair()).unwrap();
        let seat = max.quick_match(pair(), TIMEOUT).unwrap();
        wait_for(&mut eve, |heard| matches!(heard, Notification::Matched(hers) if hers.zone == seat.zone));
        assert!(heard_so_far(&mut ada).is_empty() && heard_so_far(&mut bob).is_empty());
        let unknown = QuickMatch { template: "no".into(), ..pair() };
        assert_eq!(refusal(ada.quick_match(unknown, TIMEOUT)), Some(Code::NotFound));
    });
}

#[test]
fn a_match_that_crossed_a_later_request_is_not_taken_for_its_answer() {
    let cancel = |ada: &mut Client| ada.cancel_match().unwrap();
    let ask_again = |ada: &mut Client| assert!(matches!(ada.quick_match(pair(), Duration::ZERO), Err(Error::TimedOut)));
    for later_request in [cancel, ask_again] {
        with_lobby(|server| {
            let [mut ada, mut bob] = ["Ada", "Bob"].map(|name| guest(server, name));
            ada.begin_quick_match(pair()).unwrap();
            let seat = bob.quick_match(pair(), TIMEOUT).unwrap();
            take(&mut bob, &seat);
            later_request(&mut ada);
            assert_eq!(heard_so_far(&mut ada), []);
            if bob.room().unwrap().members.len() > 1 {
                wait_for_room(&mut bob, |room| room.members.len() == 1);
            }
        });
    }
}

#[test]
fn only_the_owner_runs_play_whose_clock_stamps_events() {
    let is_stamped = |client: &mut Client| {
        client.emit_with_echo(Audience::Zone, Said::default()).unwrap();
        heard_so_far(client).iter().find_map(Notification::event::<Said>).unwrap().1.play_time_ms.is_some()
    };
    let state = |client: &Client| {
        let room = client.room().unwrap();
        (room.info.as_ref().unwrap().playing, room.members.iter().filter(|member| member.ready).count())
    };
    with_lobby(|server| {
        let [mut ada, mut bob] = ["Ada", "Bob"].map(|name| guest(server, name));
        bob.join(&host(&mut ada, CreateRoom::default())).unwrap();
        for (ready, count) in [(true, 1), (false, 0), (true, 1)] {
            bob.set_ready(ready).unwrap();
            assert_eq!(state(&bob), (false, count));
        }
        assert!(!is_stamped(&mut ada));
        assert_eq!(refusal(bob.start_play()), Some(Code::Forbidden));
        ada.start_play().unwrap();
        assert_eq!((state(&ada), is_stamped(&mut ada)), ((true, 1), true));
        assert_eq!(refusal(bob.finish_play()), Some(Code::Forbidden));
        ada.finish_play().unwrap();
        assert_eq!((state(&ada), is_stamped(&mut ada)), ((false, 0), false));
    });
}

#[test]
fn an_edit_changes_only_what_it_names() {
    with_lobby(|server| {
        let [mut ada, mut bob] = ["Ada", "Bob"].map(|name| guest(server, name));
        bob.join(&host(&mut ada, CreateRoom { title: "Ours".into(), ..Default::default() })).unwrap();
        let edit = EditRoom { map: Some("ice".into()), ..Default::default() };
        assert_eq!(refusal(bob.edit_room(edit.clone())), Some(Code::Forbidden));
        ada.edit_room(edit).unwrap();
        let info = ada.room().unwrap().info.clone().unwrap();
        assert_eq!((&*info.title, &*info.map), ("Ours", "ice"));
        wait_for_room(&mut bob, |room| room.info.as_ref() == Some(&info));
    });
}

#[test]
fn a_kicked_member_is_told_why_and_stays_logged_in() {
    with_lobby(|server| {
        let [mut ada, mut bob] = ["Ada", "Bob"].map(|name| guest(server, name));
        let id = host(&mut ada, CreateRoom::default());
        let number = bob.join(&id).unwrap().room.unwrap().own_number;
        ada.kick_member(number, "too good").unwrap();
        assert_eq!(ada.room().unwrap().members.len(), 1);
        wait_for(&mut bob, |heard| *heard == dismissed("too good"));
        assert!(bob.view().is_none() && bob.room().is_none());
        assert_eq!(refusal(bob.join(&id)), Some(Code::Forbidden));
        assert_eq!(bob.join("field").unwrap().room, None);
    });
}
