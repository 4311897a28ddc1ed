//! Starts more tick threads while some are held up, and gives up on a tick that does not return.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::MutexGuard;

use super::Shared;
use crate::runtime::SpaceHandle;
use sightgrid_space::{Event, ZoneEvent};

/// It counts rounds, not time, so a debugger that stops the whole process does not make a tick look stuck.
const ROUND: Duration = Duration::from_millis(100);

pub(super) const ROUNDS_IN_A_LONG_TICK: u32 = 2;

const MAX_THREADS_IN_A_ROUND: usize = 64;

pub(super) fn watch(shared: &Arc<Shared>, stuck_timeout: Duration, space: &SpaceHandle) {
    let stuck_rounds = (stuck_timeout.div_duration_f64(ROUND).ceil() as u32).saturating_add(1);
    let mut agenda = shared.agenda.lock();
    while !agenda.stopping {
        if !std::mem::take(&mut agenda.has_ticked) && agenda.ticking.iter().all(|tick| tick.rounds >= stuck_rounds) {
            shared.rouse_watchdog.wait(&mut agenda);
            continue;
        }
        MutexGuard::unlocked(&mut agenda, || thread::sleep(ROUND));
        let agenda = &mut *agenda;
        let ticking: Vec<_> = agenda.ticking.iter().map(|tick| tick.run).collect();
        for tick in &mut agenda.ticking {
            tick.rounds = tick.rounds.saturating_add(1);
            if tick.rounds == stuck_rounds
                && let Some(slot) = agenda.slots.remove(&tick.run)
            {
                let (id, fate) = (&slot.port.info.id, slot.port.fate());
                log::error!("a tick of zone {id:?} has not returned in {stuck_timeout:?}, so the zone {fate}");
                space.tell(Event::Zone(tick.run, ZoneEvent::Hung { still_ticking: ticking.clone() }));
            }
        }
        // Many zones can hang on one bug, so when no thread is free, each zone that is waiting gets its own.
        let (long_ticks, now) = (agenda.long_ticks(), Instant::now());
        let overdue = agenda.queue.iter().take_while(|(due, _)| *due <= now).take(MAX_THREADS_IN_A_ROUND).count();
        let is_blocked = long_ticks == agenda.threads;
        let wanted = (shared.usual_threads + long_ticks).max(if is_blocked { agenda.threads + overdue } else { 0 });
        for _ in agenda.threads..wanted {
            if let Err(error) = shared.add_thread(agenda) {
                log::error!("cannot start a thread in place of one that is held up: {error}");
                break;
            }
        }
    }
}
