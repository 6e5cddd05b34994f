//! Starting a hypervisor where it sees only its machine's files and the host's programs, with no
//! rights, and behind the box's firewall. This runs in a helper.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::{
        fd::OwnedFd,
        unix::{
            fs::{MetadataExt, PermissionsExt, symlink},
            net::UnixListener,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{BOOT_VARIABLE, Boot, Owner},
    transport::with_socket_address,
    v1::Log,
};
use rustix::{
    mount::{MountFlags, mount, mount_bind_recursive, mount_remount},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::hypervisor::{SHARED, SOCKETS, STATE};
use crate::{
    helper,
    host::{self, IdRange},
    local::{
        folder::BoxFolder,
        network::Uplink,
        process::Process,
        shared::{self, SharedFolder},
        stage,
        start::pass_descriptors,
    },
};

const OF_THE_HOST: [&str; 7] = [
    "/usr",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/dev/null",
    "/dev/urandom",
    "/dev/random",
];
const AGENT: &str = "deskbox-agent";

#[derive(Serialize, Deserialize)]
pub struct Jail {
    pub folder: BoxFolder,
    pub ids: IdRange,
    pub agent: PathBuf,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub devices: Vec<PathBuf>,
    /// Each with its name in the jail, and whether it is written.
    pub files: Vec<(PathBuf, String, bool)>,
    pub mounts: Vec<SharedFolder>,
    /// For its firewall.
    pub boot: Boot,
    pub uplink: Option<Uplink>,
}

fn show(source: &Path, place: &Path) -> io::Result<()> {
    fs::create_dir_all(place.with_file_name(""))?;
    match source.is_dir() {
        true => fs::create_dir(place)?,
        false => drop(File::create(place)?),
    }
    Ok(mount_bind_recursive(source, place)?)
}

impl Jail {
    pub fn run(self) -> Result<()> {
        let doing = "cannot start the machine";
        let _starting = self.folder.lock().context("the box was removed")?;
        helper::private_mounts()?;
        let trees = self
            .mounts
            .iter()
            .map(|shared| shared.detach(self.ids))
            .collect::<Result<Vec<_>>>()?;
        let stage = stage::choose(
            [&self.folder.0, &self.agent, &self.program]
                .into_iter()
                .chain(self.files.iter().map(|file| &file.0)),
        )?;
        self.arrange(stage, &trees).context(doing)?;
        let (lifeline, held_by_box) = io::pipe().context(doing)?;
        let mut command = self.command(stage)?;
        self.connect(&mut command, held_by_box.into())
            .context(doing)?;
        // Only this thread's children go into the namespace, which ends with its first.
        let spawn = move || {
            helper::unshare(UnshareFlags::NEWPID).and_then(|()| command.spawn().context(doing))
        };
        let mut fence = std::thread::spawn(spawn)
            .join()
            .expect("it does not panic")?;
        let pid = fence.id().cast_signed();
        Process::record(pid, &self.folder.init_record())
            .and_then(|()| fs::write(self.folder.pid_file(), pid.to_string()))
            .context(doing)?;
        if fence
            .stdout
            .take()
            .expect("it is piped")
            .read_exact(&mut [0])
            .is_err()
        {
            return Err(Error::precondition(
                Log::tail_of(&self.folder.console())
                    .unwrap_or_default()
                    .last_words(),
            )
            .within(doing));
        }
        self.uplink.as_ref().map_or(Ok(()), |uplink| {
            uplink.start(pid, lifeline.into(), &self.folder)
        })
    }

    fn arrange(&self, stage: &Path, trees: &[OwnedFd]) -> io::Result<()> {
        let plain = MountFlags::NOSUID | MountFlags::NODEV;
        mount("stage", stage, "tmpfs", plain, c"mode=755")?;
        let inside = |path: &Path| stage.join(path.strip_prefix("/").unwrap_or(path));
        let prefix = self
            .program
            .ancestors()
            .nth(2)
            .filter(|prefix| !prefix.starts_with("/usr"));
        for path in OF_THE_HOST
            .map(Path::new)
            .into_iter()
            .chain(self.devices.iter().map(PathBuf::as_path))
            .chain(prefix)
        {
            match path.read_link() {
                Ok(target) => symlink(target, inside(path))?,
                Err(_) if path.exists() => show(path, &inside(path))?,
                Err(_) => {}
            }
        }
        for (source, name, is_written) in &self.files {
            // The folders that they lie in keep everybody else out.
            fs::set_permissions(
                source,
                Permissions::from_mode(if *is_written { 0o666 } else { 0o644 }),
            )?;
            show(source, &stage.join(name))?;
        }
        for (index, tree) in trees.iter().enumerate() {
            let place = stage.join(SHARED).join(index.to_string());
            fs::create_dir_all(&place).and_then(|()| shared::attach(tree, &place))?;
        }
        fs::create_dir(stage.join("proc"))?;
        stage::place_agent(&self.agent, &stage.join(AGENT))?;
        Ok(mount_remount(stage, plain | MountFlags::RDONLY, "")?)
    }

    /// The fence is root of a user namespace that owns the network. The hypervisor is the desktop user
    /// of one within that, so that mounted files are that user's to the machine.
    fn command(&self, stage: &Path) -> Result<Command> {
        let (unshare, user) = (host::tool("unshare", "util-linux")?, Owner::default());
        let mut command = Command::new(host::tool("setpriv", "util-linux")?);
        if !self.ids.rootless {
            let groups = self
                .devices
                .iter()
                .filter_map(|device| Some(device.metadata().ok()?.gid().to_string()));
            let group = (self.ids.first_gid + user.gid).to_string();
            let groups: Vec<_> = groups
                .filter(|group| group != "0")
                .chain([group.clone()])
                .collect();
            command.args([
                "--reuid",
                &(self.ids.first_uid + user.uid).to_string(),
                "--regid",
                &group,
                "--groups",
                &groups.join(","),
            ]);
        }
        command
            .arg("--no-new-privs")
            .arg(&unshare)
            .args(["--map-root-user", "--net", "--ipc"])
            .arg(stage.join(AGENT))
            .arg("fence");
        command.arg(&unshare).args([
            format!("--map-user={}", user.uid),
            format!("--map-group={}", user.gid),
        ]);
        command
            .args(["--pid", "--fork", "--mount-proc", "--root"])
            .arg(stage)
            .arg(&self.program)
            .args(&self.arguments);
        command
            .env_clear()
            .env(BOOT_VARIABLE, serde_json::json!(self.boot).to_string())
            .current_dir("/");
        Ok(command)
    }

    fn connect(&self, command: &mut Command, lifeline: OwnedFd) -> io::Result<()> {
        let listen = |name: &str| {
            let path = self.folder.0.join(name);
            let _ = fs::remove_file(&path);
            with_socket_address(&path, |address| UnixListener::bind(address)).map(OwnedFd::from)
        };
        let sockets = SOCKETS
            .into_iter()
            .map(listen)
            .collect::<io::Result<Vec<_>>>()?;
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(self.folder.open_console()?);
        pass_descriptors(
            command,
            sockets
                .into_iter()
                .chain([self.state_in_a_pipe()?, lifeline]),
        )
    }

    fn state_in_a_pipe(&self) -> io::Result<OwnedFd> {
        let (state, (reader, mut writer)) = (fs::read(self.folder.0.join(STATE))?, io::pipe()?);
        rustix::pipe::fcntl_setpipe_size(&writer, state.len())?;
        io::Write::write_all(&mut writer, &state).map(|()| reader.into())
    }
}

/// It is the child of the fence's child.
pub fn hypervisor_pid(folder: &BoxFolder) -> Result<i32> {
    let child_of = |parent: i32| {
        let is_child = |pid: &i32| {
            fs::read_to_string(format!("/proc/{pid}/status"))
                .is_ok_and(|status| status.contains(&format!("\nPPid:\t{parent}\n")))
        };
        fs::read_dir("/proc")
            .ok()?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .find(is_child)
    };
    let fence = fs::read_to_string(folder.pid_file())
        .ok()
        .and_then(|pid| pid.parse().ok());
    fence
        .and_then(child_of)
        .and_then(child_of)
        .ok_or_else(|| Error::unavailable("the machine has ended"))
}
