//! The log: one line for each record, as text or JSON, with warnings that repeat backed off.

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    collections::HashMap,
    io::Write,
    panic::{self, PanicHookInfo},
    thread,
    time::Instant,
};

use clap::ValueEnum;
use log::{Level, Log, Metadata, Record};
use parking_lot::Mutex;
use serde_json::json;

use crate::support::{Bucket, Nag, Rate, text};

/// One line of code may warn this often, in bursts of ten, before it is backed off.
const FREE_WARNINGS_PER_SECOND: f64 = 0.1;
const BURST_SECONDS: f64 = 100.0;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

struct Logger {
    inner: env_logger::Logger,
    born: Instant,
    /// By the file and line that warn, so there are only so many.
    sources: Mutex<HashMap<(String, u32), (Bucket, Nag)>>,
}

/// A game that has installed its own logger keeps it.
pub(super) fn install(format: Format) {
    let mut builder = env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("info"));
    // Turning the log down must not lose the record of who did what.
    builder.filter_module("audit", log::LevelFilter::Info).format(move |out, record| {
        let (time, level, target, message) =
            (out.timestamp_millis(), record.level(), record.target(), record.args().to_string());
        match format {
            Format::Text => {
                let style = out.default_level_style(level);
                writeln!(out, "[{time} {style}{level:<5}{style:#} {target}] {}", text::one_line(&message))
            }
            Format::Json => {
                let level = level.as_str().to_lowercase();
                writeln!(
                    out,
                    "{}",
                    json!({ "time": time.to_string(), "level": level, "target": target, "message": message })
                )
            }
        }
    });
    let logger = Logger { inner: builder.build(), born: Instant::now(), sources: Mutex::default() };
    let most = logger.inner.filter();
    if log::set_boxed_logger(Box::new(logger)).is_ok() {
        log::set_max_level(most);
        if format == Format::Json {
            panic::set_hook(Box::new(log_panic));
        }
    }
}

fn log_panic(panic: &PanicHookInfo<'_>) {
    let (thread, trace) = (thread::current(), Backtrace::capture());
    let trace = if trace.status() == BacktraceStatus::Captured { format!("\n{trace}") } else { String::new() };
    log::error!("thread {:?} {panic}{trace}", thread.name().unwrap_or(""));
}

impl Logger {
    /// If it is time to speak, how many warnings were held back.
    fn admit(&self, record: &Record<'_>) -> Option<u64> {
        // Those that come through a `Nag` have been backed off already.
        if record.level() != Level::Warn || record.module_path() == Some(Nag::MODULE) {
            return Some(0);
        }
        let (rate, now) = (Rate::new(FREE_WARNINGS_PER_SECOND, BURST_SECONDS), Instant::now());
        let (now_ms, mut sources) = ((now - self.born).as_millis() as u64, self.sources.lock());
        let source = (record.file().unwrap_or(record.target()).into(), record.line().unwrap_or(0));
        let (bucket, nag) = sources.entry(source).or_insert_with(|| (Bucket::full(rate, now_ms), Nag::new()));
        bucket.fill(rate, now_ms);
        if !nag.is_holding_back() && bucket.take(1.0) { Some(0) } else { nag.admit(now) }
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.inner.enabled(metadata)
    }

    fn log(&self, record: &Record<'_>) {
        match self.inner.matches(record).then(|| self.admit(record)).flatten() {
            None => {}
            Some(0) => self.inner.log(record),
            Some(unsaid) => self.inner.log(
                &Record::builder()
                    .metadata(record.metadata().clone())
                    .args(format_args!("{} (and {unsaid} more like it)", record.args()))
                    .build(),
            ),
        }
    }

    fn flush(&self) {
        self.inner.flush();
    }
}
