//! A corner of the machine that a test may rearrange.

use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::shell;

#[derive(Clone, Copy)]
pub enum Isolation {
    Mounts,
    /// There is no way out of the new network.
    MountsAndNetwork,
}

/// Runs `test` in new namespaces. Every process that it starts is in them too.
pub fn isolated<T: Send>(isolation: Isolation, test: impl FnOnce() -> T + Send) -> T {
    let enter_and_test = move || {
        let flags = match isolation {
            Isolation::Mounts => UnshareFlags::NEWNS,
            Isolation::MountsAndNetwork => UnshareFlags::NEWNS | UnshareFlags::NEWNET,
        };
        // SAFETY: The descriptor table stays shared.
        unsafe { unshare_unsafe(flags) }.expect("this test needs root; run it with `make test`");
        shell("mount --make-rprivate /");
        if flags.contains(UnshareFlags::NEWNET) {
            shell("ip link set lo up");
        }
        test()
    };
    std::thread::scope(|scope| scope.spawn(enter_and_test).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Makes `path` read as `contents`. Only for use inside [`isolated`].
pub fn cover_file(path: &str, contents: &str) {
    let stand_in = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stand_in, contents).unwrap();
    shell(&format!(
        "chmod 644 {0} && mount --bind {0} {path}",
        stand_in.path().display()
    ));
}
