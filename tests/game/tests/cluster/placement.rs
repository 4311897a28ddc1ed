use crate::{sockets::step, support::*};

fn plain_join() -> Ask {
    Ask::Join(protocol::Join::default())
}

/// The zones `a` and `b` take only players that the server has put there, and `b` takes one.
fn guarded_pair(cluster: &Cluster) -> [Node; 2] {
    let zone = |name| format!("{LONG_LEASE}[[zone]]\nname = '{name}'\nrules = 'market'\nmax_speed = 0\n");
    let nodes = meet([cluster.start("north", &zone("a")), cluster.start("south", &(zone("b") + "max_players = 1"))]);
    for node in &nodes {
        await_host(node, "a", "north");
        await_host(node, "b", "south");
    }
    nodes
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn another_node_skips_no_portal_and_a_guest_finds_its_place_again() {
    let cluster = cluster();
    let [north, _south] = guarded_pair(&cluster);
    let (mut peer, ..) = player(&north, guest("ann"));
    sure!(peer.ask(step(700, 0)), Done);
    sure!(peer.ask(Ask::Leave(protocol::Leave {})), Left);
    let mut peer = follow(&sure!(peer.ask(join("b", 0)), Transfer)).0;
    assert_eq!(code(peer.ask(join("b", 0))), Code::Forbidden);

    assert_eq!(enter(&mut peer, plain_join()).avatar.unwrap().pose.unwrap().x, 700);
    let mut peer = follow(&take_portal(&mut peer, "b")).0;
    sure!(peer.ask(plain_join()), Joined);
    let mut peer = follow(&take_portal(&mut peer, "a")).0;
    assert_eq!(sure!(peer.ask(plain_join()), Joined).avatar.unwrap().pose.unwrap().x, 700);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_portal_to_a_full_zone_on_another_node_brings_the_player_back() {
    let cluster = cluster();
    let [north, _south] = guarded_pair(&cluster);
    let mut hermit = follow(&take_portal(&mut player(&north, guest("hermit")).0, "b")).0;
    sure!(hermit.ask(plain_join()), Joined);
    for login in [sign_up("ann"), guest("bo")] {
        let (mut peer, ..) = player(&north, login);
        sure!(peer.ask(step(700, 0)), Done);
        let mut peer = follow(&take_portal(&mut peer, "b")).0;
        assert_eq!(zone_id(&sure!(peer.ask(plain_join()), Transfer).zone), "a");
        let joined = enter(&mut peer, plain_join());
        assert_eq!((zone_id(&joined.zone), items(&joined).len()), ("a", 2));
        assert_eq!(joined.avatar.unwrap().pose.unwrap().x, 700);
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_logout_through_another_node_is_confirmed_only_once_the_holder_has_saved() {
    let cluster = cluster();
    let [north, south] = guarded_pair(&cluster);
    for (name, expected) in [("ann", Reason::LoggedOut), ("bo", Reason::TimedOut)] {
        let _playing = player(&north, sign_up(name));
        let (mut visitor, _) = log_in(south.tcp, sign_in(name));
        if expected == Reason::TimedOut {
            north.postgres().stall();
        }
        assert_eq!(sure!(visitor.ask(Ask::Logout(protocol::Logout {})), Disconnect).reason(), expected);
    }
}
