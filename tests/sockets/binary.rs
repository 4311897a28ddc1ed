//! The binary in a folder of its own, where it can be stopped and started again.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use sightgrid::protocol::{self, Typed, error::Code};
use tempfile::TempDir;

use crate::{admin_support::*, support::*};

/// Longer than a stop waits for a failing store. Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(90);

pub const SQLITE: &str = "sqlite:s.db";

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// A folder with a configuration. It is the working directory of all that runs on it.
pub struct World(TempDir);

impl World {
    pub fn new(store: &str) -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        world.configure(store, "");
        world
    }

    pub fn configure(&self, store: &str, keys: &str) {
        fs::write(self.path("w.toml"), config(&format!("{ADMIN}server.store = '{store}'\n{keys}"), "")).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names of its files that contain `part`.
    pub fn files(&self, part: &str) -> Vec<String> {
        let names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.contains(part)).collect()
    }

    /// All that its servers have logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// In the script, `$0` is the binary.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_sightgrid")]).current_dir(&self.0).env_remove("RUST_LOG");
        command
    }

    /// Runs an operator's command, and returns its output or its error.
    pub fn run(&self, arguments: &str) -> Result<String, String> {
        let output = self.shell(&format!("exec \"$0\" {arguments} -c w.toml")).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn account_names(&self) -> Vec<String> {
        self.run("account list").unwrap().lines().map(|line| line.rsplit("  ").next().unwrap().into()).collect()
    }

    pub fn serve_command(&self) -> Command {
        let mut command = self.shell("exec \"$0\" serve -c w.toml");
        command.stderr(File::options().create(true).append(true).open(self.path("log")).unwrap());
        command
    }

    #[track_caller]
    pub fn serve(&self) -> Served {
        Served::start(self.serve_command()).unwrap_or_else(|| panic!("it did not start"))
    }

    /// Why a server does not start.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let earlier = self.log().len();
        assert!(Served::start(self.serve_command()).is_none(), "it started");
        self.log().split_off(earlier)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

/// Dropping it kills the process.
pub struct Served {
    child: Child,
    pub tcp: SocketAddr,
    pub admin: SocketAddr,
}

impl Served {
    /// `None` if it exits before it listens.
    pub fn start(mut command: Command) -> Option<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let Some(line) = BufReader::new(child.stdout.take().unwrap()).lines().next() else {
            assert!(!child.wait().unwrap().success());
            return None;
        };
        let line = line.unwrap();
        let (tcp, admin) = line.strip_prefix("listening tcp=").unwrap().split_once(" admin=").unwrap();
        Some(Self { child, tcp: tcp.parse().unwrap(), admin: admin.parse().unwrap() })
    }

    pub fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    #[track_caller]
    pub fn exit_code(mut self) -> Option<i32> {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    #[track_caller]
    pub fn stop(self) {
        self.signal("TERM");
        assert_eq!(self.exit_code(), Some(0));
    }

    pub fn metric(&self, name: &str) -> u64 {
        let (_, text) = http(self.admin, "GET /metrics", "", "");
        text.lines().find_map(|line| line.strip_prefix(&format!("sightgrid_{name} "))).unwrap().parse().unwrap()
    }

    /// Makes an account, and joins with it.
    pub fn sign_up(&self, name: &str) -> Peer {
        self.enter(name, true).0
    }

    /// Logs in and joins. It also returns what the player was given to [`carry`].
    pub fn sign_in(&self, name: &str) -> (Peer, String) {
        self.enter(name, false)
    }

    fn enter(&self, name: &str, is_new: bool) -> (Peer, String) {
        let mut peer = Peer::connect(self.tcp);
        wait_until(|| match peer.ask(password(name, "correct horse", is_new)) {
            Say::LoggedIn(_) => true,
            refusal => {
                assert_eq!(code(refusal), Code::Unavailable);
                peer = Peer::connect(self.tcp);
                false
            }
        });
        let Say::Joined(joined) = peer.ask(join("", 0)) else { panic!("{name} cannot join") };
        let item = joined.avatar.unwrap().components.pop().unwrap_or_default();
        (peer, String::from_utf8_lossy(&item.payload).into())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

/// Sets the player's one saved component.
pub fn carry(peer: &mut Peer, item: &str) {
    let component = Some(Typed { r#type: 1, payload: item.into() });
    assert!(matches!(peer.ask(Ask::SetComponent(protocol::SetComponent { component, removed: false })), Say::Done(_)));
}
