//! A node's ties to the others: its lease in PostgreSQL, and the directory and messages in Redis.
//!
//! Each has threads of its own, and nothing here blocks its caller once the node has started.

mod bus;
mod connection;
mod directory;
mod keeper;
mod leases;
mod listener;
mod view;
mod watch;

#[allow(missing_docs, clippy::large_enum_variant)]
pub(crate) mod wire {
    include!(concat!(env!("OUT_DIR"), "/sightgrid.cluster.rs"));
}

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

pub(crate) use self::{
    bus::Bus,
    directory::{Directory, Shelf},
    leases::Leases,
    view::{Node, View},
};
use self::{
    keeper::Keeper,
    wire::{Card, Letter, Offer},
};
use crate::{
    store::{Life, Location, Records, StoreError, saved::SavedZone},
    zone::Blueprint,
};

/// `[cluster]`.
pub(crate) struct ClusterSettings {
    pub(crate) node: String,
    pub(crate) directory: redis::Client,
    pub(crate) advertise_tcp: Option<String>,
    pub(crate) advertise_web: Option<String>,
    pub(crate) standby: Vec<String>,
    pub(crate) lease: Duration,
    /// How long a session lasts that no node holds.
    pub(crate) sessions_kept_for: Duration,
}

/// The ports, as really bound.
pub(crate) struct Bound {
    pub(crate) tcp: SocketAddr,
    pub(crate) web: Option<SocketAddr>,
    pub(crate) admin: Option<SocketAddr>,
    pub(crate) is_encrypted: bool,
}

/// What the cluster's threads have to say.
pub(crate) enum Notice {
    Began(Life),
    /// The others have given up on this life, and all that it held may be theirs by now.
    Ended(Life),
    View(View),
    /// The life has this zone's lease, until it gives it up.
    Granted(Life, String, SavedZone),
    Letter(Box<Letter>),
    /// Nothing more will be heard of the others' entries, until each comes again whole.
    DirectoryLost,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum JoinError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    System(#[from] io::Error),
    #[error("another node is named {0:?}: give each a `node` of its own under [cluster]")]
    NodeTaken(String),
    #[error("Redis refuses the user or the password of `directory` under [cluster]: {0}")]
    Credentials(redis::RedisError),
}

type Notify = Arc<dyn Fn(Notice) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Cluster {
    pub(crate) name: String,
    pub(crate) sessions_kept_for: Duration,
    pub(crate) leases: Leases,
    pub(crate) bus: Bus,
}

impl Cluster {
    /// Returns once this node is a member, and has been granted the zones that were free for it.
    pub(crate) fn join(
        settings: ClusterSettings,
        store: &Location,
        card: Card,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, JoinError> {
        let (mut records, notify): (_, Notify) = (Records::open_shared(store, settings.lease)?, Arc::new(notify));
        let ClusterSettings { node: name, directory, sessions_kept_for, .. } = settings;
        connection::check_credentials(&directory).map_err(JoinError::Credentials)?;
        let bus = Bus::start(directory, &records.cluster_id()?, &name, notify.clone())?;
        let leases = Leases::default();
        let mut keeper = Keeper::new(leases.clone(), records, card, sessions_kept_for, bus.clone(), notify);
        keeper.join().and_then(|()| Ok(leases.start(keeper)?)).inspect_err(|_| bus.stop())?;
        Ok(Self { name, sessions_kept_for, leases, bus })
    }
}

/// Dropping it frees this node's zones and sessions at once, rather than when its lease runs out.
pub(crate) struct Membership(pub(crate) Option<Cluster>);

impl Drop for Membership {
    fn drop(&mut self) {
        if let Some(cluster) = &self.0 {
            cluster.leases.stop();
            cluster.bus.stop();
        }
    }
}

impl ClusterSettings {
    pub(crate) fn card(&self, bound: &Bound, zones: &[Blueprint]) -> Card {
        let (tcp_scheme, web_scheme) = if bound.is_encrypted { ("tls", "wss") } else { ("tcp", "ws") };
        let offer = |Blueprint { settings, .. }: &Blueprint| Offer {
            zone: Some(settings.info.clone()),
            lasting: settings.hosting.lasting,
            standby: self.standby.contains(&settings.info.id),
            rooms: settings.hosting.rooms,
            most_seats: settings.most_seats(),
        };
        let web = self.advertise_web.clone().or(bound.web.map(|address| format!("{web_scheme}://{address}/ws")));
        Card {
            name: self.node.clone(),
            tcp: self.advertise_tcp.clone().unwrap_or(format!("{tcp_scheme}://{}", bound.tcp)),
            web: web.unwrap_or_default(),
            admin: bound.admin.map(|address| address.to_string()).unwrap_or_default(),
            lease_ms: self.lease.as_millis() as u64,
            offers: zones.iter().map(offer).collect(),
        }
    }
}
