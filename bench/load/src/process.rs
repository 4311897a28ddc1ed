//! A server process on core 0, and what it has used.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::Path,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub struct Server {
    child: Child,
    listening: String,
    files: Option<TempDir>,
}

impl Server {
    pub fn start(program: &Path, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new("taskset");
        command.args(["-c", "0"]).arg(program).args(arguments).env("RUST_LOG", "warn");
        let child = command.stdout(Stdio::piped()).spawn().context("running taskset")?;
        let mut server = Self { child, listening: String::new(), files: None };
        BufReader::new(server.child.stdout.as_mut().context("no output")?).read_line(&mut server.listening)?;
        ensure!(server.listening.starts_with("listening "), "{} did not start", program.display());
        Ok(server)
    }

    /// Keeps a folder until the server ends, since it looks at its certificate again as clients arrive.
    pub fn keeping(mut self, files: TempDir) -> Self {
        self.files = Some(files);
        self
    }

    /// Where the `tcp` or the `web` port is.
    pub fn address(&self, port: &str) -> Result<SocketAddr> {
        let address = self.listening.split_whitespace().find_map(|word| word.strip_prefix(port)?.strip_prefix('='));
        Ok(address.with_context(|| format!("the server has no {port} port"))?.parse()?)
    }

    /// User and system time of the living threads. Unlike `stat`, `schedstat` counts nanoseconds.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let mut nanoseconds = 0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.child.id()))? {
            let path = thread?.path().join("schedstat");
            let text = fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))?;
            nanoseconds += text.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(nanoseconds as f64 / 1e9)
    }

    pub fn rss_kib(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
        Ok(kib.trim().trim_end_matches(" kB").parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
