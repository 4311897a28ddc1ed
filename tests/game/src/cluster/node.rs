use std::{
    fs::{self, File},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    thread,
};

use tempfile::TempDir;
use toml::Table;

use super::{Cluster, Port, Relay, eventually};
use crate::admin;

/// One server of a cluster. It keeps its addresses when it starts again.
pub struct Node {
    pub name: String,
    pub tcp: SocketAddr,
    pub web: SocketAddr,
    pub admin: SocketAddr,
    _ports: [Port; 3],
    /// To PostgreSQL, and to Redis.
    relays: Option<[Relay; 2]>,
    binary: PathBuf,
    folder: TempDir,
    process: Option<Child>,
}

impl Node {
    pub(super) fn new(cluster: &Cluster, name: &str, mut config: Table) -> Self {
        let postgres = cluster.store.split(['@', '/']).nth(3).expect("a URL with a user");
        let stores = [postgres.parse().unwrap(), cluster.redis.address()];
        let relays = cluster.has_relays.then(|| stores.map(Relay::new));
        let [store, directory] = relays.as_ref().map_or(stores, |relays| relays.each_ref().map(Relay::address));
        let ports = [(); 3].map(|()| Port::reserve());
        let [tcp, web, admin] = ports.each_ref().map(Port::address);
        for (table, key, value) in [
            ("server", "tcp", tcp.to_string()),
            ("server", "web", web.to_string()),
            ("server", "admin", admin.to_string()),
            ("server", "store", cluster.store.replace(postgres, &store.to_string())),
            ("cluster", "node", name.into()),
            ("cluster", "directory", format!("redis://{directory}")),
        ] {
            let table = config.entry(table).or_insert(Table::new().into());
            table.as_table_mut().unwrap().entry(key).or_insert(value.into());
        }
        let (folder, binary) = (tempfile::tempdir().unwrap(), fs::canonicalize(&cluster.binary).unwrap());
        let node = Self { name: name.into(), tcp, web, admin, _ports: ports, relays, binary, folder, process: None };
        fs::write(node.config(), config.to_string()).unwrap();
        node
    }

    /// Its file, for commands that take `--config`.
    pub fn config(&self) -> PathBuf {
        self.folder.path().join("world.toml")
    }

    /// Starts it, first or again, and waits until it listens.
    pub fn start(&mut self) {
        if let Err(status) = self.try_start() {
            panic!("{} did not start: {status}", self.name);
        }
    }

    /// As [`start`](Self::start), for a node that may exit instead.
    pub fn try_start(&mut self) -> Result<(), ExitStatus> {
        assert!(self.process.is_none(), "{} is running", self.name);
        let [output, log] = ["output", "log"].map(|name| self.folder.path().join(name));
        let mut command = Command::new(&self.binary);
        command.args(["serve", "--config"]).arg(self.config()).stdout(File::create(&output).unwrap());
        command.stderr(File::options().create(true).append(true).open(log).unwrap());
        self.process = Some(command.spawn().unwrap());
        eventually("a node to listen", || match fs::read_to_string(&output).unwrap().starts_with("listening") {
            true => Some(Ok(())),
            false => self.exited().map(Err),
        })
    }

    /// SIGKILL. It has gone when this returns.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// SIGTERM, without waiting.
    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("a node to exit", || self.exited())
    }

    /// How it ended, if it has since this was last asked.
    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.process.as_mut()?.try_wait().unwrap().inspect(|_| self.process = None)
    }

    pub fn freeze(&self) {
        self.signal("STOP");
    }

    pub fn thaw(&self) {
        self.signal("CONT");
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("a running node").id()
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]).status().unwrap().success());
    }

    /// Its link to PostgreSQL.
    pub fn postgres(&self) -> &Relay {
        &self.links()[0]
    }

    /// Its link to Redis.
    pub fn redis(&self) -> &Relay {
        &self.links()[1]
    }

    /// Its links to both stores.
    pub fn links(&self) -> &[Relay; 2] {
        self.relays.as_ref().expect("a cluster with relays")
    }

    /// The status and the body from its admin port.
    pub fn get(&self, path: &str) -> (u16, String) {
        admin::ask(self.admin, "GET", path, "")
    }

    pub fn post(&self, path: &str, body: &str) -> (u16, String) {
        admin::ask(self.admin, "POST", path, body)
    }

    /// All that it has logged, in all its runs.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap_or_default()).into()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            self.folder.disable_cleanup(true);
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let end = lines[lines.len().saturating_sub(40)..].join("\n");
            eprintln!("--- the end of {}'s log, {}/log\n{end}", self.name, self.folder.path().display());
        }
    }
}
