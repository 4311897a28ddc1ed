//! A session on a non-blocking socket, and on the next one when it moves or resumes.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use mio::{Token, net::TcpStream};
use sightgrid_sim::{Error, Notification, Session};

use super::{capture::Capture, dialler::Dialler, drain::Drain, swarm::Shared};

/// One busy socket must not hold up the other bots.
const READS_IN_A_TURN: usize = 8;
/// A bot pings once it has heard nothing for this long.
const QUIET: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(6);
/// A node may hold a login for 6 seconds, while the lease of the session's dead node runs out.
const LOGIN_SILENCE: Duration = Duration::from_secs(7);
const RESUME_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Link {
    pub session: Session,
    token: Token,
    small_buffer: bool,
    /// A bot that does not watch has one. It reads at its beats and is not polled, which saves most of its system calls.
    drain: Option<Drain>,
    /// None until `dial_at`.
    stream: Option<TcpStream>,
    dial_at: Instant,
    connected: bool,
    /// Readiness is reported only once, so it is remembered until the socket is drained.
    readable: bool,
    heard_at: Instant,
    /// When the session was last live, if it is not now.
    lost_at: Option<Instant>,
}

impl Link {
    /// It connects at the first [`tend`](Self::tend).
    pub fn new(session: Session, small_buffer: bool, watches: bool, token: Token) -> Self {
        let now = Instant::now();
        let (dial_at, heard_at) = (now, now);
        Self {
            session,
            token,
            small_buffer,
            drain: if watches { None } else { Some(Drain::default()) },
            stream: None,
            dial_at,
            connected: false,
            readable: false,
            heard_at,
            lost_at: None,
        }
    }

    /// The index of the bot whose link this is.
    pub fn bot(&self) -> usize {
        self.token.0
    }

    pub fn watches(&self) -> bool {
        self.drain.is_none()
    }

    pub fn is_quiet(&self, now: Instant) -> bool {
        now - self.heard_at >= QUIET
    }

    /// Connects when that is due, and gives up on a node that says nothing.
    pub fn tend(&mut self, is_reading: bool, shared: &mut Shared) -> Result<(), Error> {
        let now = Instant::now();
        if !is_reading || self.stream.is_none() {
            self.heard_at = now;
        }
        let silence = if self.session.is_reconnecting() { LOGIN_SILENCE } else { SILENCE };
        if self.stream.is_none() && self.dial_at <= now {
            self.dial(shared).or_else(|error| self.recover(error.into(), shared))?;
        } else if now - self.heard_at > silence && self.session.can_resume() {
            self.recover(io::Error::new(ErrorKind::TimedOut, "the server stopped answering pings").into(), shared)?;
        }
        Ok(())
    }

    /// Arranges a new connection if the session can go on, and otherwise returns why not.
    pub fn recover(&mut self, error: Error, shared: &mut Shared) -> Result<(), Error> {
        let (error, now) = (self.session.end(error), Instant::now());
        self.stream = None;
        self.connected = false;
        self.readable = false;
        if now - *self.lost_at.get_or_insert(now) > RESUME_TIMEOUT {
            return Err(Error::NotResumed(Box::new(error)));
        }
        if !self.session.resume(drop) {
            return Err(error);
        }
        shared.meter.node_moves += u64::from(matches!(error, Error::Moved(_)));
        self.dial_at = now + self.session.back_off().mul_f64(rand::random_range(0.75..1.0));
        self.tend(true, shared)
    }

    pub fn on_ready(&mut self, event: &mio::event::Event, dialler: &Dialler) -> io::Result<()> {
        if let Some(stream) = self.stream.as_mut().filter(|_| !self.connected) {
            stream.take_error()?.map_or(Ok(()), Err)?;
            self.connected = stream.peer_addr().is_ok();
            if self.connected && self.drain.is_some() {
                dialler.stop_polling(stream)?;
            }
        }
        // On Windows, each read that would block brings another event for writing.
        self.readable |= self.connected && (event.is_readable() || event.is_read_closed() || event.is_error());
        Ok(())
    }

    /// Returns how many bytes were read.
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        mut capture: Option<&mut Capture>,
        mut notify: impl FnMut(Notification),
    ) -> Result<usize, Error> {
        self.readable |= self.connected && self.drain.is_some();
        let mut total = 0;
        for _ in 0..READS_IN_A_TURN {
            let Some(stream) = self.stream.as_mut().filter(|_| self.readable) else { break };
            match stream.read(buffer) {
                Ok(0) => return Err(io::Error::other("the server closed the connection without a reason").into()),
                Ok(count) => {
                    total += count;
                    self.heard_at = Instant::now();
                    if let Some(capture) = &mut capture {
                        capture.add(&buffer[..count]);
                    }
                    if let Some(drain) = &mut self.drain {
                        drain.receive(&buffer[..count], &mut self.session, &mut notify)?;
                        self.readable = count == buffer.len();
                    } else {
                        self.session.receive(&buffer[..count], &mut notify)?;
                    }
                    self.lost_at.take_if(|_| !self.session.is_reconnecting());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.readable = false,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(total)
    }

    /// What does not fit stays in the session for the next call.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(stream) = self.stream.as_mut().filter(|_| self.connected && !self.session.unsent().is_empty()) {
            match stream.write(self.session.unsent()) {
                Ok(count) => self.session.mark_sent(count),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn dial(&mut self, shared: &mut Shared) -> io::Result<()> {
        if let Some(drain) = &mut self.drain {
            *drain = Drain::default();
        }
        if let Some(capture) = shared.capture.as_mut().filter(|capture| capture.bot == self.bot()) {
            capture.begin_connection();
        }
        let address = self.session.address().unwrap_or_default();
        self.stream = Some(shared.dialler.dial(address, self.small_buffer, self.token)?);
        Ok(())
    }
}
