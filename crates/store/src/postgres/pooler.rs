//! Finds a pooler that lends each transaction whatever connection is free. Through one, a session's lock keeps nobody out.

use std::time::Duration;

use super::{PostgresUrl, StoreError, TIMEOUT, link::PostgresLink};

/// A pooler in session mode that has no second connection to give keeps the client waiting.
const SECOND_SESSION_TIMEOUT: Duration = Duration::from_secs(2);

/// A pooler that picks at random could look innocent once.
const ROUNDS: usize = 4;

pub(crate) fn refuse_transaction_mode(url: &PostgresUrl) -> Result<(), StoreError> {
    if has_sessions(url)? {
        return Ok(());
    }
    Err(StoreError(
        "the URL leads to a pooler in transaction mode, through which two servers could use one store. Connect directly, \
        or in session mode: with Neon, remove `-pooler` from the host; with Supabase, use port 5432; with PgBouncer, set \
        `pool_mode = session`"
            .into(),
    ))
}

/// With real sessions, a client always meets the same backend, and no other client meets it.
fn has_sessions(url: &PostgresUrl) -> Result<bool, StoreError> {
    let mut first = PostgresLink::open(url, TIMEOUT)?;
    let mut second = PostgresLink::open(url, TIMEOUT).ok();
    let own = first.backend(TIMEOUT)?;
    for _ in 0..ROUNDS {
        if first.backend(TIMEOUT)? != own {
            return Ok(false);
        }
        match second.as_mut().map(|second| second.backend(SECOND_SESSION_TIMEOUT)) {
            Some(Ok(other)) if other == own => return Ok(false),
            Some(Err(_)) => second = None,
            _ => {}
        }
    }
    Ok(true)
}
