//! Kills a server at random moments while players trade. `KILLS=200` goes on for longer.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use rand::{RngExt, SeedableRng, seq::IteratorRandom};
use rand_pcg::Pcg64;
use sightgrid::protocol::{Login, client_message::Body, error::Code, login::Credential};
use sightgrid_sim::{Client, Error};
use sightgrid_test_game::{Bag, Give, Mint};

const TIMEOUT: Duration = Duration::from_secs(20);

/// `Child::kill` is SIGKILL.
struct Doomed(Child);

impl Drop for Doomed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

/// It is not resumable, so a kill ends it at once.
fn enter(address: &str, trader: usize, create_account: bool) -> Result<Client, Error> {
    let (name, credential) = (format!("t{trader}"), Some(Credential::Password("pw".into())));
    let mut client = Client::connect(address)?;
    client.request(
        Body::Login(Login { protocol_version: 1, name, credential, create_account, ..Login::default() }),
        TIMEOUT,
    )?;
    client.join("").map(|_| client)
}

/// Gives, and now and then logs out and in, until the server dies. Counts the gifts that were confirmed.
fn trade(
    mut client: Client,
    address: &str,
    trader: usize,
    mut random: Pcg64,
    confirmed: &mut u32,
) -> Result<(), Error> {
    loop {
        let to = client.view().and_then(|view| view.others().map(|seen| seen.id).choose(&mut random)).unwrap_or(0);
        match client.emit(Give { to }) {
            Ok(()) => *confirmed += 1,
            Err(Error::Refused(error)) if error.code() == Code::NotFound => {}
            Err(error) => return Err(error),
        }
        if random.random_bool(0.03) {
            client.logout()?;
            client = enter(address, trader, false)?;
        }
    }
}

fn survives_kills(store: &str) {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Pcg64::seed_from_u64(5));
    let zone = "[[zone]]\nname = 'a'\nrules = 'market'\ntick_rate = 200\nspawn_points = [[0, 0, 0]]";
    fs::write(
        folder.path().join("w.toml"),
        format!("[server]\ntcp = '127.0.0.1:0'\nstore = {{ env = 'STORE' }}\n{zone}"),
    )
    .unwrap();
    let (mut confirmed, kills) = ([0; 4], env::var("KILLS").map_or(12, |kills| kills.parse().unwrap()));
    for round in 0..=kills {
        let mut command = Command::new(env!("CARGO_BIN_EXE_market"));
        command.args(["serve", "--config", "w.toml"]).env("STORE", store).current_dir(folder.path());
        let mut server = Doomed(command.stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = line.strip_prefix("listening tcp=").unwrap();

        let mut traders: Vec<_> =
            (0..confirmed.len()).map(|trader| enter(address, trader, round == 0).unwrap()).collect();
        let mut items = Vec::new();
        for (client, confirmed) in traders.iter().zip(&mut confirmed) {
            let bag: Bag = client.component().unwrap();
            assert!(
                (*confirmed..=*confirmed + 1).contains(&bag.gifts_made),
                "round {round}: {bag:?} after {confirmed} gifts"
            );
            *confirmed = bag.gifts_made;
            items.extend(bag.items);
        }
        let last = traders.last_mut().unwrap();
        last.emit(Give { to: 0 }).unwrap_err();
        let Mint { items_made } = last.view().unwrap().zone_component().unwrap();
        items.sort_unstable();
        assert!(items.into_iter().eq(0..items_made), "round {round}: an item was lost or doubled");

        thread::scope(|scope| {
            for (trader, (client, confirmed)) in traders.into_iter().zip(&mut confirmed).enumerate() {
                let random = Pcg64::from_rng(&mut random);
                scope.spawn(move || {
                    assert!(matches!(trade(client, address, trader, random, confirmed), Err(Error::Io(_))))
                });
            }
            thread::sleep(Duration::from_micros(random.random_range(0..250_000)));
            drop(server);
        });
    }
    println!("{kills} kills, {} gifts", confirmed.iter().sum::<u32>());
    assert!(confirmed.iter().all(|&gifts| gifts > 0));
}

#[test]
fn no_trade_is_lost_or_doubled_on_sqlite() {
    survives_kills("sqlite:market.db");
}

#[test]
#[ignore = "needs the PostgreSQL that ./test starts"]
fn no_trade_is_lost_or_doubled_on_postgres() {
    let (url, schema) = (env::var("SIGHTGRID_TEST_POSTGRES").unwrap(), format!("kills_{}", rand::random::<u64>()));
    postgres::Client::connect(&url, postgres::NoTls)
        .unwrap()
        .batch_execute(&format!("CREATE SCHEMA {schema}"))
        .unwrap();
    survives_kills(&format!("{url}&options=-c%20search_path%3D{schema}"));
}
