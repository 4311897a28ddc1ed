//! The ways to log in.

use std::time::Duration;

use sightgrid_protocol as protocol;
use sightgrid_protocol::{LoggedIn, Login, login::Credential};

use super::{Client, Reply, Request, TIMEOUT};
use crate::Error;

/// # Logging in
impl Client {
    /// Sets the game's own version for later logins. A server may accept only those that it lists.
    pub fn set_game_version(&mut self, version: &str) {
        self.game_version = version.into();
    }

    /// Sets how long to try to resume after the connection drops: 30 seconds at first.
    ///
    /// Zero turns resuming off. Set it before logging in, so that the server does not keep the player waiting.
    pub fn set_resume_timeout(&mut self, timeout: Duration) {
        self.resume_timeout = timeout;
    }

    /// Logs in as a guest.
    pub fn login(&mut self, name: &str) -> Result<LoggedIn, Error> {
        self.log_in(name, None, false)
    }

    /// Logs in to an account. Without [TLS](Self::connect_tls), the password travels in the clear.
    pub fn login_with_password(&mut self, name: &str, password: &str) -> Result<LoggedIn, Error> {
        self.log_in(name, Some(Credential::Password(password.into())), false)
    }

    /// Creates an account, and logs in to it.
    pub fn create_account(&mut self, name: &str, password: &str) -> Result<LoggedIn, Error> {
        self.log_in(name, Some(Credential::Password(password.into())), true)
    }

    /// Logs in with a JWT from the game's own back end. A new account takes its name from the JWT.
    pub fn login_with_jwt(&mut self, jwt: &str) -> Result<LoggedIn, Error> {
        self.login_with_jwt_as("", jwt)
    }

    /// Logs in with a JWT, and names its account if that is new. An existing account keeps its name.
    pub fn login_with_jwt_as(&mut self, name: &str, jwt: &str) -> Result<LoggedIn, Error> {
        self.log_in(name, Some(Credential::Jwt(jwt.into())), false)
    }

    fn log_in(&mut self, name: &str, credential: Option<Credential>, create_account: bool) -> Result<LoggedIn, Error> {
        let login = Login {
            protocol_version: protocol::VERSION,
            name: name.into(),
            credential,
            create_account,
            resumable: !self.resume_timeout.is_zero(),
            game_version: self.game_version.clone(),
            ..Login::default()
        };
        // One node that is silent must leave time for the others.
        let timeout = TIMEOUT * (self.session.other_addresses().min(2) as u32 + 1);
        match self.request(Request::Login(login), timeout)? {
            Reply::LoggedIn(logged_in) => Ok(logged_in),
            _ => Err(self.wrong_reply("Login")),
        }
    }
}
