//! The threads that tick zones. No zone belongs to a thread: whichever is free takes the zone that is due first,
//! so a slow zone holds up no other while a thread is left, and the watchdog sees to it that one is.

mod watchdog;

use std::{
    collections::{BTreeSet, HashMap},
    io,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use sightgrid_space::ZoneRun;
use sightgrid_support::{clock, threads};

use super::{
    SpaceHandle, ZonePort,
    host::{Host, Next},
    port::Waker,
};

struct Slot {
    port: Arc<ZonePort>,
    /// Out while a thread ticks it.
    host: Option<Box<Host>>,
    /// As in the queue.
    due: Option<Instant>,
    /// Sleeping and waking must not raise the tick rate.
    not_before: Instant,
}

struct Ticking {
    run: ZoneRun,
    woken: bool,
    /// How many of the watchdog's rounds have found it still running.
    rounds: u32,
}

#[derive(Default)]
struct Agenda {
    slots: HashMap<ZoneRun, Slot>,
    queue: BTreeSet<(Instant, ZoneRun)>,
    ticking: Vec<Ticking>,
    /// The earliest time at which an idle thread will wake by itself. The others sleep until they are called.
    alarm: Option<Instant>,
    threads: usize,
    has_ticked: bool,
    stopping: bool,
}

#[derive(Default)]
struct Shared {
    agenda: Mutex<Agenda>,
    call: Condvar,
    rouse_watchdog: Condvar,
    /// How many there should be besides those in long ticks.
    usual_threads: usize,
}

pub(super) struct Scheduler(Arc<Shared>);

impl Scheduler {
    /// A tick that takes `stuck_timeout` is reported to `space`, and its zone is dropped.
    pub(super) fn start(usual_threads: usize, stuck_timeout: Duration, space: SpaceHandle) -> io::Result<Self> {
        let scheduler = Self(Arc::new(Shared { usual_threads, ..Shared::default() }));
        for _ in 0..usual_threads {
            scheduler.0.add_thread(&mut scheduler.0.agenda.lock())?;
        }
        let shared = scheduler.0.clone();
        threads::spawn_vital("watchdog".into(), move || watchdog::watch(&shared, stuck_timeout, &space))?;
        Ok(scheduler)
    }

    /// The zone sleeps until it is woken.
    pub(super) fn add(&self, run: ZoneRun, host: Host, not_before: Instant) {
        let slot = Slot { port: host.port.clone(), host: Some(Box::new(host)), due: None, not_before };
        self.0.agenda.lock().slots.insert(run, slot);
    }

    pub(super) fn waker(&self, run: ZoneRun) -> Waker {
        let shared = Arc::downgrade(&self.0);
        Box::new(move || shared.upgrade().map_or((), |shared| shared.wake(run)))
    }
}

#[cfg(all(unix, any(test, fuzzing)))]
impl Scheduler {
    /// With no threads: each call of the function ticks the zone that is due first, and returns whether one was.
    pub(super) fn stepped() -> (Self, impl Fn() -> bool) {
        let shared = Arc::new(Shared::default());
        (Self(shared.clone()), move || {
            let mut agenda = shared.agenda.lock();
            let Some(&(due, run)) = agenda.queue.first().filter(|(due, _)| *due <= clock::now()) else { return false };
            agenda.queue.pop_first();
            shared.tick(&mut agenda, run, due);
            true
        })
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.0.agenda.lock().stopping = true;
        self.0.call.notify_all();
        self.0.rouse_watchdog.notify_all();
    }
}

impl Agenda {
    /// Ticks that were missed are not made up: one late tick carries the same news.
    fn enqueue(&mut self, run: ZoneRun, wanted: Instant) {
        let Some(slot) = self.slots.get_mut(&run) else { return };
        let due = wanted.max(slot.not_before);
        if slot.due.is_none_or(|queued| due < queued) {
            if let Some(queued) = slot.due.replace(due) {
                self.queue.remove(&(queued, run));
            }
            self.queue.insert((due, run));
        }
    }

    fn unwatched(&self) -> Option<Instant> {
        let &(due, _) = self.queue.first()?;
        self.alarm.is_none_or(|alarm| due < alarm).then_some(due)
    }

    fn long_ticks(&self) -> usize {
        self.ticking.iter().filter(|tick| tick.rounds >= watchdog::ROUNDS_IN_A_LONG_TICK).count()
    }
}

impl Shared {
    fn add_thread(self: &Arc<Self>, agenda: &mut Agenda) -> io::Result<()> {
        let shared = self.clone();
        threads::spawn_vital("tick".into(), move || shared.work())?;
        agenda.threads += 1;
        Ok(())
    }

    fn wake(&self, run: ZoneRun) {
        let mut agenda = self.agenda.lock();
        match agenda.ticking.iter_mut().find(|tick| tick.run == run) {
            Some(tick) => tick.woken = true,
            None => {
                agenda.enqueue(run, clock::now());
                self.call_if_unwatched(&agenda);
            }
        }
    }

    fn work(self: Arc<Self>) {
        let mut agenda = self.agenda.lock();
        while !agenda.stopping {
            match agenda.queue.first() {
                Some(&(due, run)) if due <= clock::now() => {
                    agenda.queue.pop_first();
                    self.call_if_unwatched(&agenda);
                    self.tick(&mut agenda, run, due);
                }
                // There is a thread to spare, and it is idle, so it can take over from this one.
                _ if agenda.threads > self.usual_threads.max(agenda.ticking.len() + 1) + agenda.long_ticks() => break,
                _ => self.idle(&mut agenda),
            }
        }
        agenda.threads -= 1;
        self.call_if_unwatched(&agenda);
    }

    fn idle(&self, agenda: &mut MutexGuard<'_, Agenda>) {
        let Some(due) = agenda.unwatched() else { return self.call.wait(agenda) };
        agenda.alarm = Some(due);
        self.call.wait_until(agenda, due);
        agenda.alarm.take_if(|alarm| *alarm == due);
    }

    fn call_if_unwatched(&self, agenda: &Agenda) {
        if agenda.unwatched().is_some() {
            self.call.notify_one();
        }
    }

    fn tick(&self, agenda: &mut MutexGuard<'_, Agenda>, run: ZoneRun, due: Instant) {
        let slot = agenda.slots.get_mut(&run).expect("a queued zone has a slot");
        let mut host = slot.host.take().expect("a queued zone is in its slot");
        slot.due = None;
        agenda.ticking.push(Ticking { run, woken: false, rounds: 0 });
        agenda.has_ticked = true;
        self.rouse_watchdog.notify_one();
        let next = MutexGuard::unlocked(agenda, || host.take_turn(due));
        let Some(slot) = agenda.slots.get_mut(&run).filter(|_| !matches!(next, Next::Over)) else {
            agenda.slots.remove(&run);
            // Dropping the rules runs their code too, so the watchdog counts this thread as ticking until that returns.
            MutexGuard::unlocked(agenda, || drop(panic::catch_unwind(AssertUnwindSafe(|| drop(host)))));
            return agenda.ticking.retain(|tick| tick.run != run);
        };
        if !host.skipped_tick {
            slot.not_before = due + host.period;
        }
        slot.host = Some(host);
        let woken = agenda.ticking.extract_if(.., |tick| tick.run == run).fold(false, |_, tick| tick.woken);
        match next {
            Next::At(time) if !woken => agenda.enqueue(run, time.max(clock::now())),
            Next::WhenWoken if !woken => {}
            _ => agenda.enqueue(run, clock::now()),
        }
    }
}
