//! For the fuzz targets: a space in which the caller takes each thread's turns. Only the store keeps its own, and
//! what it says is held back until it is asked.

use std::{error::Error, sync::Arc, time::Duration};

use crossbeam_channel::Receiver;
use sightgrid_store::{Location, Notice, Records, Store};
use sightgrid_support::clock;

use super::{
    AdminRequest, Authenticator, Event, Policy, Post, Scheduler, Service, Status, Surroundings, Unstarted, Zones,
    identity::Task,
};
use crate::{config::Settings, metrics::Metrics};

#[derive(Clone, Copy)]
pub(crate) enum Thread {
    Hash,
    Clerk,
    Space,
    Tick,
    Store,
}

pub(crate) struct SteppedSpace {
    service: Service,
    events: Receiver<Event>,
    tasks: [Receiver<Task>; 2],
    tick: Box<dyn Fn() -> bool>,
    store: Store,
    notices: Receiver<Notice>,
}

impl SteppedSpace {
    pub(crate) fn new(
        Unstarted { desk, events }: Unstarted,
        settings: &Settings,
        metrics: &Metrics,
        post: Post,
    ) -> Result<Self, Box<dyn Error>> {
        let (notify, notices) = crossbeam_channel::unbounded();
        let store = Store::start(Records::open_alone(&Location::Memory)?, move |notice| drop(notify.send(notice)))?;
        let policy = Policy { jwt: None, ..settings.accounts };
        let ((authenticator, tasks), (scheduler, tick)) =
            (Authenticator::stepped(policy, store.clone(), desk.clone()), Scheduler::stepped());
        let around = Arc::new(Surroundings { post: post.clone(), desk, archive: None });
        let mut zones = Zones::new(settings.zones.clone(), scheduler, around, metrics);
        zones.open_all();
        let limits = (settings.server.resume_grace, settings.limits.clone(), settings.room_limits);
        let service = Service::new(zones, post, authenticator, store.clone(), limits, None);
        Ok(Self { service, events, tasks, tick: Box::new(tick), store, notices })
    }

    /// Returns whether the thread had anything to do.
    pub(crate) fn step(&mut self, thread: Thread) -> bool {
        match thread {
            Thread::Hash | Thread::Clerk => self.tasks[thread as usize].try_recv().map(|task| task()).is_ok(),
            Thread::Space => {
                let event = self.events.try_recv().ok();
                let is_woken = event.is_some() || self.service.next_deadline().is_some_and(|at| at <= clock::now());
                is_woken.then(|| self.service.step(event)).is_some()
            }
            Thread::Tick => (self.tick)(),
            Thread::Store => {
                while let progress = self.store.progress()
                    && progress.done < progress.given
                {
                    assert!(progress.failure.is_none(), "a store in memory has failed: {:?}", progress.failure);
                    drop(self.store.call(|_| Ok(())));
                }
                let notices: Vec<_> = self.notices.try_iter().collect();
                let has_news = !notices.is_empty();
                notices.into_iter().for_each(|notice| self.service.step(Some(Event::Store(notice))));
                has_news
            }
        }
    }

    pub(crate) fn status(&mut self) -> Status {
        let (reply, mut answer) = tokio::sync::oneshot::channel();
        self.service.step(Some(Event::AdminRequest(AdminRequest::Status(reply))));
        answer.try_recv().expect("an errand is answered at once")
    }
}

impl Drop for SteppedSpace {
    fn drop(&mut self) {
        drop(self.store.close(Duration::from_secs(1)));
    }
}
