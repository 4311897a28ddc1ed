//! Recordings as files: `sightgrid replay`, what is kept out of them, and the disk that they take.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use sightgrid::{
    Config, Running, Server,
    protocol::{self, CreateRoom, EditRoom, Typed, error::Code},
    testing::{Ending, Replay, ReplayError},
};

use crate::{admin_support::*, room_support::*, support::*};

fn record(folder: &Path) -> String {
    format!("record = '{}'\n", folder.display())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn run(file: &Path) -> (Result<Ending, ReplayError>, u64) {
    match Replay::open(&Server::new(), file) {
        Ok(mut replay) => (replay.run(), replay.tick()),
        Err(error) => (Err(error), 0),
    }
}

fn short_recording(folder: &Path) -> Vec<u8> {
    let server = serve("", &record(folder));
    let mut ann = Peer::player(server.tcp(), "ann", 0);
    (1..4).for_each(|x| drop(ann.ask(step(x, 0))));
    drop(ann);
    server.stop().unwrap();
    fs::read(&files(folder)[0]).unwrap()
}

#[test]
fn a_cut_anywhere_leaves_the_whole_ticks_and_a_changed_byte_anywhere_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, copy) = (short_recording(folder.path()), folder.path().join("copy"));
    let run_on = |bytes: &[u8]| fs::write(&copy, bytes).map(|()| run(&copy)).unwrap();
    let (ending, last_tick) = run_on(&whole);
    assert!(ending.unwrap() == Ending::Complete && last_tick > 4);
    let mut reached = Vec::new();
    for length in 0..whole.len() {
        match run_on(&whole[..length]) {
            (Err(ReplayError::Empty), _) if reached.is_empty() => {}
            (Ok(Ending::CutShort), tick) => reached.push(tick),
            other => panic!("cut to {length}: {other:?}"),
        }
        let mut changed = whole.clone();
        changed[length] ^= 1 << (length % 8);
        match run_on(&changed).0 {
            Err(ReplayError::Damaged { offset, .. }) => assert!(offset <= length as u64),
            Err(ReplayError::NotARecording | ReplayError::Newer { .. }) if length < 22 => {}
            other => panic!("byte {length}: {other:?}"),
        }
    }
    assert!(reached.is_sorted() && reached.last() == Some(&last_tick) && reached.contains(&1));
    let after_power_cut = [&whole[..whole.len() - 30], &[0; 4096]].concat();
    assert_eq!(run_on(&after_power_cut).0.unwrap(), Ending::CutShort);
}

#[test]
fn the_command_tells_whole_from_cut_from_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let whole = short_recording(folder.path());
    let mut damaged = whole.clone();
    damaged[whole.len() - 40] ^= 1;
    for (bytes, code, says) in [
        (&whole[..], 0, "every hash matches. The recording is complete"),
        (&whole[..whole.len() - 20], 0, "cut short"),
        (&damaged, 1, "damaged"),
        (b"sightgrid recording 3\n", 1, "newer sightgrid"),
        (b"[server]\n", 1, "not a sightgrid recording"),
    ] {
        fs::write(folder.path().join("copy"), bytes).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
        let output = command.args(["replay", "copy"]).current_dir(&folder).output().unwrap();
        let said = String::from_utf8(if code == 0 { output.stdout } else { output.stderr }).unwrap();
        assert!(output.status.code() == Some(code) && said.contains(says), "{said}");
    }
}

#[test]
fn the_timeline_steps_across_a_sleep_and_back() {
    let folder = tempfile::tempdir().unwrap();
    let server = serve(ADMIN, &format!("tick_rate = 100\n{}", record(folder.path())));
    eventually(|| get(&server, "/api/zones")[0]["tick"] == 1);
    thread::sleep(Duration::from_millis(100));
    drop((Peer::player(server.tcp(), "ann", 0), server));

    let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
    command.args(["replay", "--inspect", "--admin", "127.0.0.1:0"]).args(files(folder.path()));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().nth(2).unwrap().unwrap();
    let admin = line.strip_prefix("listening admin=").unwrap().parse().unwrap();
    let ask = |request, body: &str| serde_json::from_str::<Value>(&http(admin, request, "", body).1).unwrap();
    let go_to = |tick: u64| {
        ask("POST /api/replay", &json!({ "tick": tick }).to_string());
        eventually(|| ask("GET /api/replay", "")["seeking"] == false);
        let zone = &ask("GET /api/zones", "")[0];
        [&zone["tick"], &zone["players"]].map(|number| number.as_u64().unwrap())
    };
    let [woken, players] = go_to(2);
    let (before, refusal) = (go_to(woken - 1), ask("POST /api/drain", ""));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(woken > 10 && players == 1 && before == [1, 0], "{woken} {players} {before:?}");
    assert_eq!(refusal["error"], "this is a replay");
}

