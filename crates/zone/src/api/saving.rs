use std::collections::VecDeque;

use crate::{Rules, Zone, ZoneError, rules::downcast};

const MAX_WAITING: usize = 65_536;

type Callback = Box<dyn FnOnce(&mut dyn Rules, &mut Zone) + Send>;

/// Callbacks that wait for the store, numbered in order.
#[derive(Default)]
pub(crate) struct Receipts {
    waiting: VecDeque<Callback>,
    confirmed: u64,
    reported: u64,
}

impl Receipts {
    pub(crate) fn take_unreported(&mut self) -> Option<u64> {
        let latest = self.confirmed + self.waiting.len() as u64;
        (std::mem::replace(&mut self.reported, latest) != latest).then_some(latest)
    }

    pub(crate) fn take_confirmed(&mut self, through: u64) -> Option<Callback> {
        (self.confirmed < through).then(|| self.waiting.pop_front()).flatten().inspect(|_| self.confirmed += 1)
    }
}

/// # Saving
///
/// Components that are declared [`saved`](crate::ComponentOptions::saved) are stored without being asked: those of
/// players with accounts, and the zone's own. All that one tick changes is stored in one transaction.
impl Zone {
    /// Calls back once all that has been changed up to the end of this tick is synced to disk: the moment to
    /// confirm a trade. While the store is failing, that waits.
    ///
    /// Ask first and change afterwards, since this fails with `Busy` when 65,536 are waiting.
    pub fn when_saved<R: Rules>(
        &mut self,
        callback: impl FnOnce(&mut R, &mut Zone) + Send + 'static,
    ) -> Result<(), ZoneError> {
        if self.receipts.waiting.len() >= MAX_WAITING {
            return Err(ZoneError::Busy);
        }
        self.receipts.waiting.push_back(Box::new(|rules, zone| callback(downcast(rules), zone)));
        Ok(())
    }
}
