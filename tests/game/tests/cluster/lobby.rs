use std::{collections::BTreeMap, thread, time::Duration};

use sightgrid::protocol::{CreateRoom, Join, ListRooms, QuickMatch, Reservation, RoomList};
use sightgrid_test_game::Book;

use crate::support::*;

fn list(peer: &mut Peer, filter: ListRooms) -> RoomList {
    // The lobby takes only so many requests a second.
    thread::sleep(Duration::from_millis(20));
    sure!(peer.ask(Ask::ListRooms(filter)), RoomList)
}

fn await_match(peer: &mut Peer) -> Reservation {
    peer.until(|_, _, body| if let Say::Matched(seat) = body { Some(seat) } else { None })
}

fn wish(size: u32) -> Ask {
    Ask::QuickMatch(QuickMatch { size, ..QuickMatch::default() })
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn rooms_go_to_the_least_loaded_node_and_are_listed_in_one_order() {
    let cluster = cluster();
    let [north, south] = pair(&cluster, LONG_LEASE, ROOMS);
    let mut makers: Vec<_> = (0..12).map(|n| log_in(north.tcp, guest(&n.to_string())).0).collect();
    let create = |peer: &mut Peer| sure!(peer.ask(Ask::CreateRoom(Default::default())), RoomCreated).room.unwrap().id;
    let rooms: Vec<_> = makers.iter_mut().map(create).collect();
    let counts = || listed(&north).iter().map(|node| node["rooms"].as_u64().unwrap()).collect::<Vec<_>>();
    eventually("the counts", || (counts().iter().sum::<u64>() == 12).then_some(()));
    assert!(counts()[0] >= 2 && counts()[1] >= 6, "{:?}", counts());

    let (mut looker, _) = log_in(south.tcp, guest("looker"));
    let is_whole = |list: &RoomList| (list.total, list.clients) == (12, 13);
    let mut page = eventually("the list", || {
        Some(list(&mut looker, ListRooms { limit: 5, ..Default::default() })).filter(is_whole)
    });
    let mut seen = page.rooms.clone();
    while page.next != 0 {
        page = list(&mut looker, ListRooms { limit: 5, after: page.next, ..Default::default() });
        seen.extend(page.rooms.clone());
    }
    assert!(seen.iter().map(|room| &room.id).eq(&rooms));
    for (maker, room) in makers.iter_mut().zip(&rooms) {
        let room = enter(maker, join(room, 0)).room.unwrap();
        assert_eq!((room.members.len(), room.owner), (1, room.own_number));
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_room_on_another_node_keeps_its_password_and_its_size() {
    let cluster = cluster();
    let [north, south] = meet(
        [("north", "a", ""), ("south", "b", ROOMS)]
            .map(|(node, zone, more)| cluster.start(node, &format!("{LONG_LEASE}{}{more}", zones(&[zone])))),
    );
    let (mut ann, _) = log_in(north.tcp, guest("ann"));
    let create = |size| Ask::CreateRoom(CreateRoom { size, password: "open up".into(), ..CreateRoom::default() });
    assert_eq!(code(ann.ask(create(5))), Code::InvalidArgument);
    let room = sure!(ann.ask(create(2)), RoomCreated).room.unwrap().id;

    let mut bo = follow(&sure!(log_in(north.tcp, sign_up("bo")).0.ask(join(&room, 0)), Transfer)).0;
    assert_eq!(code(bo.ask(join("", 0))), Code::BadCredentials);
    sure!(bo.ask(Ask::Logout(Default::default())), Disconnect);
    // Having asked for it must not have made the room its saved zone, which needs no password.
    let (mut bo, logged_in) = log_in(south.tcp, sign_in("bo"));
    assert_eq!(zone_id(&logged_in.zone), "a");
    let knock = Ask::Join(Join { zone_id: room.clone(), password: "open up".into(), ..Join::default() });
    sure!(bo.ask(knock.clone()), Joined);
    assert_eq!(code(log_in(south.tcp, guest("cy")).0.ask(knock)), Code::Full);
    enter(&mut ann, join(&room, 0));
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn those_who_wait_on_any_node_are_each_matched_once() {
    let cluster = cluster();
    let nodes = pair(&cluster, LONG_LEASE, ROOMS);
    let mut peers: Vec<_> = (0..30).map(|n| log_in(nodes[n % 2].tcp, guest(&n.to_string())).0).collect();
    peers.iter_mut().for_each(|peer| peer.write(&frame(0, wish(3))));
    let mut rooms = BTreeMap::<_, u32>::new();
    for peer in &mut peers {
        let room = await_match(peer).room.unwrap().id;
        assert_eq!(enter(peer, join(&room, 0)).room.unwrap().members.len(), 3);
        *rooms.entry(room).or_default() += 1;
    }
    assert_eq!(Vec::from_iter(rooms.values().copied()), [3; 10]);
    let (mut stranger, _) = log_in(nodes[0].tcp, guest("stranger"));
    let mut reply = stranger.ask(join(rooms.keys().next().unwrap(), 0));
    if let Say::Transfer(transfer) = &reply {
        reply = follow(transfer).0.ask(join("", 0));
    }
    assert_eq!(code(reply), Code::Forbidden);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_wait_goes_along_to_another_node_and_a_cancelled_one_is_not_matched() {
    let cluster = cluster();
    let [north, south] = pair(&cluster, LONG_LEASE, ROOMS);
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| log_in(south.tcp, guest(name)).0);
    sure!(bo.ask(wish(2)), Done);
    sure!(bo.ask(Ask::CancelMatch(Default::default())), Done);
    sure!(ann.ask(wish(2)), Done);
    enter(&mut ann, join("a", 0));
    let (mut cy, _) = log_in(north.tcp, guest("cy"));
    cy.write(&frame(0, wish(2)));
    assert_eq!(await_match(&mut ann).room.unwrap().id, await_match(&mut cy).room.unwrap().id);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn one_key_books_one_instance_from_any_node() {
    let cluster = cluster();
    let nodes = pair(&cluster, LONG_LEASE, ROOMS);
    let mut peers: Vec<_> = (0..8).map(|n| player(&nodes[n % 2], guest(&n.to_string())).0).collect();
    for (n, peer) in peers.iter_mut().enumerate() {
        peer.write(&frame(0, emit(&Book { template: "den".into(), key: format!("party {}", n / 2) })));
    }
    let arrive = |peer: &mut Peer| {
        let transfer = await_transfer(peer);
        if !transfer.address.is_empty() {
            *peer = follow(&transfer).0;
        }
        sure!(peer.ask(join("", 0)), Joined).zone.unwrap().id
    };
    let mut rooms: Vec<_> = peers.iter_mut().map(arrive).collect();
    assert!(rooms.chunks(2).all(|party| party[0] == party[1] && party[0].starts_with("den-")), "{rooms:?}");
    rooms.dedup();
    assert_eq!(rooms.len(), 4);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_seat_that_is_given_up_is_filled_from_any_node() {
    let cluster = cluster();
    let nodes = pair(&cluster, LONG_LEASE, ROOMS);
    let mut ann = log_in(nodes[0].tcp, guest("ann")).0;
    let mut opponent = log_in(nodes[1].tcp, guest("first")).0;
    [&mut ann, &mut opponent].into_iter().for_each(|peer| peer.write(&frame(0, wish(2))));
    let room = await_match(&mut ann).room.unwrap().id;
    enter(&mut ann, join(&room, 0));
    assert_eq!(await_match(&mut opponent).room.unwrap().id, room);
    for n in 0..4 {
        let mut next = log_in(nodes[n % 2].tcp, guest(&n.to_string())).0;
        sure!(next.ask(wish(2)), Done);
        opponent.ask(if n < 2 { Ask::CancelMatch(Default::default()) } else { Ask::Logout(Default::default()) });
        assert_eq!(await_match(&mut next).room.unwrap().id, room);
        opponent = next;
    }
    assert_eq!(enter(&mut opponent, join(&room, 0)).room.unwrap().members.len(), 2);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_player_whose_opponent_stays_on_another_node_is_told_to_ask_again() {
    let cluster = cluster();
    let nodes = pair(&cluster, LONG_LEASE, &format!("{ROOMS}reservation_timeout = 8\n"));
    let [mut ann, mut absent] = [0, 1].map(|n| log_in(nodes[n].tcp, guest(&n.to_string())).0);
    [&mut ann, &mut absent].into_iter().for_each(|peer| peer.write(&frame(0, wish(2))));
    let room = await_match(&mut ann).room.unwrap().id;
    enter(&mut ann, join(&room, 0));
    ann.until(|_, _, body| matches!(body, Say::Left(_)).then_some(()));
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn nodes_share_rooms_through_a_redis_user_with_only_the_documented_rights() {
    let manual = include_str!("../../../../docs/cluster.md");
    let command = manual.lines().map(str::trim).find(|line| line.starts_with("ACL SETUSER")).expect("an ACL");
    let cluster = cluster();
    assert_eq!(cluster.redis.ask(command).as_deref(), Some("+OK"));
    assert_eq!(cluster.redis.ask("ACL SETUSER default off").as_deref(), Some("+OK"));
    let directory = format!("cluster.directory = 'redis://sightgrid:PASSWORD@{}/1'\n", cluster.redis.address());
    let nodes = pair(&cluster, &format!("{LONG_LEASE}{directory}"), ROOMS);
    let [mut ann, mut bo] = [0, 1].map(|n| log_in(nodes[n].tcp, guest(&n.to_string())).0);
    [&mut ann, &mut bo].into_iter().for_each(|peer| peer.write(&frame(0, wish(2))));
    assert_eq!(await_match(&mut ann).room.unwrap().id, await_match(&mut bo).room.unwrap().id);
    for node in &nodes {
        assert!(!node.log().contains("Redis"), "{}", node.log());
    }
}
