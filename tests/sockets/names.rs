//! Names that look alike.

use std::{fs, process::Command};

use sightgrid::{
    Config, Server,
    protocol::{self, error::Code},
};

use crate::support::*;

const TWINS: [(&str, &[&str]); 9] = [
    ("Anna Lee", &["\u{410}nna Lee", "ann\u{430} lee", "Anna  Lee", "Anna Lee\u{2800}", "Anna\u{3164}Lee"]),
    ("Jo Kay", &["Jo \u{200b} Kay", "\u{2800}Jo Kay", "J\u{200a}o Kay", "Jo Kay\u{1d159}", "J0 Kay"]),
    ("Bill", &["BiII", "Bi11", "B\u{406}LL", "B\u{131}ll", "Bi\u{307}ll"]),
    ("Tom", &["Torn", "\u{422}\u{41e}\u{41c}", "\u{3a4}\u{3bf}m"]),
    ("Nova", &["\u{39d}ova", "No\u{3bd}a", "\u{39d}o\u{3bd}a"]),
    ("Вера", &["Bepa", "ВЕРА "]),
    ("José", &["Jos\u{435}\u{301}", "José\u{301}"]),
    ("O'Hara", &["O\u{2019}Hara", "O`Hara"]),
    ("カロ", &["力口"]),
];

#[test]
fn a_name_that_looks_like_an_accounts_is_taken_and_is_no_way_into_it() {
    let server = serve("", "");
    let attempt = |login| try_login(server.tcp(), login);
    for (name, twins) in TWINS {
        attempt(password(name, "pw", true)).unwrap();
        for twin in twins {
            assert_eq!(attempt(login(twin)), Err(Code::NameTaken), "{twin:?}");
            assert_eq!(attempt(password(twin, "pw", true)), Err(Code::NameTaken), "{twin:?}");
        }
        assert_eq!(attempt(password(twins[0], "pw", false)), Err(Code::BadCredentials), "{name}");
        assert_eq!(attempt(password(&name.to_uppercase(), "pw", false)).unwrap().0, name);
    }
}

#[test]
fn a_name_that_looks_like_a_guests_is_taken_until_it_leaves() {
    let server = serve("", "");
    for (name, twins) in TWINS {
        let mut guest = Peer::player(server.tcp(), name, 0);
        for twin in twins {
            assert_eq!(try_login(server.tcp(), login(twin)), Err(Code::NameTaken), "{twin:?}");
        }
        assert_eq!(try_login(server.tcp(), password(twins[0], "pw", true)), Err(Code::NameTaken), "{name}");
        guest.ask(Ask::Logout(protocol::Logout {}));
        eventually(|| try_login(server.tcp(), login(twins[0])).is_ok());
    }
}

#[test]
fn names_that_look_different_are_all_free() {
    let server = serve("", "");
    let words =
        ["Dan", "Dav", "Dah", "Ali", "All", "Ann", "Änn", "Jo Ann", "JoAnn", "Guy", "Gyu", "Иван", "Ivan", "玩家"];
    let names = words.map(String::from).into_iter().chain((0..=111).map(|n| format!("m{n}")));
    let _online: Vec<_> = names.map(|name| Peer::player(server.tcp(), &name, 0)).collect();
    assert_eq!(try_login(server.tcp(), login("\u{2800}")), Err(Code::InvalidArgument));
}

#[test]
fn of_look_alikes_that_race_one_gets_in() {
    let server = serve("", "");
    let logins =
        [password("ace", "pw", true), password("\u{430}ce", "pw", true), login("a\u{441}e"), login("ac\u{435}")];
    let mut peers = logins.map(|login| {
        let mut peer = Peer::connect(server.tcp());
        peer.write(&frame(1, login));
        peer
    });
    let replies = peers.each_mut().map(|peer| peer.next().unwrap().1);
    assert_eq!(replies.iter().filter(|reply| matches!(reply, Say::LoggedIn(_))).count(), 1, "{replies:?}");
}

#[test]
fn twins_in_an_older_store_keep_their_own_accounts() {
    let twins = [("cyrillic", "\u{430}nn"), ("braille", "ann\u{2800}"), ("blank", "\u{2800}")];
    for format in [1, 2] {
        let folder = tempfile::tempdir().unwrap();
        let (store, world) = (folder.path().join("s.db"), folder.path().join("w.toml"));
        fs::copy(format!("{}/tests/stores/format-{format}.db", env!("CARGO_MANIFEST_DIR")), &store).unwrap();
        fs::write(&world, config("server.store = 'sqlite:s.db'", "")).unwrap();
        let add = "INSERT INTO sightgrid_accounts SELECT ?1, ?2, ?2, password_hash, NULL, 0, 1, state \
            FROM sightgrid_accounts WHERE name = 'ann'";
        for twin in twins {
            rusqlite::Connection::open(&store).unwrap().execute(add, twin).unwrap();
        }
        let operate = |arguments: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_sightgrid"));
            let output = command.arg("account").args(arguments).arg("--config").arg(&world).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        };

        let server = Server::new().start(Config::load(&world).unwrap()).unwrap();
        let enter = |name| try_login(server.tcp(), password(name, "correct horse", false));
        for (id, name) in twins {
            operate(&["ban", name]);
            assert_eq!(enter(name), Err(Code::Forbidden));
            assert_eq!(enter("ANN").unwrap().0, "ann");
            operate(&["unban", "--id", id]);
        }
        drop(server);
        let server = Server::new().start(Config::load(&world).unwrap()).unwrap();
        for (id, name) in twins {
            assert_eq!(try_login(server.tcp(), password(name, "correct horse", false)), Ok((name.into(), id.into())));
        }
        assert_eq!(try_login(server.tcp(), password("\u{391}nn", "pw", true)), Err(Code::NameTaken));
    }
}
