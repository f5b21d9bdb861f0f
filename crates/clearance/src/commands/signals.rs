//! Ctrl-C and SIGTERM, for the commands that run other programs.

/// From now on, either signal ends the process only after its children and temporary folders are gone.
#[cfg(unix)]
pub fn clean_up_on_signal() {
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        iterator::Signals,
    };

    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
        std::thread::spawn(move || {
            for signal in signals.forever().take(1) {
                clearance_sources::clean_up();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    });
}

/// A console's Ctrl-C reaches the children too.
#[cfg(not(unix))]
pub fn clean_up_on_signal() {}
