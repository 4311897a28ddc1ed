//! Clusters of real processes, for tests and benchmarks. They must run under `tests/with-stores`.
//!
//! Everything ends when it is dropped, and a node that a panic drops shows the end of its log.
//!
//! ```no_run
//! # use sightgrid_test_game::cluster::Cluster;
//! let cluster = Cluster::new("target/debug/market");
//! let north = cluster.start("north", "[[zone]]\nname = 'a'");
//! let south = cluster.start("south", "cluster.standby = ['a']\n[[zone]]\nname = 'a'");
//! north.postgres().cut();
//! println!("{}", south.get("/api/zones").1);
//! ```

mod node;
mod redis;
mod relay;

use std::{env, path::PathBuf};

use sightgrid_test_kit::Port;
pub use sightgrid_test_kit::{TIMEOUT, eventually};

pub use self::{node::Node, redis::Redis, relay::Relay};

/// A PostgreSQL schema and a Redis server, which its nodes alone use.
pub struct Cluster {
    pub redis: Redis,
    binary: PathBuf,
    schema: String,
    store: String,
    has_relays: bool,
}

impl Cluster {
    /// Each node will reach each store through a [`Relay`] of its own.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let url = env::var("SIGHTGRID_TEST_POSTGRES").expect("run this under tests/with-stores");
        let schema = format!("cluster_{}", rand::random::<u64>());
        let store = format!("{url}&options=-c%20search_path%3D{schema}");
        let cluster = Self { redis: Redis::new(), binary: binary.into(), schema, store, has_relays: true };
        cluster.database().batch_execute(&format!("CREATE SCHEMA {}", cluster.schema)).unwrap();
        cluster
    }

    /// For benchmarks.
    pub fn without_relays(binary: impl Into<PathBuf>) -> Self {
        Self { has_relays: false, ..Self::new(binary) }
    }

    /// Starts a node, and waits until it listens.
    pub fn start(&self, name: &str, toml: &str) -> Node {
        let mut node = self.prepare(name, toml);
        node.start();
        node
    }

    /// A node that has yet to start. Its file is `toml`, with its name, its ports and the stores filled in.
    pub fn prepare(&self, name: &str, toml: &str) -> Node {
        Node::new(self, name, toml.parse().unwrap())
    }

    /// A connection to the cluster's schema, through no relay.
    pub fn database(&self) -> postgres::Client {
        postgres::Client::connect(&self.store, postgres::NoTls).unwrap()
    }
}
