//! What a long-running process needs: a runtime, logs and a signal to stop.

/// Runs `work` on a runtime of its own, so that a command that needs none starts none.
pub fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}

/// The least severity that is logged.
pub type LogLevel = tracing::level_filters::LevelFilter;

/// Writes this crate's logs to standard error, one JSON object a line.
pub fn log_as_json(level: LogLevel) {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};
    let lines = fmt::layer().json().flatten_event(true).with_target(false).with_writer(std::io::stderr);
    // The client library logs whole bodies. A program that has a subscriber already keeps its own.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry().with(own).with(lines).try_init().ok();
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
