//! The closing of a server's terminal.

use std::io;

use sightgrid::protocol::disconnect::Reason;

use crate::binary::*;

#[test]
fn a_hang_up_is_a_stop_though_the_log_can_no_longer_be_written() {
    let world = World::new(SQLITE);
    let (terminal, stderr) = io::pipe().unwrap();
    // The tests themselves may be running under `nohup`, and a shell cannot undo that.
    let mut command = world.shell(r#"exec perl -e '$SIG{HUP} = "DEFAULT"; exec @ARGV' "$0" serve -c w.toml"#);
    command.stderr(stderr);
    let server = Served::start(command).unwrap();
    let mut ann = server.sign_up("ann");
    carry(&mut ann, "sword");
    drop(terminal);
    // The terminal sends one, and the shell another.
    server.signal("HUP");
    server.signal("HUP");
    assert_eq!(ann.dropped_for(), Reason::ShuttingDown);
    drop(ann);
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(world.serve().sign_in("ann").1, "sword");
}

#[test]
fn under_nohup_a_hang_up_is_ignored() {
    let world = World::new(SQLITE);
    let server = Served::start(world.shell("exec nohup \"$0\" serve -c w.toml 2>log")).unwrap();
    server.signal("HUP");
    assert!(server.sign_up("ann").is_served());
    assert!(!world.log().contains("shutting down"));
    server.stop();
}
