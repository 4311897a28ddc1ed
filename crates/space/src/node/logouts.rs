//! Connections that have logged out, and are told so once the player's last save is on disk.

use std::time::{Duration, Instant};

use sightgrid_protocol::disconnect::Reason;
use sightgrid_support::LinkId;

use crate::{Answer, context::Context};

/// This is less than a client waits for an answer.
const SAVE_TIMEOUT: Duration = Duration::from_secs(8);

struct Logout {
    link: LinkId,
    /// The number of the save. None if another node holds the session, and will say when it is done.
    save: Option<u64>,
    detail: String,
    until: Instant,
}

/// Oldest first.
#[derive(Default)]
pub(crate) struct Logouts(Vec<Logout>);

impl Logouts {
    pub(crate) fn add(&mut self, link: LinkId, save: Option<u64>, detail: String, now: Instant) {
        self.0.push(Logout { link, save, detail, until: now + SAVE_TIMEOUT });
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.0.first().map(|logout| logout.until)
    }

    /// Returns whether the connection was waiting.
    pub(crate) fn remove(&mut self, link: LinkId) -> bool {
        self.0.extract_if(.., |logout| logout.link == link).count() > 0
    }

    pub(crate) fn answer_saved(&mut self, cx: &mut Context, through: u64) {
        for logout in self.0.extract_if(.., |logout| logout.save.is_some_and(|save| save <= through)) {
            cx.answer(logout.link, Answer::End(Reason::LoggedOut, logout.detail));
        }
    }

    pub(crate) fn answer_overdue(&mut self, cx: &mut Context) {
        let detail = "the session has ended, but the store has yet to take its last save: the server keeps trying";
        let now = cx.now;
        for logout in self.0.extract_if(.., |logout| logout.until <= now) {
            cx.answer(logout.link, Answer::End(Reason::TimedOut, detail.into()));
        }
    }

    pub(crate) fn take_all(&mut self) -> Vec<LinkId> {
        self.0.drain(..).map(|logout| logout.link).collect()
    }
}
