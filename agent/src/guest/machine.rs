//! What a kernel leaves to its first process: drivers, filesystems, the clock and the end.

use std::{
    ffi::CStr,
    fs::{self, File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, symlink},
    },
    time::SystemTime,
};

use deskbox_proto::{Context, Result, boot::AGENT_FOLDER, channel::SHARED_TAG};
use rustix::mount::{
    MountFlags, UnmountFlags, mount, mount_bind, mount_move, mount_remount, unmount,
};

/// Their names sort in the order in which they need each other.
const MODULES: &str = "/modules";
const SHARED: &str = "/run/shared";
const ADD_ENTROPY: libc::Ioctl = 0x4008_5203;
const RESEED: libc::Ioctl = 0x5207;

fn mount_at(
    source: &str,
    place: &str,
    kind: &str,
    flags: MountFlags,
    options: &CStr,
) -> io::Result<()> {
    fs::create_dir_all(place)?;
    Ok(mount(source, place, kind, flags, options)?)
}

pub fn checked(status: libc::c_int) -> io::Result<()> {
    if status < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

pub fn prepare() -> Result<()> {
    mount_at("dev", "/dev", "devtmpfs", MountFlags::NOSUID, c"").context("cannot mount /dev")?;
    for module in walkdir::WalkDir::new(MODULES)
        .min_depth(1)
        .sort_by_file_name()
    {
        let path = module.context(MODULES)?.into_path();
        let file = File::open(&path).context(path.display())?;
        // SAFETY: The parameters are a string that ends in a NUL.
        let status =
            unsafe { libc::syscall(libc::SYS_finit_module, file.as_raw_fd(), c"".as_ptr(), 0) };
        checked(if status < 0 { -1 } else { 0 })
            .and_then(|()| fs::remove_file(&path))
            .context(path.display())?;
    }
    enter_root().context("cannot mount the box's disks")?;
    furnish().context("cannot prepare the machine")
}

/// The image's disk is shared by all its boxes, and the second has what this one has changed.
fn enter_root() -> io::Result<()> {
    mount_at("/dev/vda", "/image", "ext4", MountFlags::RDONLY, c"")?;
    mount_at(
        "/dev/vdb",
        "/own",
        "ext4",
        MountFlags::NOATIME,
        c"discard,noinit_itable",
    )?;
    let is_new = !fs::exists("/own/files")?;
    ["/own/files", "/own/work"]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    mount_at(
        "overlay",
        "/root",
        "overlay",
        MountFlags::NOATIME,
        c"lowerdir=/image,upperdir=/own/files,workdir=/own/work",
    )?;
    for folder in [AGENT_FOLDER, "/dev"] {
        fs::create_dir_all(format!("/root{folder}"))?;
        mount_bind(folder, format!("/root{folder}"))?;
    }
    mount_remount(
        format!("/root{AGENT_FOLDER}"),
        MountFlags::BIND | MountFlags::RDONLY,
        "",
    )?;
    // After a mere `chroot`, the kernel would refuse the namespaces of Chromium's sandbox.
    std::env::set_current_dir("/root")?;
    mount_move(".", "/")?;
    rustix::process::chroot(".")?;
    if is_new {
        deskbox_proto::boot::network_files()
            .into_iter()
            .try_for_each(|(path, text)| fs::write(path, text))?;
    }
    Ok(())
}

fn furnish() -> io::Result<()> {
    let plain = MountFlags::NOSUID | MountFlags::NODEV;
    mount_at("proc", "/proc", "proc", plain, c"")?;
    mount_at("sysfs", "/sys", "sysfs", plain, c"")?;
    mount_at("cgroup", "/sys/fs/cgroup", "cgroup2", plain, c"")?;
    mount_at(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID,
        c"ptmxmode=0666,mode=0620,gid=5",
    )?;
    mount_at("tmpfs", "/dev/shm", "tmpfs", plain, c"mode=1777,size=100%")?;
    mount_at("tmpfs", "/run", "tmpfs", plain, c"mode=755")?;
    for (name, target) in [
        ("fd", ""),
        ("stdin", "/0"),
        ("stdout", "/1"),
        ("stderr", "/2"),
    ] {
        symlink(format!("/proc/self/fd{target}"), format!("/dev/{name}"))?;
    }
    fs::set_permissions("/dev/net/tun", Permissions::from_mode(0o666))?;
    fs::write("/proc/sys/kernel/hostname", "deskbox")?;
    // As on a large host, programs may reserve more than they use.
    fs::write("/proc/sys/vm/overcommit_memory", "1")?;
    fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")
}

/// In the box's own namespaces, between a fork and an exec.
pub fn mount_for_box() -> io::Result<()> {
    let plain = MountFlags::NOSUID | MountFlags::NODEV;
    unmount(c"/sys/fs/cgroup", UnmountFlags::DETACH)?;
    mount(c"cgroup", c"/sys/fs/cgroup", c"cgroup2", plain, c"")?;
    mount(c"proc", c"/proc", c"proc", plain, c"")?;
    Ok(mount(c"tmpfs", c"/run", c"tmpfs", plain, c"mode=755")?)
}

pub fn mount_shared(targets: &[String]) -> io::Result<()> {
    if !targets.is_empty() {
        mount_at(
            SHARED_TAG,
            SHARED,
            "9p",
            MountFlags::NOSUID | MountFlags::NODEV,
            c"trans=virtio,version=9p2000.L,msize=512000,cache=mmap",
        )?;
    }
    for (index, target) in targets.iter().enumerate() {
        fs::create_dir_all(target)?;
        if fs::canonicalize(target)? != std::path::Path::new(target) {
            return Err(io::Error::other(format!(
                "cannot mount at {target}: it is a link in the box"
            )));
        }
        mount_bind(format!("{SHARED}/{index}"), target)?;
    }
    Ok(())
}

pub fn wake(now: SystemTime, entropy: &[u8]) -> io::Result<()> {
    let since = now
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let time = libc::timespec {
        tv_sec: since.as_secs().cast_signed(),
        tv_nsec: since.subsec_nanos().into(),
    };
    let length = i32::try_from(entropy.len()).map_err(io::Error::other)?;
    // Linux's `rand_pool_info`: the bits to credit, the length, and the bytes.
    let pool = [&(length * 4).to_ne_bytes(), &length.to_ne_bytes(), entropy].concat();
    let random = File::open("/dev/urandom")?;
    // SAFETY: Each pointer is to a whole structure of the kind that its call reads.
    unsafe {
        checked(libc::clock_settime(libc::CLOCK_REALTIME, &raw const time))?;
        checked(libc::ioctl(random.as_raw_fd(), ADD_ENTROPY, pool.as_ptr()))?;
        checked(libc::ioctl(random.as_raw_fd(), RESEED))
    }
}

pub fn power_off() -> ! {
    rustix::fs::sync();
    // The console's last line is to be the box's own.
    let _ = rustix::termios::tcdrain(io::stderr());
    let _ = fs::write("/proc/sys/kernel/printk", "0");
    // SAFETY: It takes no pointers.
    unsafe { libc::reboot(libc::RB_POWER_OFF) };
    std::process::abort()
}
