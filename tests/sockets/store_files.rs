//! What is done to a SQLite store's files behind its server's back.

use std::{env, fs};

use sightgrid::protocol::disconnect::Reason;

use crate::binary::*;

const NESTED: &str = "sqlite:data/s.db";

#[test]
fn a_store_that_loses_its_files_under_the_server_loses_nothing() {
    for mishap in [
        "rm data/s.db",
        "rm data/s.db-wal",
        "rm data/s.db-shm",
        "rm data/s.db*",
        "mv data gone",
        "mv data/s.db moved.db",
        "mv early.db data/s.db",
    ] {
        let world = World::new(NESTED);
        fs::create_dir(world.path("data")).unwrap();
        let server = world.serve();
        let mut ann = server.sign_up("ann");
        world.run("backup early.db").unwrap();
        server.sign_up("bo");
        // It is frozen, so that it cannot mend one file while the next is being deleted.
        server.signal("STOP");
        assert!(world.shell(mishap).status().unwrap().success());
        server.signal("CONT");
        carry(&mut ann, "sword");
        wait_until(|| world.log().contains("with nothing lost") && server.metric("store_pending_saves") == 0);
        server.sign_up("cy");
        drop(server);
        assert_eq!(world.account_names(), ["ann", "bo", "cy"], "{mishap}");
        assert_eq!(world.serve().sign_in("ann").1, "sword", "{mishap}");
        assert_eq!(world.log().contains("s.db.replaced-"), mishap.contains("early"));
    }
}

#[test]
fn a_store_that_is_deleted_just_before_a_stop_is_put_back() {
    let world = World::new(SQLITE);
    let server = world.serve();
    server.sign_up("ann");
    server.signal("STOP");
    assert!(world.shell("rm s.db*").status().unwrap().success());
    server.signal("TERM");
    server.signal("CONT");
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(world.account_names(), ["ann"]);
}

#[test]
fn a_store_that_is_overwritten_stops_its_server_and_is_not_corrupted() {
    let world = World::new(SQLITE);
    let server = world.serve();
    server.sign_up("ann");
    world.run("backup copy.db").unwrap();
    let mut bo = server.sign_up("bo");
    wait_until(|| server.metric("store_pending_saves") == 0);
    fs::copy(world.path("copy.db"), world.path("s.db")).unwrap();
    assert_eq!(bo.dropped_for(), Reason::ShuttingDown);
    drop(bo);
    assert_eq!(server.exit_code(), Some(1));
    assert!(world.log().contains("has been overwritten"));
    assert!(fs::read(world.path("s.db")).unwrap() == fs::read(world.path("copy.db")).unwrap());
}

#[test]
fn deleting_the_lock_file_lets_no_second_server_in() {
    let world = World::new(SQLITE);
    let server = world.serve();
    if cfg!(target_os = "linux") && env::var_os("SIGHTGRID_PORTABLE").is_none() {
        server.signal("STOP");
        fs::remove_file(world.path("s.db-lock")).unwrap();
        assert!(world.refusal().contains("another server is using"));
        server.signal("CONT");
    } else {
        fs::remove_file(world.path("s.db-lock")).unwrap();
    }
    wait_until(|| world.path("s.db-lock").exists());
    assert!(world.refusal().contains("another server is using"));
    server.stop();
}

#[test]
fn a_copy_over_a_crashed_store_is_refused_until_the_stale_log_has_gone() {
    for is_plain_copy in [false, true] {
        let world = World::new(SQLITE);
        let server = world.serve();
        server.sign_up("ann");
        server.stop();
        if is_plain_copy {
            fs::copy(world.path("s.db"), world.path("copy.db")).unwrap();
        } else {
            world.run("backup copy.db").unwrap();
        }
        world.serve().sign_up("bo");
        fs::copy(world.path("copy.db"), world.path("s.db")).unwrap();

        assert!(world.refusal().contains("s.db-wal"));
        assert!(world.run("account list").unwrap_err().contains("s.db-wal"));
        fs::remove_file(world.path("s.db-wal")).unwrap();
        assert_eq!(world.account_names(), ["ann"]);
        world.serve().sign_in("ann");
    }
}

#[test]
fn a_store_fits_its_own_log_after_checkpoints_and_a_crash_but_an_earlier_copy_does_not() {
    let world = World::new(SQLITE);
    let server = world.serve();
    let mut ann = server.sign_up("ann");
    fs::copy(world.path("s.db"), world.path("early.db")).unwrap();
    for item in ["a", "b", "c"] {
        rusqlite::Connection::open(world.path("s.db")).unwrap().execute_batch("PRAGMA wal_checkpoint(FULL)").unwrap();
        carry(&mut ann, item);
        let payload = format!("\"payload_hex\": \"{:x}\"", item.as_bytes()[0]);
        wait_until(|| world.run("account export ann").unwrap().contains(&payload));
    }
    drop(server);

    fs::rename(world.path("s.db"), world.path("own.db")).unwrap();
    assert!(world.refusal().contains("s.db-wal"));
    fs::rename(world.path("early.db"), world.path("s.db")).unwrap();
    assert!(world.refusal().contains("s.db-wal"));
    fs::rename(world.path("own.db"), world.path("s.db")).unwrap();
    assert_eq!(world.serve().sign_in("ann").1, "c");
}
