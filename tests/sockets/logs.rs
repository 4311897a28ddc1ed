//! What the binary logs.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::SocketAddr,
    process::{Command, Stdio},
    thread,
};

use serde_json::Value;
use sightgrid::protocol::disconnect::Reason;

use crate::{admin_support::*, binary::*, support::*};

/// All that it logs at the level `warn` while it is sent a kick and 200 requests from another site.
fn log(format: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("w.toml"), config(ADMIN, "")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
    command.args(["serve", "-c", "w.toml", "--log-format", format]).env("RUST_LOG", "warn").current_dir(&folder);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let ports = line.strip_prefix("listening tcp=").unwrap().split(" admin=").map(|it| it.parse().unwrap());
    let [tcp, admin] = ports.collect::<Vec<SocketAddr>>()[..] else { panic!("{line}") };
    let _ann = Peer::player(tcp, "ann", 0);
    let kick = r#"{"entity": 1, "reason": "said \"}\""}"#;
    assert_eq!(http(admin, "POST /api/zones/field/kick", "X-Operator: Zo%C3%AB%0Aroot\r\n", kick).0, 200);
    (0..200).for_each(|_| assert_eq!(http(admin, "GET /", "Host: other.example\r\n", "").0, 403));
    signal(&child, "TERM");
    String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().lines().map(Into::into).collect()
}

fn check(messages: &[&str]) {
    assert!(
        messages[0].starts_with("127.0.0.1:") && messages[0].contains(r#" as "Zoë\nroot" kicks "ann""#),
        "{messages:?}"
    );
    assert!(messages[0].ends_with(r#"from zone "field": "said \"}\"""#), "{messages:?}");
    assert!(messages[1].contains("other.example") && (10..30).contains(&messages.len()), "{messages:?}");
}

#[test]
fn text_says_who_did_what_and_backs_off() {
    check(&log("text").iter().map(|line| line.split_once("] ").unwrap().1).collect::<Vec<_>>());
}

#[test]
fn json_says_the_same() {
    let lines: Vec<Value> = log("json").iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["level"], &lines[0]["target"], &lines[1]["level"]], ["info", "audit", "warn"]);
    assert!(lines[0]["time"].as_str().unwrap().ends_with('Z'));
    check(&lines.iter().map(|line| line["message"].as_str().unwrap()).collect::<Vec<_>>());
}

/// Has operators' announcements logged until lines are dropped.
fn overflow_the_log(server: &Served) {
    let announcement = serde_json::json!({ "text": "a".repeat(500) }).to_string();
    wait_until(|| {
        for _ in 0..100 {
            assert_eq!(http(server.admin, "POST /api/announce", "", &announcement).0, 200);
        }
        server.metric("log_lines_dropped_total") > 0
    });
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_play_nor_a_stop() {
    let world = World::new(SQLITE);
    let (_unread, stderr) = io::pipe().unwrap();
    let mut command = world.serve_command();
    command.stderr(stderr);
    let server = Served::start(command).unwrap();
    overflow_the_log(&server);
    let mut ann = server.sign_up("ann");
    carry(&mut ann, "sword");
    server.signal("TERM");
    assert_eq!(ann.dropped_for(), Reason::ShuttingDown);
    drop(ann);
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(world.serve().sign_in("ann").1, "sword");
}

#[test]
fn a_log_that_flows_again_says_how_many_lines_it_lacks() {
    let world = World::new("memory");
    let (reader, stderr) = io::pipe().unwrap();
    let mut command = world.serve_command();
    command.stderr(stderr);
    let server = Served::start(command).unwrap();
    overflow_the_log(&server);
    let expected = format!("] {} lines of the log were dropped", server.metric("log_lines_dropped_total"));
    let reader = thread::spawn(move || BufReader::new(reader).lines().any(|line| line.unwrap().contains(&expected)));
    wait_until(|| reader.is_finished());
    assert!(reader.join().unwrap());
}

#[test]
fn a_failed_start_exits_though_its_error_cannot_be_written() {
    let world = World::new("nonsense");
    let (_unread, mut stderr) = std::os::unix::net::UnixStream::pair().unwrap();
    stderr.set_nonblocking(true).unwrap();
    while stderr.write(b"full").is_ok() {}
    stderr.set_nonblocking(false).unwrap();
    let mut child = world.serve_command().stderr(std::os::fd::OwnedFd::from(stderr)).spawn().unwrap();
    wait_until(|| child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(2));
}
