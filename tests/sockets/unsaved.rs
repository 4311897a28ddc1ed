//! A stop while the store is failing.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{binary::*, postgres_support::*};

fn lock(world: &World) -> rusqlite::Connection {
    let outsider = rusqlite::Connection::open(world.path("s.db")).unwrap();
    outsider.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    outsider
}

/// Ann has a sword in the store, and gives it to bo while that is failing. The server is then told to stop.
fn trade_during<T>(world: &World, fail: impl FnOnce() -> T) -> (Served, T) {
    let server = world.serve();
    let mut ann = server.sign_up("ann");
    carry(&mut ann, "sword");
    let mut bo = server.sign_up("bo");
    wait_until(|| world.run("account export ann").unwrap().contains("payload_hex"));
    let fault = fail();
    carry(&mut ann, "nothing");
    carry(&mut bo, "sword");
    server.signal("TERM");
    drop([ann, bo]);
    wait_until(|| world.log().contains("are kept in"));
    (server, fault)
}

fn items(world: &World) -> [String; 2] {
    let server = world.serve();
    ["ann", "bo"].map(|name| server.sign_in(name).1)
}

#[test]
fn what_the_store_did_not_take_is_applied_at_the_next_start() {
    let world = World::new(SQLITE);
    let (server, outsider) = trade_during(&world, || lock(&world));
    assert_eq!(server.exit_code(), Some(1));
    let [file] = &world.files(".unsaved")[..] else { panic!("there is not one file") };
    assert!(world.log().lines().last().unwrap().contains(file));
    assert_eq!(fs::metadata(world.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
    drop(outsider);

    let whole = fs::read(world.path(file)).unwrap();
    fs::write(world.path(file), &whole[..whole.len() - 1]).unwrap();
    assert!(world.refusal().contains("is damaged"));
    fs::write(world.path(file), whole).unwrap();
    assert_eq!(items(&world), ["nothing", "sword"]);
    assert!(world.files(".unsaved").is_empty());
}

#[test]
fn a_store_that_recovers_during_the_stop_leaves_no_file() {
    let world = World::new(SQLITE);
    let (server, outsider) = trade_during(&world, || lock(&world));
    drop(outsider);
    assert_eq!(server.exit_code(), Some(0));
    assert!(world.files(".unsaved").is_empty());
    assert_eq!(items(&world), ["nothing", "sword"]);
}

#[test]
fn it_is_not_applied_to_a_restored_store() {
    let world = World::new(SQLITE);
    drop(trade_during(&world, || {
        world.run("backup copy.db").unwrap();
        lock(&world)
    }));
    world.run("restore copy.db").unwrap();
    assert_eq!(items(&world), ["sword", ""]);
    assert!(world.log().contains(".unsaved is left alone"));
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_server_and_a_node_that_stop_without_postgres_lose_nothing() {
    for keys in [String::new(), node("north")] {
        let postgres = Postgres::new();
        let world = World::new("");
        world.configure(&postgres.url(), &keys);
        drop(trade_during(&world, || postgres.stop()));
        postgres.start();
        assert_eq!(items(&world), ["nothing", "sword"]);
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn no_half_of_a_trade_is_applied_once_the_other_has_played_elsewhere() {
    let postgres = Postgres::new();
    let [world, elsewhere] = [(); 2].map(|()| World::new(&postgres.url()));
    drop(trade_during(&world, || postgres.stop()));
    postgres.start();
    let other = elsewhere.serve();
    assert_eq!(other.sign_in("ann").1, "sword");
    other.stop();
    assert_eq!(items(&world), ["sword", ""]);
    assert!(world.log().contains("\"ann\" has logged in on another server"));
    assert_eq!(world.files(".refused").len(), 1);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn the_working_directory_takes_the_file_if_the_configurations_folder_cannot() {
    let postgres = Postgres::new();
    let world = World::new(&postgres.url());
    let serve = || Served::start(world.shell("mkdir etc; cp w.toml etc; exec \"$0\" serve -c etc/w.toml")).unwrap();
    let server = serve();
    let mut ann = server.sign_up("ann");
    // Root could write to a folder that is only read-only.
    fs::remove_dir_all(world.path("etc")).unwrap();
    postgres.stop();
    carry(&mut ann, "sword");
    server.signal("TERM");
    wait_until(|| !world.files(".unsaved").is_empty());
    drop(server);
    postgres.start();
    assert_eq!(serve().sign_in("ann").1, "sword");
}
