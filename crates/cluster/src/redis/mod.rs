//! Carries the [`Bus`] over Redis, with one thread that writes and one that listens.

mod connection;
mod listener;
mod writer;

use std::{io, time::Duration};

use redis::{Client, ConnectionInfo, io::tcp::TcpSettings};
use sightgrid_support::{crypto, threads};

use self::writer::Writer;
use crate::{Bus, JoinError, Notify};

const RETRY_AFTER: Duration = Duration::from_millis(250);

pub struct RedisUrl(Client);

impl RedisUrl {
    /// No error repeats the value, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, String> {
        let wrong = "must be a redis:// or rediss:// URL, with any password percent-encoded";
        match url.split_once("://") {
            Some(("redis", _)) => {}
            Some(("rediss", _)) => crypto::ensure_default(),
            _ => return Err(wrong.into()),
        }
        let info = url.parse::<ConnectionInfo>().map_err(|_| wrong)?;
        let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        Client::open(info).map(Self).map_err(|_| wrong.into())
    }

    pub(crate) fn check_credentials(&self) -> Result<(), JoinError> {
        connection::check_credentials(&self.0).map_err(|error| JoinError::Credentials(error.to_string()))
    }

    pub(crate) fn carry(self, bus: &Bus, cluster_id: &str, node: &str, notify: Notify) -> io::Result<()> {
        let redis_keys = RedisKeys { prefix: format!("sightgrid:{cluster_id}"), own: node.into() };
        let (writer, client) = (Writer { bus: bus.clone(), redis_keys: redis_keys.clone() }, self.0.clone());
        threads::spawn_vital("redis-out".into(), move || writer.run(&client))?;
        let bus = bus.clone();
        threads::spawn_vital("redis-in".into(), move || listener::run(&self.0, &bus, &redis_keys, &notify))?;
        Ok(())
    }
}

/// The names of one cluster's keys and channels.
#[derive(Clone)]
struct RedisKeys {
    prefix: String,
    own: String,
}

impl RedisKeys {
    fn nodes(&self) -> String {
        format!("{}:nodes", self.prefix)
    }

    fn entries(&self, node: &str) -> String {
        format!("{}:entries:{node}", self.prefix)
    }

    fn channel(&self, node: Option<&str>) -> String {
        node.map_or(format!("{}:all", self.prefix), |node| format!("{}:to:{node}", self.prefix))
    }
}
