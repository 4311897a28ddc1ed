//! The thread that keeps this node's place in PostgreSQL, and the orders that it takes.

use std::{
    collections::BTreeSet,
    io,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::keeper::Keeper;
use crate::{
    store::Life,
    support::{Nag, threads},
};

/// However often it is nudged.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const PATIENCE_AT_STOP: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Orders {
    is_nudged: bool,
    pub(super) is_draining: bool,
    pub(super) to_give_up: BTreeSet<(Life, String)>,
    /// A life of which the node has dropped everything, whatever PostgreSQL says of it.
    pub(super) to_retire: Option<Life>,
    /// A lease after the last beat was sent. No other node can give up on this one before.
    pub(super) safe_until: Option<Instant>,
    is_failing: bool,
    is_stopping: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Leases(Arc<(Mutex<Orders>, Condvar)>);

impl Leases {
    pub(super) fn start(&self, keeper: Keeper) -> io::Result<()> {
        let leases = self.clone();
        threads::spawn_vital("lease".into(), move || leases.run(keeper)).map(drop)
    }

    /// Asks for a look at PostgreSQL now, not at the next beat.
    pub(crate) fn nudge(&self) {
        self.order(|_| {});
    }

    pub(crate) fn set_draining(&self, is_draining: bool) {
        self.order(|orders| orders.is_draining = is_draining);
    }

    /// Only once the zone has stopped, and its last save is committed.
    pub(crate) fn give_up(&self, life: Life, zone: String) {
        self.order(|orders| _ = orders.to_give_up.insert((life, zone)));
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.has_lapsed() || self.lock().is_failing
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        self.lock().safe_until.is_some_and(|until| until <= Instant::now())
    }

    /// The node then begins a new life.
    pub(crate) fn retire(&self, life: Life) {
        self.order(|orders| orders.to_retire = Some(life));
    }

    pub(super) fn stop(&self) {
        self.order(|orders| orders.is_stopping = true);
        self.0.1.wait_while_for(&mut self.lock(), |orders| orders.is_stopping, PATIENCE_AT_STOP);
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Orders> {
        self.0.0.lock()
    }

    fn run(&self, mut keeper: Keeper) {
        let (mut nag, mut due) = (Nag::default(), keeper.beat_due());
        loop {
            thread::sleep(SHORTEST_PAUSE);
            let mut orders = self.lock();
            self.0.1.wait_while_until(&mut orders, |orders| !orders.is_nudged, due);
            orders.is_nudged = false;
            let (has_failed, is_stopping) = (orders.is_failing, orders.is_stopping);
            drop(orders);
            let recovered = if has_failed { keeper.records.recover() } else { Ok(()) };
            let outcome = recovered.and_then(|()| if is_stopping { keeper.leave() } else { keeper.round() });
            due = if outcome.is_ok() { keeper.beat_due() } else { Instant::now() + keeper.pace() };
            self.lock().is_failing = outcome.is_err();
            match outcome {
                Ok(()) if has_failed => log::warn!("this node reaches PostgreSQL again"),
                Ok(()) => {}
                Err(error) => nag.warn(format_args!("cannot renew this node's lease: {error}")),
            }
            if is_stopping {
                drop(keeper);
                return self.order(|orders| orders.is_stopping = false);
            }
        }
    }

    fn order(&self, give: impl FnOnce(&mut Orders)) {
        let mut orders = self.lock();
        give(&mut orders);
        orders.is_nudged = true;
        self.0.1.notify_all();
    }
}
