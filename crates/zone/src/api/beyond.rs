use std::{any::type_name, time::Duration};

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, de::DeserializeOwned};
use sightgrid_protocol::GameMessage;

use crate::{
    EntityId, Job, Parting, Post, Product, Refusal, Report, Rules, TimerId, Transfer, Zone, rules::downcast,
    timers::Task,
};

const POSTS_IN_A_TICK: usize = 1024;
const MAX_JOBS: usize = 1024;

/// Shorter than a deferred request's, so that the rules can still answer that themselves.
const JOB_TIMEOUT: Duration = Duration::from_secs(25);

/// Why something that reaches beyond the zone was not done. In a handler, `?` turns it into a [`Refusal`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ZoneError {
    /// The entity is gone, is not a player's, or is already on its way out.
    #[error("there is no such player in this zone")]
    NoSuchPlayer,
    /// No zone has this id.
    #[error("there is no zone {0:?}")]
    NoSuchZone(String),
    /// This tick has made 1,024 posts already, or too many callbacks wait for the store.
    #[error("the zone has too much outstanding")]
    Busy,
    /// The instance has too few free seats, or the server has as many `rooms` as it may.
    #[error("there are not enough seats")]
    Full,
    /// The players, and those who have had seats before, do not all have one game version.
    #[error("the players have different game versions")]
    MixedVersions,
}

/// Why a [job](Zone::job) has no result. `Busy` converts to [`Refusal::Unavailable`], and the others to
/// [`Refusal::InDoubt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// It was not run, because the zone has 1,024 others unfinished, or it waited 20 seconds for a thread.
    #[error("too many jobs are waiting")]
    Busy,
    /// It did not finish in 25 seconds. It may be running still, but it will not start now.
    #[error("the job took too long")]
    TimedOut,
    /// The log has the message.
    #[error("the job panicked")]
    Panicked,
}

impl From<JobError> for Refusal {
    fn from(error: JobError) -> Self {
        if error == JobError::Busy { Self::Unavailable } else { Self::InDoubt }
    }
}

impl Product {
    fn wrap<T: Serialize + Send + 'static>(value: T, is_recorded: bool) -> Box<Self> {
        let mut encoded = Vec::new();
        if is_recorded && let Err(error) = ciborium::into_writer(&value, &mut encoded) {
            log::warn!("a job's result cannot be recorded, so a replay will stop at it: {error}");
        }
        Box::new(Self { value: Some(Box::new(value)), encoded })
    }

    fn unwrap<T: DeserializeOwned + 'static>(self) -> T {
        match self.value {
            Some(value) => *value.downcast().expect("a job returns its own type"),
            None => ciborium::from_reader(&self.encoded[..])
                .unwrap_or_else(|error| panic!("the job's recorded result is no {}: {error}", type_name::<T>())),
        }
    }
}

type Completion = Box<dyn FnOnce(&mut dyn Rules, &mut Zone, Result<Box<Product>, JobError>) + Send>;

struct Awaited {
    completion: Completion,
    timeout: TimerId,
    request: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Jobs {
    awaited: FxHashMap<u64, Awaited>,
    /// The serial of the request whose handler is running, or whose job's callback is. A new job is for that request.
    pub(crate) current_request: Option<u64>,
    /// Those that have timed out count too, since they still take up the queue.
    unfinished: FxHashSet<u64>,
    last_id: u64,
}

impl Jobs {
    pub(crate) fn is_unfinished(&self, id: u64) -> bool {
        self.unfinished.contains(&id)
    }

    pub(crate) fn is_working_on(&self, request: u64) -> bool {
        self.awaited.values().any(|job| job.request == Some(request))
    }

    pub(crate) fn is_any_awaited(&self) -> bool {
        !self.awaited.is_empty()
    }
}

/// # Beyond the zone
impl Zone {
    /// This zone's own id, which for a lasting zone is its `name` in the configuration.
    pub fn id(&self) -> &str {
        &self.settings.info.id
    }

