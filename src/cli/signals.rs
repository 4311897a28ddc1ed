//! The ways in which the system asks a process to stop.

use std::{io, thread};

use crossbeam_channel::Receiver;

/// Catches SIGINT, SIGTERM and SIGHUP for the rest of the process's life, and reports them.
#[cfg(unix)]
pub(super) fn catch() -> io::Result<Receiver<()>> {
    use signal_hook::{
        consts::{SIGHUP, SIGINT, SIGTERM},
        iterator::Signals,
    };

    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    // `nohup` ignores it so that the server outlives its terminal.
    if !is_ignored(SIGHUP) {
        signals.add_signal(SIGHUP)?;
    }
    let (sender, caught) = crossbeam_channel::bounded(1);
    thread::Builder::new().name("signals".into()).spawn(move || {
        for _ in signals.forever() {
            let _ = sender.try_send(());
        }
    })?;
    Ok(caught)
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "neither std nor signal-hook tells how a signal is handled")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and without a new action the call only writes to `action`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Catches Ctrl-C, Ctrl-Break, the closing of the console, a logoff and a shutdown for the rest of the process's life,
/// and reports them.
///
/// After the last three, Windows ends the process when the handler returns, or after about five seconds. Tokio's
/// handler does not return while anything listens, so the listeners are never dropped.
#[cfg(windows)]
pub(super) fn catch() -> io::Result<Receiver<()>> {
    use tokio::signal::windows;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (sender, caught) = crossbeam_channel::bounded(1);
    // Each kind of listener has a type of its own.
    macro_rules! forward {
        ($listen:path) => {
            let mut listener = $listen()?;
            let sender = sender.clone();
            runtime.spawn(async move {
                while listener.recv().await.is_some() {
                    let _ = sender.try_send(());
                }
            });
        };
    }
    {
        let _context = runtime.enter();
        forward!(windows::ctrl_c);
        forward!(windows::ctrl_break);
        forward!(windows::ctrl_close);
        forward!(windows::ctrl_logoff);
        forward!(windows::ctrl_shutdown);
    }
    thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(caught)
}
