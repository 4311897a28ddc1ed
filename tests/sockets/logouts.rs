//! What the end of a session promises, and what the log says of sessions.

use sightgrid::protocol::{Logout, disconnect::Reason};

use crate::{binary::*, support::*};

#[test]
fn logged_out_is_said_only_once_the_last_save_is_on_disk() {
    let world = World::new(SQLITE);
    let server = world.serve();
    let [mut ann, mut bo] = ["ann", "bo"].map(|name| server.sign_up(name));
    let outsider = rusqlite::Connection::open(world.path("s.db")).unwrap();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    carry(&mut ann, "sword");
    let Say::Disconnect(end) = ann.ask(Ask::Logout(Logout {})) else { panic!("not disconnected") };
    assert_eq!((end.reason(), end.detail.contains("last save")), (Reason::TimedOut, true));

    carry(&mut bo, "shield");
    bo.write(&frame(0, Ask::Logout(Logout {})));
    drop(outsider);
    assert_eq!(bo.dropped_for(), Reason::LoggedOut);
    server.signal("KILL");
    server.exit_code();
    let server = world.serve();
    assert_eq!(["ann", "bo"].map(|name| server.sign_in(name).1), ["sword", "shield"]);
}

#[test]
fn each_login_and_logout_is_logged_with_its_address() {
    let world = World::new(SQLITE);
    let server = world.serve();
    server.sign_up("ann").ask(Ask::Logout(Logout {}));
    drop(Peer::player(server.tcp, "b\"o", 0));
    for (name, event) in [
        (r#""ann""#, "has logged in from 127.0.0.1"),
        (r#""ann""#, "from 127.0.0.1 has logged out: it asked to"),
        (r#""b\"o""#, "has logged in from 127.0.0.1"),
        (r#""b\"o""#, "from 127.0.0.1 has logged out: its connection has ended"),
    ] {
        wait_until(|| {
            world.log().lines().any(|line| line.contains("INFO") && line.contains(name) && line.ends_with(event))
        });
    }
}
