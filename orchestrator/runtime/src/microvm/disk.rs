//! An image as a disk, and the small filesystem that a machine's kernel starts with.

use std::{
    ffi::CString,
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_FOLDER, AGENT_PATH},
};
use rustix::mount::{MountFlags, mount, mount_bind};
use serde::{Deserialize, Serialize};

use crate::{
    helper,
    host::{self, ID_COUNT, IdRange},
    image::children,
    local::stage,
};

/// Where an ext4 filesystem has its UUID.
const UUID_OFFSET: u64 = 1128;

/// It tells a disk from one that was made again from the same layers.
pub fn identity(disk: &Path) -> io::Result<String> {
    let mut uuid = [0; 16];
    File::open(disk)?
        .read_exact_at(&mut uuid, UUID_OFFSET)
        .map(|()| hex::encode(uuid))
}

/// This runs in a helper.
#[derive(Serialize, Deserialize)]
pub struct MakeDisk {
    /// Lowest first.
    pub layers: Vec<PathBuf>,
    pub ids: IdRange,
    /// It appears whole or not at all.
    pub disk: PathBuf,
}

impl MakeDisk {
    pub fn run(self) -> Result<()> {
        let (program, partial) = (
            host::tool("mkfs.ext4", "e2fsprogs")?,
            self.disk.with_extension("partial"),
        );
        helper::private_mounts()?;
        let stage = stage::choose(self.layers.iter().chain([&self.disk]))?;
        let make = || -> Result<()> {
            let (inodes, bytes) = self.arrange(stage, &partial)?;
            host::require_space(&self.disk.with_file_name(""), bytes, "a microVM's disk")?;
            File::options()
                .write(true)
                .open(&partial)?
                .set_len(bytes * 5 / 4 + (64 << 20))?;
            // It must see the box's own ids, so it waits in a namespace until that has them.
            let mut command = Command::new(host::tool("unshare", "util-linux")?);
            command.args([
                "--user",
                "--keep-caps",
                "sh",
                "-c",
                r#"echo; read -r _; exec setpriv --reuid 0 --regid 0 --clear-groups "$@""#,
                "sh",
            ]);
            command.arg(&program).args([
                "-q",
                "-m0",
                "-b4096",
                "-O^has_journal,^resize_inode",
                "-N",
                &(inodes + 1024).to_string(),
                "-d",
            ]);
            command.arg(stage.join("root")).arg(stage.join("disk"));
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            io::Read::read_exact(child.stdout.as_mut().expect("it is piped"), &mut [0])?;
            for map in ["uid_map", "gid_map"] {
                fs::write(
                    format!("/proc/{}/{map}", child.id()),
                    format!("0 {} {ID_COUNT}", self.ids.shift()),
                )?;
            }
            let output = child.wait_with_output()?;
            if !output.status.success() {
                return Err(Error::precondition(
                    String::from_utf8_lossy(&output.stderr).trim(),
                ));
            }
            Ok(File::open(&partial)?.sync_all()?)
        };
        let made = make().and_then(|()| Ok(fs::hard_link(&partial, &self.disk)?));
        let _ = rustix::mount::unmount(stage, rustix::mount::UnmountFlags::DETACH);
        let _ = fs::remove_file(&partial);
        made.map_err(|error| error.within("cannot make a disk of the image"))
    }

    /// Gives how many files there are, and about how much room they take.
    fn arrange(&self, stage: &Path, partial: &Path) -> io::Result<(u64, u64)> {
        mount("stage", stage, "tmpfs", MountFlags::NODEV, c"mode=755")?;
        let [root, empty, disk] = ["root", "empty", "disk"].map(|name| stage.join(name));
        fs::create_dir(&root).and_then(|()| fs::create_dir(&empty))?;
        File::create(partial)?.set_permissions(Permissions::from_mode(0o666))?;
        File::create(&disk).and_then(|_| Ok(mount_bind(partial, &disk)?))?;
        // An overlay takes no fewer than two layers.
        let layers = [&[empty], &self.layers[..]].concat();
        stage::with_lower_layers(&layers, |options| {
            Ok(mount(
                "overlay",
                &root,
                "overlay",
                MountFlags::RDONLY,
                &*CString::new(options)?,
            )?)
        })?;
        walkdir::WalkDir::new(root)
            .into_iter()
            .try_fold((0, 0), |(inodes, bytes), entry| {
                Ok((
                    inodes + 1,
                    bytes + entry?.path().symlink_metadata()?.blocks() * 512 + 4096,
                ))
            })
    }
}

/// What is loaded of a program. Its symbols would take a machine's memory for nothing.
fn loaded_part(mut program: Vec<u8>) -> Option<Vec<u8>> {
    let number = |place: usize, length: usize| {
        Some(
            program
                .get(place..place + length)?
                .iter()
                .rev()
                .fold(0, |number, byte| number << 8 | usize::from(*byte)),
        )
    };
    let (table, entry_bytes, entries) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
    let ends = (0..entries).map(|index| {
        Some(
            number(table + index * entry_bytes + 8, 8)?
                + number(table + index * entry_bytes + 0x20, 8)?,
        )
    });
    let end = ends.max()??;
    program.truncate(end);
    Some(program)
}

/// A cpio archive of the agent and the kernel's modules.
pub fn write_initrd(agent: &Path, modules: &Path, initrd: &Path) -> Result<()> {
    const FOLDER: u32 = 0o040_755;
    const FILE: u32 = 0o100_755;
    let write = || {
        let mut output =
            BufWriter::new(tempfile::NamedTempFile::new_in(initrd.with_file_name(""))?);
        let mut add = |name: &str, mode: u32, contents: &[u8]| {
            // The inode, mode, owner, group, links, time, size, two devices, the name's size and a checksum.
            let fields = [
                0,
                mode as usize,
                0,
                0,
                1,
                0,
                contents.len(),
                0,
                0,
                0,
                0,
                name.len() + 1,
                0,
            ];
            let head = format!(
                "070701{}{name}\0",
                fields.map(|field| format!("{field:08x}")).concat()
            );
            [head.as_bytes(), contents]
                .into_iter()
                .try_for_each(|part| {
                    output
                        .write_all(part)
                        .and_then(|()| output.write_all(&[0; 3][..part.len().wrapping_neg() % 4]))
                })
        };
        add(&AGENT_FOLDER[1..], FOLDER, &[])?;
        add(
            &AGENT_PATH[1..],
            FILE,
            &loaded_part(fs::read(agent)?).ok_or(io::ErrorKind::InvalidData)?,
        )?;
        add("modules", FOLDER, &[])?;
        for module in children(modules) {
            add(
                &format!(
                    "modules/{}",
                    module.file_name().unwrap_or_default().display()
                ),
                FILE,
                &fs::read(&module)?,
            )?;
        }
        add("TRAILER!!!", 0, &[])?;
        output.into_inner()?.persist(initrd)?;
        io::Result::Ok(())
    };
    write().context("cannot put the agent in a machine")
}
