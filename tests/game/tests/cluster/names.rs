use crate::support::*;

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_name_that_looks_like_one_on_another_node_is_taken() {
    let cluster = cluster();
    let [north, south] = pair(&cluster, LONG_LEASE, "");
    let _online = [guest("Ann"), sign_up("Bill")].map(|login| player(&north, login));
    for node in [&north, &south] {
        for twin in ["\u{410}nn", "Ann\u{2800}", "BiII", "B\u{406}LL"] {
            for login in [guest(twin), sign_up(twin)] {
                assert_eq!(code(Peer::connect(node.tcp).ask(login)), Code::NameTaken, "{twin:?}");
            }
        }
    }
    for round in 0..10 {
        let mut peers = [north.tcp, south.tcp].map(Peer::connect);
        peers[0].write(&frame(1, guest(&format!("ace {round}"))));
        peers[1].write(&frame(1, guest(&format!("\u{430}ce {round}"))));
        let is_in = peers.each_mut().map(|peer| matches!(peer.next().unwrap().1, Say::LoggedIn(_)));
        assert_ne!(is_in[0], is_in[1]);
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn an_account_that_a_node_of_format_2_makes_during_an_upgrade_has_no_twin() {
    let cluster = cluster();
    let north = cluster.start("north", &format!("{LONG_LEASE}{}", zones(&["a"])));
    let mut older = cluster.database();
    assert_eq!(older.query_one("SELECT max(version) FROM sightgrid_usable_from", &[]).unwrap().get::<_, i64>(0), 2);
    let as_it_writes = "INSERT INTO sightgrid_accounts VALUES ('1', 'Ann', 'ann', NULL, NULL, 0, 1, ''); \
        INSERT INTO sightgrid_sessions VALUES ('guest-1', 'Bo', 'bo', 99, 0, '', NULL, NULL)";
    older.batch_execute(as_it_writes).unwrap();
    for login in [guest("\u{410}nn"), sign_up("\u{410}nn"), guest("BO")] {
        assert_eq!(code(Peer::connect(north.tcp).ask(login)), Code::NameTaken);
    }
    older.batch_execute("DELETE FROM sightgrid_accounts WHERE id = '1'").unwrap();
    log_in(north.tcp, sign_up("\u{410}nn"));
}
