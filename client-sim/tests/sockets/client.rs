//! The blocking client.

use std::io::Write;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use sightgrid_sim::protocol::{self, Pose, client_message, correction::Cause, disconnect::Reason, error::Code};
use sightgrid_sim::{Client, Error, Notification, view::Change};

use crate::support::{SMALL, TIMEOUT, player, wait_for, wait_for_change, with_config, with_server};

fn refusal<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Code {
    match outcome {
        Err(Error::Refused(refusal)) => refusal.code(),
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[test]
fn one_player_sees_another_come_move_and_go() {
    with_server(&format!("{SMALL}spawn_points = [[0, 0, 0]]"), |server| {
        let (mut ada, _) = player(server, "Ada");
        let (mut bob, bob_id) = player(server, "Bob");
        wait_for_change(&mut ada, bob_id, Change::Entered);

        let pose = Pose { x: 30, y: 5, z: -20, yaw: 1000, pitch: 3, roll: 4 };
        bob.move_to(pose).unwrap();
        wait_for_change(&mut ada, bob_id, Change::Moved);
        let seen = ada.view().unwrap().entity(bob_id).unwrap();
        assert_eq!((seen.name.as_str(), seen.pose), ("Bob", pose));

        bob.leave().unwrap();
        assert!(bob.view().is_none());
        wait_for_change(&mut ada, bob_id, Change::Destroyed);
        bob.logout().unwrap();
        assert!(matches!(bob.ping(), Err(Error::Disconnected(end)) if end.reason() == Reason::LoggedOut));
    });
}

#[test]
fn moves_count_again_after_a_correction() {
    with_server("spawn_points = [[0, 0, 0]]", |server| {
        let (mut ada, _) = player(server, "Ada");
        let (mut bob, bob_id) = player(server, "Bob");
        wait_for_change(&mut ada, bob_id, Change::Entered);
        let start = bob.pose().unwrap();
        bob.move_to(Pose { x: 40_000, ..start }).unwrap();
        wait_for(&mut bob, |heard| matches!(heard, Notification::Corrected { cause: Cause::TooFast, .. }));
        assert_eq!(bob.pose(), Some(start));
        bob.move_to(Pose { x: 10, ..start }).unwrap();
        wait_for(&mut ada, |heard| matches!(heard, Notification::Sight { pose, .. } if pose.x == 10));
    });
}

#[test]
fn refusals_are_typed_and_leave_the_connection_open() {
    with_server("max_players = 1", |server| {
        let _ada = player(server, "Ada");
        let mut client = Client::connect(server).unwrap();
        assert_eq!(refusal(client.join("")), Code::NotLoggedIn);
        assert_eq!(refusal(client.login("ADA")), Code::NameTaken);
        assert_eq!(client.login("Bob").unwrap().name, "Bob");
        assert_eq!(refusal(client.join("nowhere")), Code::NotFound);
        assert_eq!(refusal(client.join("field")), Code::Full);
        assert!(matches!(client.move_to(Pose::default()), Err(Error::NotInZone)));
        client.ping().unwrap();
        assert_eq!(client.poll(Duration::ZERO).unwrap(), None);
    });
}

#[test]
fn polling_keeps_a_client_connected_and_silence_does_not() {
    with_config(
        "[server]\ntcp = \"127.0.0.1:0\"\nstore = \"memory\"\nidle_timeout = 3\n[[zone]]\nname = \"field\"",
        |server| {
            let (mut polled, _) = player(server, "Ada");
            let (mut silent, _) = player(server, "Bob");
            silent.set_resume_timeout(Duration::ZERO);
            let began = Instant::now();
            while began.elapsed() < Duration::from_secs(5) {
                polled.poll(Duration::from_secs(5).saturating_sub(began.elapsed())).unwrap();
            }
            polled.ping().unwrap();
            let error = (0..100).find_map(|_| silent.poll(Duration::from_millis(100)).err());
            assert!(matches!(&error, Some(Error::Disconnected(end)) if end.reason() == Reason::TimedOut), "{error:?}");
        },
    );
}

#[test]
fn a_mute_server_times_out_and_another_protocol_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = Client::connect(listener.local_addr().unwrap()).unwrap();
    let (mut stream, _) = listener.accept().unwrap();
    let ping = client_message::Body::Ping(protocol::Ping::default());
    assert!(matches!(client.request(ping, Duration::from_millis(50)), Err(Error::TimedOut)));
    stream.write_all(&b"HTTP/1.1 400 Bad Request\r\n".repeat(4)).unwrap();
    assert!(matches!(client.poll(TIMEOUT), Err(Error::Protocol(_))));
}
