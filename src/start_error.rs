use std::{
    io::{self, ErrorKind},
    net::SocketAddr,
};

use sightgrid_cluster::JoinError;

use crate::{ConfigError, StoreError};

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The configuration is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The rules declare two messages with one type hash, or two handlers for one message.
    #[error("{0}")]
    Rules(String),
    /// A port cannot be listened on.
    #[error("cannot listen on {address}: {}. {}", .cause, advice(.key, .cause))]
    #[non_exhaustive]
    Listen {
        /// The setting under `[server]` that gives the address.
        key: &'static str,
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// The store cannot be opened, or is from a newer release.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The node cannot join its cluster: another has its name, or Redis refuses its password.
    #[error("{0}")]
    Cluster(String),
    /// The system refused a thread or a descriptor.
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

pub(crate) fn cannot_join(error: JoinError) -> StartError {
    match error {
        JoinError::Store(error) => error.into(),
        JoinError::System(error) => error.into(),
        other => StartError::Cluster(other.to_string()),
    }
}

fn advice(key: &str, cause: &io::Error) -> String {
    let first = match cause.kind() {
        ErrorKind::AddrInUse => "Stop the program that has the port, or set",
        ErrorKind::PermissionDenied => "A port under 1024 needs privileges (CAP_NET_BIND_SERVICE on Linux). Or set",
        _ => "Set",
    };
    format!("{first} `{key}` under [server] to another address (port 0 picks a free one) in the file given to --config")
}

pub(crate) fn cannot_listen(key: &'static str, address: SocketAddr) -> impl Fn(io::Error) -> StartError {
    move |cause| StartError::Listen { key, address, cause }
}
