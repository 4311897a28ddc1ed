//! Three nodes in one thread, on a virtual clock, with kills, freezes, outages and lost messages.
//!
//! The spaces and zones are the real ones. PostgreSQL, Redis and the clients are models. A seed decides everything, so
//! `SEED=7` repeats a run, and `SEEDS=1000` tries more than the usual few:
//! `SEEDS=1000 cargo test --lib cluster_simulation`.

mod client;
mod database;
mod node;
mod rules;

use std::{env, panic};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use sightgrid_space::Options;

use self::{
    client::Client,
    database::Database,
    node::{Fault, Node},
};
use crate::{Config, Server};

const WORLD: &str = r#"
server = { resume_grace = 3 }
zone = [
  { name = "town", rules = "market", tick_rate = 10, entry = "anyone" },
  { name = "mine", rules = "market", tick_rate = 10, max_players = 3 },
  { name = "port", rules = "market", tick_rate = 10, entry = "anyone" },
  { name = "duel", rules = "market", tick_rate = 10, lasting = false, rooms = true, max_players = 2, linger = 1, reservation_timeout = 4 },
]
"#;

const NODES: usize = 3;
const ACCOUNTS: usize = 4;
/// Two devices share each account, and the rest are guests.
const CLIENTS: usize = 2 * ACCOUNTS + 2;
const STEP_MS: u64 = 20;
const USUAL_SEEDS: u64 = 20;

/// What the nodes and the clients all reach.
struct World {
    now_ms: u64,
    random: Pcg64,
    database: Database,
    /// The share of messages between nodes that Redis loses.
    loss: f64,
}

struct Simulation {
    world: World,
    nodes: Vec<Node>,
    clients: Vec<Client>,
}

impl Simulation {
    fn new(seed: u64, options: &Options) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let loss = [0.0, 0.02, 0.2][random.random_range(0..3)];
        Self {
            world: World { now_ms: 0, random, database: Database::new(ACCOUNTS), loss },
            nodes: (0..NODES).map(|index| Node::new(index, options.clone())).collect(),
            clients: (0..CLIENTS).map(Client::new).collect(),
        }
    }

    fn step(&mut self) {
        self.world.now_ms += STEP_MS;
        for index in 0..NODES {
            let sent = self.nodes[index].step(&mut self.world, &mut self.clients);
            for message in sent {
                for node in &mut self.nodes {
                    if !self.world.random.random_bool(self.world.loss) {
                        node.receive(message.clone());
                    }
                }
            }
            self.nodes.iter().for_each(|node| node.check_holdings(&self.world.database));
        }
        for client in &mut self.clients {
            client.step(&mut self.world, &mut self.nodes);
        }
    }

    fn run_until(&mut self, goal: &str, is_reached: impl Fn(&Self) -> bool) {
        let deadline_ms = self.world.now_ms + 120_000;
        while !is_reached(self) {
            assert!(self.world.now_ms < deadline_ms, "it never happens that {goal}");
            self.step();
        }
    }

    fn run(&mut self) {
        while self.world.now_ms < 40_000 {
            if self.world.random.random_ratio(1, 150) {
                let fault = Fault::pick(&mut self.world.random);
                self.nodes[self.world.random.random_range(0..NODES)].suffer(fault, &mut self.world, &mut self.clients);
            }
            self.step();
        }
        self.world.loss = 0.0;
        self.run_until("every node is back", |it| it.nodes.iter().all(|node| node.is_well(it.world.now_ms)));
        self.clients.iter_mut().for_each(Client::settle_down);
        self.run_until("every player is in a zone", |it| it.clients.iter().all(Client::has_settled));
        self.clients.iter_mut().for_each(Client::go_home);
        self.run_until("no session or room is left", |it| {
            it.nodes.iter().all(Node::is_empty) && it.world.database.held_sessions() == 0
        });
    }
}

#[test]
fn no_coin_is_lost_or_doubled_and_nobody_is_locked_out() {
    let server = Server::new().rules("market", rules::Market::default);
    let options = server.settings(&Config::parse(WORLD, "the world").unwrap()).unwrap().space_options();
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("SEEDS").unwrap_or(USUAL_SEEDS), |seed| seed..seed + 1);
    let (mut migrations, mut trades) = (0, 0);
    for seed in seeds {
        let mut simulation = Simulation::new(seed, &options);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| simulation.run()));
        assert!(outcome.is_ok(), "SEED={seed} fails at {} ms", simulation.world.now_ms);
        migrations += simulation.clients.iter().map(|client| client.migrations).sum::<u32>();
        trades += simulation.world.database.trades;
    }
    assert!(migrations > 0 && trades > 0, "the runs prove nothing: {migrations} migrations, {trades} trades");
}
