//! What a long-running process needs: a runtime, logs and a signal to stop.

use std::{
    io::{BufWriter, Stderr, Write},
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

/// Runs `work` on a runtime of its own, so that a command that needs none starts none.
pub fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}

/// The least severity that is logged.
pub type LogLevel = tracing::level_filters::LevelFilter;

/// The lines that are not written yet. A system call for each would cost a busy webhook more than its verdict does.
static PENDING: LazyLock<Mutex<BufWriter<Stderr>>> =
    LazyLock::new(|| Mutex::new(BufWriter::with_capacity(64 << 10, std::io::stderr())));
/// The longest time for which a line is held back.
const LOG_DELAY: Duration = Duration::from_millis(50);

/// Writes the last lines when it is dropped.
#[must_use]
pub struct Log(());

impl Log {
    /// Writes this crate's logs to standard error, one JSON object a line.
    pub fn as_json(level: LogLevel) -> Self {
        use tracing_subscriber::{filter::Targets, fmt, fmt::MakeWriter, prelude::*};
        let lines = fmt::layer().json().flatten_event(true).with_target(false).with_writer(|| PENDING.make_writer());
        // The client library logs whole bodies. A program that has a subscriber already keeps its own.
        let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        if tracing_subscriber::registry().with(own).with(lines).try_init().is_ok() {
            std::thread::spawn(|| {
                loop {
                    std::thread::sleep(LOG_DELAY);
                    Self::flush();
                }
            });
        }
        Self(())
    }

    fn flush() {
        PENDING.lock().unwrap_or_else(PoisonError::into_inner).flush().ok();
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        Self::flush();
    }
}

/// Ends at SIGTERM or Ctrl-C.
pub async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut term) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = term.recv() => return,
            Ok(()) = tokio::signal::ctrl_c() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
