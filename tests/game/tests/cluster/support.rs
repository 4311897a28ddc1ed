use std::net::SocketAddr;

use serde_json::Value;
pub use sightgrid::protocol::{self, disconnect::Reason, error::Code};
use sightgrid::{
    GameMessage,
    protocol::{Emit, Joined, LoggedIn, Login, Transfer, Typed, login::Credential},
};
pub use sightgrid_test_game::cluster::{Cluster, Node, eventually};
use sightgrid_test_game::{Bag, Go};

pub use crate::sockets::{Ask, Peer, Say, code, frame, join, password};

/// `sure!(reply, Joined)` is the reply's content, if it is that.
macro_rules! sure {
    ($reply:expr, $kind:ident) => {
        match $reply {
            Say::$kind(content) => content,
            other => panic!("not {}: {other:?}", stringify!($kind)),
        }
    };
}
pub(crate) use sure;

pub const SHORT_LEASE: &str = "cluster.lease = 4\n";

/// For tests in which no node is to be given up on, however busy the machine is.
pub const LONG_LEASE: &str = "cluster.lease = 60\n";

pub const ROOMS: &str = "[[zone]]\nname = 'den'\nrules = 'market'\nlasting = false\nrooms = true\nmax_players = 4\n";

pub fn cluster() -> Cluster {
    Cluster::new(env!("CARGO_BIN_EXE_market"))
}

pub fn zones(names: &[&str]) -> String {
    let zone = |name| {
        format!("[[zone]]\nname = '{name}'\nrules = 'market'\nentry = 'anyone'\nfree_spawn = true\nmax_speed = 0\n")
    };
    names.iter().map(zone).collect()
}

/// The first hosts the zone `a` and the second `b`, and neither has the other's in its file.
pub fn pair(cluster: &Cluster, keys: &str, more: &str) -> [Node; 2] {
    let nodes = [("north", "a"), ("south", "b")];
    let started = meet(nodes.map(|(node, zone)| cluster.start(node, &format!("{keys}{}{more}", zones(&[zone])))));
    started.iter().for_each(|asked| nodes.iter().for_each(|(host, zone)| await_host(asked, zone, host)));
    started
}

/// As [`pair`], but each stands by for the other's.
pub fn twins(cluster: &Cluster, keys: &str, more: &str) -> [Node; 2] {
    let nodes = meet([("north", "a", "b"), ("south", "b", "a")].map(|(node, own, other)| {
        cluster.start(node, &format!("{keys}cluster.standby = ['{other}']\n{}{more}", zones(&[own, other])))
    }));
    nodes.iter().for_each(|node| await_host(node, "b", "south"));
    nodes
}

/// Waits until each has heard of all.
pub fn meet<const N: usize>(nodes: [Node; N]) -> [Node; N] {
    let has_heard = |node: &Node| listed(node).iter().filter(|other| other["players"].is_number()).count() == N;
    eventually("the nodes to meet", || nodes.iter().all(has_heard).then_some(()));
    nodes
}

pub fn listed(node: &Node) -> Vec<Value> {
    serde_json::from_str(&node.get("/api/nodes").1).unwrap()
}

pub fn await_host(asked: &Node, zone: &str, host: &str) {
    let hosts = |node: &Value| node["name"] == host && node["zones"].as_array().unwrap().contains(&zone.into());
    eventually("a zone's host", || listed(asked).iter().any(hosts).then_some(()));
}

pub fn resumable(login: Ask) -> Ask {
    let Ask::Login(login) = login else { panic!("not a login") };
    Ask::Login(Login { resumable: true, ..login })
}

pub fn guest(name: &str) -> Ask {
    resumable(crate::sockets::login(name))
}

pub fn sign_up(name: &str) -> Ask {
    resumable(password(name, "a good password", true))
}

pub fn sign_in(name: &str) -> Ask {
    resumable(password(name, "a good password", false))
}

pub fn token(token: &[u8]) -> Ask {
    let credential = Some(Credential::Token(token.into()));
    Ask::Login(Login { protocol_version: 1, credential, resumable: true, ..Login::default() })
}

pub fn log_in(address: SocketAddr, login: Ask) -> (Peer, LoggedIn) {
    let mut peer = Peer::connect(address);
    let logged_in = sure!(peer.ask(login), LoggedIn);
    (peer, logged_in)
}

/// As a client would, while a dead node's lease runs out.
pub fn log_in_patiently(address: SocketAddr, login: &Ask) -> (Peer, LoggedIn) {
    eventually("a login", || {
        let mut peer = Peer::connect(address);
        match peer.ask(login.clone()) {
            Say::Error(error) if error.code() == Code::Unavailable => None,
            reply => Some((peer, sure!(reply, LoggedIn))),
        }
    })
}

pub fn follow(transfer: &Transfer) -> (Peer, LoggedIn) {
    log_in(transfer.address.strip_prefix("tcp://").unwrap().parse().unwrap(), token(&transfer.token))
}

/// Follows wherever the `Join` leads.
pub fn enter(peer: &mut Peer, join: Ask) -> Joined {
    eventually("a zone", || match peer.ask(join.clone()) {
        Say::Transfer(transfer) if transfer.address.is_empty() => None,
        Say::Transfer(transfer) => {
            *peer = follow(&transfer).0;
            None
        }
        reply => Some(sure!(reply, Joined)),
    })
}

pub fn player(node: &Node, login: Ask) -> (Peer, LoggedIn, Joined) {
    let (mut peer, logged_in) = log_in(node.tcp, login);
    let joined = sure!(peer.ask(join("", 0)), Joined);
    (peer, logged_in, joined)
}

pub fn emit(message: &impl GameMessage) -> Ask {
    Ask::Emit(Emit { message: Some(Typed::pack(message)), ..Emit::default() })
}

pub fn take_portal(peer: &mut Peer, zone: &str) -> Transfer {
    peer.write(&frame(0, emit(&Go { zone: zone.into() })));
    await_transfer(peer)
}

pub fn await_transfer(peer: &mut Peer) -> Transfer {
    peer.until(|_, _, body| if let Say::Transfer(transfer) = body { Some(transfer) } else { None })
}

/// Each join adds an item, which its zone numbers from zero.
pub fn items(joined: &Joined) -> Vec<u32> {
    joined.avatar.as_ref().unwrap().components.iter().find_map(|it| it.unpack::<Bag>().ok()).unwrap().items
}

pub fn zone_id(zone: &Option<protocol::ZoneInfo>) -> &str {
    &zone.as_ref().unwrap().id
}

/// Waits until all that the player has done is committed.
pub fn await_save(peer: &mut Peer, joined: &Joined) {
    sure!(peer.ask(emit(&sightgrid_test_game::Give { to: joined.avatar.as_ref().unwrap().id })), Done);
}
