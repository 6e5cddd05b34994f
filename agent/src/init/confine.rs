//! Giving up what only the boot needs.

use std::{io, os::unix::process::CommandExt, process::Stdio};

use deskbox_proto::boot::{AGENT_PATH, MAX_OPEN_FILES, MAX_PROCESSES};
use rustix::process::{
    Resource, Rlimit, Signal, getpid, getrlimit, set_child_subreaper,
    set_parent_process_death_signal, setrlimit,
};
use rustix::thread::{
    CapabilitySet, UnshareFlags, capabilities, remove_capability_from_bounding_set,
    set_capabilities, set_no_new_privs, unshare_unsafe,
};

use crate::session::{ScreenId, Session, User};

/// What a runtime does for an init that is PID 1.
pub fn stand_in_for_runtime() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    set_parent_process_death_signal(Some(Signal::TERM))?;
    // A vendor may have given the desktop user `sudo`.
    set_no_new_privs(true)?;
    for (resource, most) in [
        (Resource::Nproc, MAX_PROCESSES),
        (Resource::Nofile, MAX_OPEN_FILES),
        (Resource::Core, 0),
    ] {
        let most = Some(
            getrlimit(resource)
                .maximum
                .map_or(most, |given| given.min(most)),
        );
        setrlimit(
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        )?;
    }
    Ok(())
}

/// gVisor refuses to close "all the rest", and GLib then starts no program. Without the call, GLib does it another way.
pub fn hide_broken_close_range() -> io::Result<()> {
    // SAFETY: It takes no pointers, and no descriptor has such a number.
    let probe = unsafe { libc::syscall(libc::SYS_close_range, i32::MAX, u32::MAX, 0) };
    if probe == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::EINVAL) {
        return Ok(());
    }
    let step = |code: u32, skip, k| libc::sock_filter {
        code: code.try_into().expect("it has 16 bits"),
        jt: 0,
        jf: skip,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_close_range.try_into().expect("it is small"),
        ),
        step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(),
        ),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: 4,
        filter: steps.as_mut_ptr(),
    };
    set_no_new_privs(true)?;
    // SAFETY: The filter has that many steps, and outlives the call, which copies it.
    match unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// After this, not even the box's root can change its firewall. Threads that run already keep their rights.
pub fn drop_boot_rights() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    for right in [
        CapabilitySet::NET_ADMIN,
        CapabilitySet::NET_RAW,
        CapabilitySet::SYS_CHROOT,
        CapabilitySet::MKNOD,
        CapabilitySet::SETPCAP,
    ] {
        if sets.permitted.contains(right) {
            remove_capability_from_bounding_set(right)?;
            sets.permitted.remove(right);
            sets.effective.remove(right);
            sets.inheritable.remove(right);
        }
    }
    Ok(set_capabilities(None, sets)?)
}

/// Whether the desktop user may make the namespaces that Chromium's sandbox is built from.
pub fn allows_sandbox(session: &Session) -> bool {
    let mut probe = session.command(
        User::desktop(),
        ScreenId::default(),
        &[AGENT_PATH, "--version"],
    );
    let namespaces = UnshareFlags::NEWUSER | UnshareFlags::NEWPID | UnshareFlags::NEWNET;
    // SAFETY: `unshare` is async-signal-safe, and the descriptor table stays shared.
    unsafe { probe.pre_exec(move || Ok(unshare_unsafe(namespaces)?)) };
    // Any other failure must not cost the browser its sandbox.
    let refusals = [
        libc::EPERM,
        libc::EACCES,
        libc::ENOSYS,
        libc::ENOSPC,
        libc::EINVAL,
    ];
    let outcome = probe.stdout(Stdio::null()).status();
    !outcome.is_err_and(|error| {
        error
            .raw_os_error()
            .is_some_and(|code| refusals.contains(&code))
    })
}
