//! Three nodes, each with a zone of its own and on standby for the others'.

use std::{fs, net::SocketAddr, time::Duration};

use sightgrid_sim::Client;
use sightgrid_test_game::cluster::{Cluster, Node, eventually};

pub const ZONES: [&str; 3] = ["north", "south", "west"];
/// Both are on the first node alone.
pub const NEAR: &str = "near";
pub const BANK: &str = "bank";

/// Everyone sees ten others, however many there are.
const FIELD: &str =
    "rules = 'market'\nentry = 'anyone'\nmin = [-50, -50]\nmax = [50, 50]\nview_radius = 150\nmax_in_view = 10";
/// Quick ticks, so that the store sets the pace.
const COUNTER: &str = "rules = 'market'\nentry = 'anyone'\nfree_spawn = true\nview_radius = 1\ntick_rate = 100";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Accounts,
    Guests,
}

pub const KINDS: [Kind; 2] = [Kind::Accounts, Kind::Guests];

pub struct World {
    pub nodes: [Node; 3],
    postmaster: String,
    _cluster: Cluster,
}

impl World {
    pub fn start() -> Self {
        let cluster = Cluster::without_relays(env!("CARGO_BIN_EXE_market"));
        let nodes = ZONES.map(|own| {
            let standby: Vec<_> = ZONES.into_iter().filter(|&zone| zone != own).collect();
            let mut zones = ZONES.map(|zone| (zone, FIELD)).to_vec();
            if own == ZONES[0] {
                zones.extend([(NEAR, FIELD), (BANK, COUNTER)]);
            }
            let zones: String =
                zones.iter().map(|(name, rest)| format!("[[zone]]\nname = '{name}'\n{rest}\n")).collect();
            cluster.start(own, &format!("cluster.standby = {standby:?}\n{zones}"))
        });
        let mut database = cluster.database();
        let backend: i32 = database.query_one("SELECT pg_backend_pid()", &[]).expect("PostgreSQL answers").get(0);
        let postmaster = status(&backend.to_string()).expect("PostgreSQL runs on this Linux machine").swap_remove(1);
        let world = Self { nodes, postmaster, _cluster: cluster };
        world.await_hand_backs();
        world
    }

    pub fn addresses(&self) -> [SocketAddr; 3] {
        self.nodes.each_ref().map(|node| node.tcp)
    }

    /// Waits until each zone is on its own node.
    pub fn await_hand_backs(&self) {
        for node in &self.nodes {
            eventually("a zone to be handed back", || {
                let mut scout = Client::connect(node.tcp).ok()?;
                scout.login(&format!("scout{}", rand::random::<u32>())).and_then(|_| scout.join(&node.name)).ok()?;
                (scout.server() == node.tcp).then_some(())
            });
        }
    }

    /// The CPU time of all PostgreSQL's processes so far, those that have ended included.
    pub fn postgres_cpu(&self) -> Duration {
        let ticks = fs::read_dir("/proc").expect("this is Linux").filter_map(|entry| {
            let pid = entry.ok()?.file_name().into_string().ok()?;
            let fields = status(&pid).filter(|fields| pid == self.postmaster || fields[1] == self.postmaster)?;
            fields[11..15].iter().map(|field| field.parse::<u64>().ok()).sum::<Option<u64>>()
        });
        Duration::from_millis(10 * ticks.sum::<u64>())
    }
}

/// The fields of `/proc/PID/stat` that follow the name.
fn status(pid: &str) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(Into::into).collect())
}

/// A new player, who is in no zone yet.
pub fn log_in(addresses: [SocketAddr; 3], kind: Kind) -> Client {
    let mut client = Client::connect_any(addresses, None).expect("a node listens");
    let name = format!("p{}", rand::random::<u64>());
    match kind {
        Kind::Accounts => client.create_account(&name, "correct horse"),
        Kind::Guests => client.login(&name),
    }
    .expect("it gets in");
    client
}
