//! Connecting to Redis.

use redis::{Client, Connection, ErrorKind, RedisError, RedisResult};

use crate::bus::REDIS_TIMEOUT;

pub(super) fn connect(client: &Client) -> RedisResult<Connection> {
    let connection = client.get_connection_with_timeout(REDIS_TIMEOUT)?;
    connection.set_read_timeout(Some(REDIS_TIMEOUT))?;
    connection.set_write_timeout(Some(REDIS_TIMEOUT)).map(|()| connection)
}

/// Any other failure may pass, so a node starts in spite of it.
pub(super) fn check_credentials(client: &Client) -> RedisResult<()> {
    match connect(client).and_then(|mut connection| redis::cmd("PING").exec(&mut connection)) {
        Err(error) if error.kind() == ErrorKind::AuthenticationFailed || error.code() == Some("NOAUTH") => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn explain(error: &RedisError) -> String {
    match error.is_timeout() {
        true => {
            format!(
                "no answer in {REDIS_TIMEOUT:?}: it hangs, is cut off, or needs the other of redis:// and rediss://"
            )
        }
        false => error.to_string(),
    }
}
