//! The log: one line for each record, as text or JSON, with warnings that repeat backed off.

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    collections::HashMap,
    fmt::Display,
    io::{self, Write},
    panic::{self, PanicHookInfo},
    thread,
    time::Instant,
};

use clap::ValueEnum;
use log::{Level, Log, Metadata, Record};
use parking_lot::Mutex;
use serde_json::json;
use sightgrid_support::{Bucket, Rate, ThrottledLog, text};

use super::log_queue::LogQueue;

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
    output: Output,
    born: Instant,
    /// By the file and line that warn, so there are only so many.
    sources: Mutex<HashMap<(String, u32), (Bucket, ThrottledLog)>>,
}

/// Standard error, behind a queue if there is one.
#[derive(Clone)]
pub(super) struct Output {
    format: Format,
    queue: Option<LogQueue>,
}

impl Output {
    /// Reports what ends the program or a thread. As text it is no record of the log, and starts with `prefix`.
    pub(super) fn write_failure(&self, prefix: &str, message: &dyn Display) {
        match (self.format, &self.queue) {
            (Format::Json, _) => log::error!("{message}"),
            (Format::Text, Some(queue)) => queue.push(format!("{prefix}{message}\n").into()),
            (Format::Text, None) => drop(io::stderr().write_all(format!("{prefix}{message}\n").as_bytes())),
        }
    }

    /// Waits a short while for the lines that are queued.
    pub(super) fn drain(&self) {
        if let Some(queue) = &self.queue {
            queue.drain();
        }
    }

    fn write_panic(&self, panic: &PanicHookInfo<'_>) {
        let trace = Backtrace::capture();
        let trace = if trace.status() == BacktraceStatus::Captured { format!("\n{trace}") } else { String::new() };
        let message = format!("thread {:?} {panic}{trace}", thread::current().name().unwrap_or(""));
        self.write_failure("", &message);
        // Nothing is left to drain the queue once the main thread has unwound, or the process has aborted.
        if thread::current().name() == Some("main") || cfg!(panic = "abort") {
            self.drain();
        }
    }
}

/// A game that has installed its own logger keeps it, and its panic hook too.
pub(super) fn install(format: Format, queue: Option<LogQueue>) -> Output {
    let output = Output { format, queue };
    let mut builder = env_logger::Builder::new();
    if let Some(queue) = output.queue.clone() {
        builder.target(env_logger::Target::Pipe(Box::new(queue)));
        builder.write_style(anstream::AutoStream::choice(&io::stderr()).into());
    }
    builder.parse_env(env_logger::Env::new().default_filter_or("info"));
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
    let logger =
        Logger { inner: builder.build(), output: output.clone(), born: Instant::now(), sources: Mutex::default() };
    let most = logger.inner.filter();
    if log::set_boxed_logger(Box::new(logger)).is_ok() {
        log::set_max_level(most);
        // The standard hook writes plain text, and waits for standard error.
        if format == Format::Json || output.queue.is_some() {
            let output = output.clone();
            panic::set_hook(Box::new(move |panic| output.write_panic(panic)));
        }
    }
    output
}

impl Logger {
    /// If it is time to speak, how many warnings were held back.
    fn admit(&self, record: &Record<'_>) -> Option<u64> {
        // Those that come through a `ThrottledLog` have been backed off already.
        if record.level() != Level::Warn || record.module_path() == Some(ThrottledLog::MODULE) {
            return Some(0);
        }
        let (rate, now) = (Rate::new(FREE_WARNINGS_PER_SECOND, BURST_SECONDS), Instant::now());
        let (now_ms, mut sources) = ((now - self.born).as_millis() as u64, self.sources.lock());
        let source = (record.file().unwrap_or(record.target()).into(), record.line().unwrap_or(0));
        let (bucket, throttled_log) =
            sources.entry(source).or_insert_with(|| (Bucket::full(rate, now_ms), ThrottledLog::default()));
        bucket.fill(rate, now_ms);
        if !throttled_log.is_holding_back() && bucket.take(1.0) { Some(0) } else { throttled_log.admit(now) }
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
        self.output.drain();
    }
}
