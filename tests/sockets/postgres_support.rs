//! A PostgreSQL of one test's own, which it can stop, copy and put behind a pooler. `tests/with-stores` has the programs.

use std::{
    env, fs,
    net::TcpStream,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use sightgrid_test_kit::Port;
use tempfile::TempDir;

use crate::binary::wait_until;

const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: TempDir,
    /// Neither PostgreSQL nor PgBouncer will run as root.
    user: Option<u32>,
    port: Port,
    password: String,
}

impl Postgres {
    pub fn new() -> Self {
        let postgres = Self::without_data(format!("{:x}", rand::random::<u128>()));
        postgres.write("password", &postgres.password);
        postgres.run("initdb -D db --auth scram-sha-256 -U test --pwfile password -E UTF8 --no-locale --no-sync");
        postgres.start();
        postgres
    }

    fn without_data(password: String) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = if folder.path().metadata().unwrap().uid() == 0 { Some(NOBODY) } else { None };
        chown(&folder, user, None).unwrap();
        Self { folder, user, port: Port::reserve(), password }
    }

    pub fn replica(&self) -> Self {
        let replica = Self::without_data(self.password.clone());
        replica.run(&format!("pg_basebackup -D db -R --checkpoint fast --no-sync -d '{}'", self.url()));
        replica.start();
        replica
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port.address().port())
    }

    pub fn url(&self) -> String {
        format!("postgres://test:{}@{}/postgres", self.password, self.address())
    }

    pub fn start(&self) {
        let options = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off";
        self.run(&format!("pg_ctl start -D db --wait --log log -o '-p {} {options}'", self.port.address().port()));
    }

    pub fn stop(&self) {
        self.run("pg_ctl stop -D db -m fast");
    }

    pub fn promote(&self) {
        self.run("pg_ctl promote -D db --wait");
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let output = Command::new("psql").args(["-XAtq", "-c", sql, &self.url()]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Turns a setting on, for the connections that are open too.
    pub fn turn_on(&self, setting: &str) {
        self.sql(&format!("ALTER SYSTEM SET {setting} = on"));
        self.sql("SELECT pg_reload_conf()");
        wait_until(|| self.sql(&format!("SHOW {setting}")) == "on");
    }

    /// Makes a file that only PostgreSQL's user can read.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, self.user, None).unwrap();
        path
    }

    /// Starts PgBouncer in front of it, with these lines among its settings.
    pub fn pooler(&self, settings: &str) -> Pooler {
        assert!(Command::new("pgbouncer").arg("--version").output().is_ok(), "install pgbouncer");
        let port = Port::reserve();
        let address = format!("127.0.0.1:{}", port.address().port());
        self.write("users", &format!("\"test\" \"{}\"\n", self.password));
        let ini = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
            unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n{settings}\n",
            self.port.address().port(),
            port.address().port()
        );
        self.write("pgbouncer.ini", &ini);
        let child = self.command("exec pgbouncer pgbouncer.ini").stderr(Stdio::null()).spawn().unwrap();
        let pooler = Pooler { url: self.url().replace(&self.address(), &address), child, _port: port };
        wait_until(|| TcpStream::connect(&address).is_ok());
        pooler
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.folder);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    fn run(&self, script: &str) {
        let output = self.command(script).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl stop -D db -m immediate").output();
    }
}

pub struct Pooler {
    pub url: String,
    child: Child,
    _port: Port,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

/// The keys that make a server a node of a cluster.
pub fn node(name: &str) -> String {
    let directory = env::var("SIGHTGRID_TEST_REDIS").unwrap();
    format!("cluster = {{ node = '{name}', directory = '{directory}' }}")
}
