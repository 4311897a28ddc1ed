//! The server's stop, in two steps: every zone sends its players away, and only then does each take its last tick.
//! So what `on_leave` or `on_close` posts to another zone still arrives.

use std::collections::HashSet;

use crate::space::zones::{ZoneKey, Zones};

pub(super) struct Shutdown {
    emptying: HashSet<ZoneKey>,
    /// These are empty, and have yet to close.
    ready: HashSet<ZoneKey>,
}

impl Shutdown {
    pub(super) fn begin(zones: &Zones) -> Self {
        Self { emptying: zones.prepare_to_stop(), ready: HashSet::new() }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.emptying.is_empty() && self.ready.is_empty()
    }

    pub(super) fn note_ready(&mut self, zone: ZoneKey, zones: &Zones) {
        self.ready.insert(zone);
        self.note_emptied(zone, zones);
    }

    /// The zone has closed or failed, so nothing more is to be had from it.
    pub(super) fn note_ended(&mut self, zone: ZoneKey, zones: &Zones) {
        self.ready.remove(&zone);
        self.note_emptied(zone, zones);
    }

    /// Every zone has been dropped.
    pub(super) fn abandon(&mut self) {
        self.emptying.clear();
        self.ready.clear();
    }

    fn note_emptied(&mut self, zone: ZoneKey, zones: &Zones) {
        if self.emptying.remove(&zone) && self.emptying.is_empty() {
            self.ready.iter().for_each(|&zone| zones.stop(zone));
        }
    }
}