    /// Sends a player to a zone with all its components, once the running hook returns. Its client gets `Transfer`,
    /// loads the scene and joins; the player then appears at `position`, or without one as at any join:
    /// where it last stood there, or at a spawn. The transfer is saved, so it holds even if the player logs out first.
    ///
    /// If that zone is full or closed, or refuses it, the player comes back to where it stood.
    pub fn transfer(&mut self, player: EntityId, zone: &str, position: Option<Vec3>) -> Result<(), ZoneError> {
        let transfer =
            Transfer { from: self.id().into(), to: self.known_zone(zone)?, position, origin: self.position(player) };
        self.expel(player, Parting::Transferred(transfer)).then_some(()).ok_or(ZoneError::NoSuchPlayer)
    }

    /// Sends a message to a zone's [`Routes::on_post`](crate::Routes::on_post), for its next tick.
    ///
    /// Posts from one zone arrive in order, once at most: a zone that restarts loses those that were waiting, and
    /// one that falls far behind drops further ones with a warning.
    pub fn post(&mut self, zone: &str, message: impl GameMessage) -> Result<(), ZoneError> {
        self.send_post(Some(self.known_zone(zone)?), &message)
    }

    /// As [`post`](Self::post), to every zone that handles the type, this one included.
    pub fn post_to_all(&mut self, message: impl GameMessage) -> Result<(), ZoneError> {
        self.send_post(None, &message)
    }

    /// Runs `work` on another thread, where it may block: an HTTP call, a long search. `done` gets the result in
    /// a later tick, exactly once. Sixteen of a zone's jobs run at a time.
    ///
    /// The result must be serialisable, because a recording keeps it, and a replay does not run `work` again.
    /// Return an error as a `String`, and a message of the game's as its encoded bytes.
    pub fn job<R: Rules, T: Serialize + DeserializeOwned + Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        done: impl FnOnce(&mut R, &mut Zone, Result<T, JobError>) + Send + 'static,
    ) {
        if self.jobs.unfinished.len() >= MAX_JOBS {
            self.after(Duration::ZERO, |rules, zone| done(rules, zone, Err(JobError::Busy)));
            return;
        }
        let completion: Completion = Box::new(|rules, zone, result| {
            done(downcast(rules), zone, result.map(|product| product.unwrap()));
        });
        self.jobs.last_id += 1;
        let id = self.jobs.last_id;
        self.jobs.unfinished.insert(id);
        let timeout = self.timers.set(self.due_in(JOB_TIMEOUT), Task::ExpireJob(id));
        self.jobs.awaited.insert(id, Awaited { completion, timeout, request: self.jobs.current_request });
        self.outbox.jobs.push(Job { id, work: Box::new(|is_recorded| Product::wrap(work(), is_recorded)) });
    }

    pub(crate) fn finish_job(&mut self, rules: &mut dyn Rules, id: u64, result: Result<Box<Product>, JobError>) {
        assert!(self.jobs.unfinished.remove(&id), "only a job that has begun finishes, and only once");
        self.complete_job(rules, id, result);
    }

    /// Tells the rules, unless they have been told that it timed out.
    pub(crate) fn complete_job(&mut self, rules: &mut dyn Rules, id: u64, result: Result<Box<Product>, JobError>) {
        if let Some(Awaited { completion, timeout, request }) = self.jobs.awaited.remove(&id) {
            self.timers.cancel(timeout);
            self.jobs.current_request = request;
            completion(rules, self, result);
            self.jobs.current_request = None;
        }
    }

    fn known_zone(&self, id: &str) -> Result<String, ZoneError> {
        self.settings.atlas.may_exist(id).then(|| id.into()).ok_or_else(|| self.no_such_zone(id))
    }

    /// Most likely a slip in the rules, which a [`Refusal`] would not show.
    pub(super) fn no_such_zone(&self, id: &str) -> ZoneError {
        let why =
            if self.settings.atlas.has_template(id) { "is only a template" } else { "is not in the configuration" };
        log::warn!("the rules of zone {:?} name the zone {:?}, which {why}", self.id(), format!("{id:.64}"));
        ZoneError::NoSuchZone(id.into())
    }

    fn send_post(&mut self, to: Option<String>, message: &impl GameMessage) -> Result<(), ZoneError> {
        if self.posts_in_tick == POSTS_IN_A_TICK {
            return Err(ZoneError::Busy);
        }
        self.posts_in_tick += 1;
        let post = Post { from: self.id().into(), message: self.permissions.pack(message) };
        self.outbox.report(Report::Post(to, post));
        Ok(())
    }
}
