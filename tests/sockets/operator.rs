//! `sightgrid account` and `sightgrid backup`, on a store that is being served.

use std::{fs, process::Command};

use sightgrid::{
    Config, Server,
    protocol::{disconnect::Reason, error::Code},
};

use crate::support::*;

#[test]
fn an_operator_can_list_export_reset_ban_back_up_and_delete() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("where"), "sqlite:s.db\r\n").unwrap();
    fs::write(folder.path().join("w.toml"), config("server.store = { file = 'where' }", "")).unwrap();
    let run = |script: &str| {
        let mut command = Command::new("sh");
        let output =
            command.args(["-c", script, env!("CARGO_BIN_EXE_sightgrid")]).current_dir(folder.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    };
    assert!(run("\"$0\" account list -c w.toml").unwrap_err().contains("there is no store in"));

    let server = Server::new().start(Config::load(folder.path().join("w.toml")).unwrap()).unwrap();
    let enter = |secret, creates| {
        let mut ann = Peer::connect(server.tcp());
        assert!(matches!(
            (ann.ask(password("Ann", secret, creates)), ann.ask(join("", 250))),
            (Say::LoggedIn(_), Say::Joined(_))
        ));
        ann
    };
    let mut ann = enter("old", true);
    // The commands need no secret but the store's.
    fs::write(
        folder.path().join("w.toml"),
        config("server.store = { file = 'where' }\nserver.admin_token = { env = 'UNSET' }", ""),
    )
    .unwrap();
    run("echo new | \"$0\" account password ann -c w.toml").unwrap();
    assert_eq!(
        (ann.dropped_for(), try_login(server.tcp(), password("ann", "old", false))),
        (Reason::Kicked, Err(Code::BadCredentials))
    );

    let mut ann = enter("new", false);
    run("\"$0\" account -c w.toml ban ANN").unwrap();
    assert_eq!(
        (ann.dropped_for(), try_login(server.tcp(), password("ann", "new", false))),
        (Reason::Kicked, Err(Code::Forbidden))
    );
    assert!(run("\"$0\" account list -c w.toml").unwrap().ends_with("  banned  Ann\n"));
    let export = run("\"$0\" account export ann -c w.toml").unwrap();
    let fields: serde_json::Value = serde_json::from_str(&export).unwrap();
    assert_eq!(fields["may_return_to"][0]["zone"], fields["zone"], "{export}");
    assert!(fields["places"][0]["metres"][0] == 2.5 && !export.contains("argon2"), "{export}");

    run("\"$0\" account unban ann -c w.toml && \"$0\" backup copy.db -c w.toml").unwrap();
    let mut ann = enter("new", false);
    run("\"$0\" account delete ann -c w.toml").unwrap();
    assert_eq!(ann.dropped_for(), Reason::Kicked);
    assert!(run("\"$0\" account export ann -c w.toml").unwrap_err().contains("no account named \"ann\""));
    assert!(run("echo sqlite:copy.db > where && \"$0\" account list -c w.toml").unwrap().ends_with("  active  Ann\n"));
}
