#[cfg(target_os = "linux")]
use deskbox_agent::main;

/// Cargo cannot leave an executable out for one system.
#[cfg(not(target_os = "linux"))]
fn main() -> std::process::ExitCode {
    eprintln!("error: the agent runs on Linux, in boxes; the release archive has a build of it");
    std::process::ExitCode::FAILURE
}