#[test]
fn it_is_on_disk_while_the_server_runs_and_holds_no_credential() {
    let folder = tempfile::tempdir().unwrap();
    let keys = format!("{ADMIN}server.admin_token = 'SECRET-admin-token'");
    let server = serve_rooms(&keys, &record(folder.path()));
    let mut ann = Peer::connect(server.tcp());
    let Ask::Login(login) = password("ann", "SECRET account", true) else { panic!() };
    let Say::LoggedIn(logged_in) = ann.ask(Ask::Login(protocol::Login { resumable: true, ..login })) else { panic!() };
    let room = ann.host(CreateRoom { password: "SECRET first".into(), ..Default::default() });
    let mut edit = |text: String| ann.does(Ask::EditRoom(EditRoom { password: Some(text), ..Default::default() }));
    assert_eq!([edit("SECRET".repeat(20)), edit("SECRET second".into())], [Err(Code::InvalidArgument), Ok(())]);
    let mut bo = guest(&server, "bodhi");
    bo.enter(&room, "SECRET second").unwrap();
    let holds = |what: &[u8]| {
        let bytes: Vec<u8> = files(folder.path()).iter().flat_map(|file| fs::read(file).unwrap()).collect();
        bytes.windows(what.len()).any(|window| window == what)
    };
    eventually(|| holds(b"bodhi"));
    assert!(!holds(b"SECRET") && !holds(&logged_in.token));
    assert_eq!(run(&files(folder.path())[0]).0.unwrap(), Ending::CutShort);
}

const ONE_MIB: &str = "limits.recording_mib = 1\nlimits.bytes_per_second = 100_000_000";

fn bytes_in(files: &[PathBuf]) -> u64 {
    files.iter().map(|file| fs::metadata(file).unwrap().len()).sum()
}

fn fill(server: &Running, zone: &str, bytes: usize) {
    let mut ann = guest(server, &format!("ann-{zone}"));
    ann.enter(zone, "").unwrap();
    for _ in 0..bytes / 50_000 {
        let message = Some(Typed { r#type: 1, payload: vec![1; 50_000] });
        ann.ask(Ask::Emit(protocol::Emit { message, ..Default::default() }));
    }
}

#[test]
fn the_oldest_go_to_make_room_but_not_a_panics_and_one_that_takes_half_the_folder_stops() {
    let folder = tempfile::tempdir().unwrap();
    let spared = ["notes.txt", "old.panic.sgrec"].map(|name| folder.path().join(name));
    fs::write(&spared[0], vec![0; 2 << 20]).and_then(|()| fs::write(&spared[1], "")).unwrap();
    let recordings = || files(folder.path()).into_iter().filter(|file| !spared.contains(file)).collect::<Vec<_>>();
    let keys = format!("{ADMIN}{ONE_MIB}");
    let mut made = Vec::new();
    for _ in 0..3 {
        fill(&serve(&keys, &format!("tick_rate = 100\n{}", record(folder.path()))), "field", 400_000);
        made.extend(recordings().into_iter().find(|file| !made.contains(file)));
    }
    assert_eq!(made.iter().map(|file| file.exists()).collect::<Vec<_>>(), [false, true, true]);

    let server = serve(&keys, &record(folder.path()));
    fill(&server, "field", 700_000);
    eventually(|| metric(&server, "recordings_stopped_total") == 1.0);
    let mut bo = Peer::player(server.tcp(), "bo", 0);
    assert!(matches!(bo.ask(step(1, 0)), Say::Done(_)) && get(&server, "/api/zones")[0]["recording"] == false);
    drop((bo, server));
    let last = recordings().into_iter().find(|file| !made.contains(file)).unwrap();
    assert!(matches!(run(&last).0, Ok(Ending::Stopped(cause)) if cause.contains("recording_mib")));
    assert!(made[2].exists() && spared.iter().all(|file| file.exists()));
    assert!(bytes_in(&recordings()) <= 1 << 20);
}

#[test]
fn a_recording_stops_if_those_still_running_fill_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let keys = format!("{ADMIN}{ONE_MIB}");
    let zones = ["b", "c"].map(|name| format!("[[zone]]\nname = '{name}'\n{}", record(folder.path())));
    let server = serve(&keys, &(record(folder.path()) + &zones.concat()));
    ["field", "b", "c"].into_iter().for_each(|zone| fill(&server, zone, 400_000));
    eventually(|| metric(&server, "recordings_stopped_total") == 1.0);
    server.stop().unwrap();
    assert!(files(folder.path()).iter().all(|file| run(file).0.is_ok()));
    assert!(bytes_in(&files(folder.path())) <= 1 << 20);
}

#[test]
fn a_folder_that_cannot_be_made_stops_the_start_and_an_odd_name_stays_inside_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let text = config("", &record(&folder.path().join("file/below")));
    let error = Server::new().start(Config::parse(&text, "w.toml").unwrap()).err().unwrap().to_string();
    assert!(error.contains("`record` folder") && error.contains("below"), "{error}");

    let inner = folder.path().join("a b/ü");
    serve("", &format!("[[zone]]\nname = '../{}'\n{}", "𠀀".repeat(61), record(&inner))).stop().unwrap();
    assert_eq!(run(&files(&inner)[0]).0.unwrap(), Ending::Complete);
}
