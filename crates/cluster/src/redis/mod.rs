//! Carries the [`Bus`] over Redis, with one thread that writes and one that listens.

mod listener;
mod writer;

use std::{sync::Arc, time::Duration};

use redis::{Client, Connection, ConnectionInfo, ErrorKind, RedisError, RedisResult, io::tcp::TcpSettings};
use sightgrid_support::{crypto, threads};

use crate::{Bus, JoinError, Notify, bus::REDIS_TIMEOUT};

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

    pub(crate) fn carry(self, bus: &Bus, cluster_id: &str, node: &str, notify: Notify) -> Result<(), JoinError> {
        let redis = Arc::new(Redis {
            client: self.0,
            prefix: format!("sightgrid:{cluster_id}"),
            node: node.into(),
            bus: bus.clone(),
        });
        redis.check_credentials().map_err(|error| JoinError::Credentials(error.to_string()))?;
        let for_writer = redis.clone();
        threads::spawn_vital("redis-out".into(), move || writer::run(&for_writer))?;
        threads::spawn_vital("redis-in".into(), move || listener::run(&redis, &notify))?;
        Ok(())
    }
}

/// What both threads need: the server, and the names of one cluster's keys and channels in it.
struct Redis {
    client: Client,
    prefix: String,
    /// This node's name.
    node: String,
    bus: Bus,
}

impl Redis {
    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(REDIS_TIMEOUT)?;
        connection.set_read_timeout(Some(REDIS_TIMEOUT))?;
        connection.set_write_timeout(Some(REDIS_TIMEOUT)).map(|()| connection)
    }

    /// Any other failure may pass, so a node starts in spite of it.
    fn check_credentials(&self) -> RedisResult<()> {
        match self.connect().and_then(|mut connection| redis::cmd("PING").exec(&mut connection)) {
            Err(error) if error.kind() == ErrorKind::AuthenticationFailed || error.code() == Some("NOAUTH") => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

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

fn explain(error: &RedisError) -> String {
    if error.is_timeout() {
        format!("no answer in {REDIS_TIMEOUT:?}: it hangs, is cut off, or needs the other of redis:// and rediss://")
    } else {
        error.to_string()
    }
}
