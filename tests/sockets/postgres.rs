//! A server on PostgreSQL: failovers, restarts, poolers, TLS and the URL's options.

use std::{fs, net::TcpListener};

use sightgrid::protocol::disconnect::Reason;

use crate::{binary::*, postgres_support::*, support::*};

const LOCKS: &str = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = 7777";

#[test]
#[ignore = "needs the stores that ./test starts"]
fn after_a_failover_a_server_and_a_node_save_to_the_new_primary() {
    for (keys, connections) in [(String::new(), "1"), (node("north"), "2")] {
        let old = Postgres::new();
        let new = old.replica();
        let world = World::new("");
        world.configure(&old.url().replace(&old.address(), &format!("{},{}", old.address(), new.address())), &keys);
        let server = world.serve();
        let mut ann = server.sign_up("ann");

        // The old primary keeps its connections, and answers writes with SQLSTATE 25006.
        old.turn_on("default_transaction_read_only");
        let end = old.sql("SELECT pg_current_wal_flush_lsn()");
        wait_until(|| new.sql(&format!("SELECT pg_last_wal_replay_lsn() >= '{end}'")) == "t");
        carry(&mut ann, "sword");
        wait_until(|| server.metric("store_failing") == 1);
        new.promote();
        wait_until(|| server.metric("store_failing") == 0 && new.sql(LOCKS) == connections);
        assert!(ann.is_served());
        drop(ann);
        server.stop();
        assert_eq!(world.serve().sign_in("ann").1, "sword");
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_host_that_hangs_does_not_hide_the_next() {
    let postgres = Postgres::new();
    let hung = TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = format!("{},{}", hung.local_addr().unwrap(), postgres.address());
    World::new(&postgres.url()).serve().sign_up("ann");
    assert_eq!(World::new(&postgres.url().replace(&postgres.address(), &hosts)).account_names(), ["ann"]);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_replica_can_be_backed_up_but_not_served() {
    let primary = Postgres::new();
    World::new(&primary.url()).serve().sign_up("ann");
    let replica = primary.replica();
    let world = World::new(&replica.url());
    world.run("backup copy.db").unwrap();
    assert!(world.refusal().contains("read-only"));
    world.configure("sqlite:copy.db", "");
    assert_eq!(world.account_names(), ["ann"]);
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn an_idle_server_takes_its_lock_again_after_a_restart() {
    let postgres = Postgres::new();
    let world = World::new(&postgres.url());
    let server = world.serve();
    postgres.stop();
    postgres.start();
    wait_until(|| postgres.sql(LOCKS) == "1");
    assert!(world.refusal().contains("another server is using"));
    server.sign_up("ann");
    server.stop();
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_server_stops_if_another_has_had_its_store() {
    for has_the_other_gone in [false, true] {
        let postgres = Postgres::new();
        let [world, elsewhere] = [(); 2].map(|()| World::new(&postgres.url()));
        let first = world.serve();
        let mut guest = Peer::player(first.tcp, "guest", 0);
        first.signal("STOP");
        postgres.stop();
        postgres.start();
        let mut second = Some(elsewhere.serve());
        if has_the_other_gone {
            second.take().unwrap().stop();
        }
        first.signal("CONT");
        assert_eq!(guest.dropped_for(), Reason::ShuttingDown);
        drop(guest);
        assert_eq!(first.exit_code(), Some(1));
        assert!(world.log().contains("error: another server has had the store"));
    }
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn a_pooler_must_be_in_session_mode() {
    let postgres = Postgres::new();
    for settings in ["pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 5"] {
        let pooler = postgres.pooler(settings);
        let world = World::new("");
        for keys in [String::new(), node("north")] {
            world.configure(&pooler.url, &keys);
            let refusal = world.refusal();
            assert!(refusal.contains("in transaction mode") && refusal.contains("pool_mode = session"), "{refusal}");
        }
    }

    let pooler = postgres.pooler("pool_mode = session");
    let world = World::new(&pooler.url);
    let server = world.serve();
    carry(&mut server.sign_up("ann"), "sword");
    assert!(world.refusal().contains("another server is using"));
    server.stop();

    let smallest = postgres.pooler("pool_mode = session\ndefault_pool_size = 1");
    drop(pooler);
    assert_eq!(World::new(&smallest.url).serve().sign_in("ann").1, "sword");
}

#[test]
#[ignore = "needs the stores that ./test starts"]
fn each_sslmode_encrypts_and_checks_what_it_should() {
    let postgres = Postgres::new();
    let world = World::new("");
    let [own, stranger] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    fs::write(world.path("own.pem"), own.cert.pem()).unwrap();
    fs::write(world.path("stranger.pem"), stranger.cert.pem()).unwrap();
    // The outcome is whether the connection is encrypted, or else a part of the error.
    let expect = |host: &str, query: &str, expected: Result<bool, &str>| {
        let name = format!("case{}", rand::random::<u32>());
        world.configure(&format!("{}?application_name={name}&{query}", postgres.url().replace("127.0.0.1", host)), "");
        match expected {
            Ok(is_encrypted) => {
                let server = world.serve();
                let sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)";
                assert_eq!(postgres.sql(&format!("{sql} WHERE application_name = '{name}'")) == "t", is_encrypted);
                server.stop();
            }
            Err(cause) => assert!(world.refusal().contains(cause), "{query}"),
        }
    };
    expect("127.0.0.1", "", Ok(false));
    expect("127.0.0.1", "sslmode=require", Err("does not support TLS"));

    postgres.write("db/server.crt", &own.cert.pem());
    postgres.write("db/server.key", &own.signing_key.serialize_pem());
    postgres.turn_on("ssl");
    expect("127.0.0.1", "", Ok(true));
    expect("localhost", "sslmode=prefer&channel_binding=require", Ok(true));
    expect("127.0.0.1", "sslmode=disable", Ok(false));
    expect("127.0.0.1", "sslmode=require", Err("UnknownIssuer"));
    expect("localhost", "sslmode=verify-ca&sslrootcert=own.pem", Ok(true));
    expect("localhost", "sslmode=verify-ca&sslrootcert=stranger.pem", Err("invalid peer certificate"));
    expect("127.0.0.1", "sslmode=verify-full&sslrootcert=own.pem", Ok(true));
    expect("localhost", "sslmode=verify-full&sslrootcert=own.pem", Err("not valid for name"));

    postgres.write("db/pg_hba.conf", "hostnossl all all 127.0.0.1/32 scram-sha-256\n");
    postgres.stop();
    postgres.start();
    expect("127.0.0.1", "", Ok(false));
}

#[test]
fn an_unknown_option_is_named_and_those_of_hosted_databases_are_taken() {
    let check = |query: &str| World::new(&format!("postgres://ann:hunter2@db.invalid/game?{query}")).run("check");
    let error = check("sslmode=require&pool_timeout=5").unwrap_err();
    assert!(error.contains("unknown option `pool_timeout`"), "{error}");
    assert!(!error.contains("password") && !error.contains("hunter2"), "{error}");
    for query in [
        "sslmode=require&channel_binding=require&options=endpoint%3Dep-1",
        "sslmode=require&supa=base-pooler.x&gssencmode=disable",
        "ssl=true&target_session_attrs=primary&keepalives_count=3&client_encoding=UTF8&sslcompression=0",
    ] {
        check(query).unwrap();
    }
}
