//! Matches the view after a resume with the one before, so that nothing on screen respawns.

use std::collections::BTreeMap;

use sightgrid_protocol::view::{Change, Seen, View};

use crate::Notification;

/// The whole view has arrived when nothing has entered for this long.
const QUIET_MS: u64 = 2_000;
/// In a busy zone strangers never stop entering, so they put the end off only this long.
const STRANGERS_MS: u64 = 10_000;

/// Entities that were in sight before a resume, and have not been sent since.
///
/// Times are the zone's, from updates and pongs: a client that is slow to read must not take that for quiet.
#[derive(Default)]
pub(super) struct Unconfirmed {
    pub entities: BTreeMap<u64, Seen>,
    resumed_at_ms: u64,
    entered_at_ms: u64,
}

impl Unconfirmed {
    pub fn begin(&mut self, old: &View, now_ms: u64) {
        self.entities.extend(old.others().map(|seen| (seen.id, seen.clone())));
        (self.resumed_at_ms, self.entered_at_ms) = (now_ms, now_ms);
    }

    /// Tells of an entity that the server says has entered.
    pub fn enter(&mut self, seen: &Seen, now_ms: u64, notify: &mut impl FnMut(Notification)) {
        let known = self.entities.remove(&seen.id);
        if known.is_some() || now_ms.saturating_sub(self.resumed_at_ms) < STRANGERS_MS {
            self.entered_at_ms = now_ms;
        }
        let Some(old) = known else { return notify(Notification::sight(Change::Entered, seen)) };
        if old.pose != seen.pose {
            notify(Notification::sight(Change::Moved, seen));
        }
        compare_components(&old, seen, notify);
    }

    pub fn expire(&mut self, now_ms: u64, notify: &mut impl FnMut(Notification)) {
        if !self.entities.is_empty() && now_ms.saturating_sub(self.entered_at_ms) >= QUIET_MS {
            std::mem::take(&mut self.entities).values().for_each(|it| notify(Notification::sight(Change::Left, it)));
        }
    }
}

pub(super) fn compare_components(old: &Seen, new: &Seen, notify: &mut impl FnMut(Notification)) {
    let set = new.components.iter().filter(|component| !old.components.contains(component));
    let removed = old.components.iter().filter(|gone| new.components.iter().all(|kept| kept.r#type != gone.r#type));
    set.chain(removed).for_each(|component| notify(Notification::sight(Change::Component(component.r#type), new)));
}
