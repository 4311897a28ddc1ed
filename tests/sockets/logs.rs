//! What the binary logs.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::SocketAddr,
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::{admin_support::*, support::*};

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
    child.kill().unwrap();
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
