//! What the process uses, under the names that Prometheus's own clients give it. The `prometheus` crate's collector
//! would add five packages to every game's build.

use std::{fs, time::UNIX_EPOCH};

use parking_lot::Mutex;
use prometheus::{Counter, IntGauge, Registry};

use super::register;

/// The unit of times in `/proc`, which Linux keeps fixed whatever its own tick rate is.
const TICKS_PER_SECOND: f64 = 100.0;

pub(super) struct ProcessMetrics {
    /// Locked, so that two scrapes at once do not both add the same time.
    cpu_seconds: Mutex<Counter>,
    resident_bytes: IntGauge,
    virtual_bytes: IntGauge,
    threads: IntGauge,
    open_fds: IntGauge,
    max_fds: IntGauge,
}

impl ProcessMetrics {
    pub(super) fn new(registry: &Registry) -> Self {
        let gauge = |name: &str, help: &str| register(registry, IntGauge::new(name, help));
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        gauge("process_start_time_seconds", "When the server started, since 1970.").set(now as i64);
        let cpu_seconds = Counter::new("process_cpu_seconds_total", "User and system CPU time.");
        Self {
            cpu_seconds: Mutex::new(register(registry, cpu_seconds)),
            resident_bytes: gauge("process_resident_memory_bytes", "Memory in use."),
            virtual_bytes: gauge("process_virtual_memory_bytes", "Address space in use."),
            threads: gauge("process_threads", "Threads."),
            open_fds: gauge("process_open_fds", "Open file descriptors."),
            max_fds: gauge("process_max_fds", "The limit on open file descriptors."),
        }
    }

    /// A figure that cannot be read, as when no descriptor is left, keeps its last value.
    pub(super) fn update(&self) {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        for (gauge, key, unit) in [
            (&self.resident_bytes, "VmRSS:", 1024),
            (&self.virtual_bytes, "VmSize:", 1024),
            (&self.threads, "Threads:", 1),
        ] {
            let value = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
            if let Some(value) = value.and_then(|value| value.parse::<i64>().ok()) {
                gauge.set(value * unit);
            }
        }
        if let Ok(descriptors) = fs::read_dir("/proc/self/fd") {
            self.open_fds.set(descriptors.count() as i64);
        }
        if let Ok((soft, _)) = rlimit::Resource::NOFILE.get() {
            self.max_fds.set(soft.try_into().unwrap_or(i64::MAX));
        }
        if let Some(seconds) = cpu_seconds() {
            let counter = self.cpu_seconds.lock();
            counter.inc_by((seconds - counter.get()).max(0.0));
        }
    }
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name, in brackets, may hold spaces. User and system time are the 12th and 13th fields after it.
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(ticks.map(|field| field.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_PER_SECOND)
}

#[test]
fn every_figure_is_read() {
    let metrics = ProcessMetrics::new(&Registry::new());
    while cpu_seconds().unwrap() == 0.0 {}
    metrics.update();
    assert!(metrics.cpu_seconds.lock().get() > 0.0);
    assert!((1 << 20..metrics.virtual_bytes.get()).contains(&metrics.resident_bytes.get()));
    assert!(metrics.threads.get() > 0 && (3..metrics.max_fds.get()).contains(&metrics.open_fds.get()));
}
