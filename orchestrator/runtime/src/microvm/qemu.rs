//! QEMU's `microvm` machine.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use deskbox_proto::{
    Context, Error, Result,
    boot::AGENT_PATH,
    channel::{CALLS_PORT, GATEWAY, NETWORK, ORDERS_PORT, SHARED_TAG},
    guard::random_hex,
    transport::connect_unix,
};
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, sync::OnceCell};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::{
    hypervisor::{
        BASE, DISK, Hypervisor, INITRD, KERNEL, Launch, MEMORY, SHARED, SOCKETS, STATE,
        STATE_DESCRIPTOR, Shape,
    },
    memory,
};
use crate::{blocking, host, local::folder::BoxFolder};

const KVM: &str = "/dev/kvm";
const CONTROL_DEADLINE: Duration = Duration::from_secs(60);
const MOST_ANSWER_BYTES: usize = 1 << 20;
const HOW_TO_EMULATE: &str =
    "`deskbox runtime add microvm --emulate` runs without KVM, many times slower";

pub struct Qemu {
    is_emulated: bool,
    version: OnceCell<String>,
}

fn program() -> Result<PathBuf> {
    match cfg!(target_arch = "x86_64") {
        true => host::tool("qemu-system-x86_64", "qemu-system-x86")?
            .canonicalize()
            .context("cannot find QEMU"),
        false => Err(Error::unsupported("microVMs run only on x86-64")),
    }
}

fn processor(field: &str) -> &'static str {
    static FACTS: LazyLock<String> =
        LazyLock::new(|| fs::read_to_string("/proc/cpuinfo").unwrap_or_default());
    FACTS
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_once(": "))
        .map_or("", |(_, value)| value)
}

/// The device can be there without a processor that runs guests, as in many a cloud's machines.
fn check_kvm() -> Result<()> {
    if !processor("flags")
        .split(' ')
        .any(|flag| ["vmx", "svm"].contains(&flag))
    {
        return Err(Error::unsupported(
            "this processor offers no virtualisation, so KVM cannot work",
        )
        .with_hint(HOW_TO_EMULATE));
    }
    File::options()
        .read(true)
        .write(true)
        .open(KVM)
        .map(drop)
        .map_err(|error| {
            Error::precondition(format!("cannot use {KVM}: {error}"))
                .with_hint(format!("join the group kvm; or {HOW_TO_EMULATE}"))
        })
}

/// An emulated machine counts with the host's counter. Left to measure that itself, it sometimes hangs.
fn counter_kilohertz() -> u128 {
    static MEASURED: LazyLock<u128> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: Every x86-64 processor has the instruction.
        let ticks = || u128::from(unsafe { std::arch::x86_64::_rdtsc() });
        #[cfg(not(target_arch = "x86_64"))]
        let ticks = || 0_u128;
        // The tightest of some tries has not been interrupted.
        let moment = || {
            (0..5)
                .map(|_| (ticks(), Instant::now(), ticks()))
                .min_by_key(|(before, _, after)| after - before)
                .expect("there are five")
        };
        let (first, began, _) = moment();
        std::thread::sleep(Duration::from_millis(20));
        let (last, ended, _) = moment();
        (last - first) * 1_000_000 / (ended - began).as_nanos()
    });
    *MEASURED
}

impl Qemu {
    pub fn new(is_emulated: bool) -> Self {
        Self {
            is_emulated,
            version: OnceCell::new(),
        }
    }

    async fn ask(&self, folder: &BoxFolder, command: &str, arguments: Value) -> Result<Value> {
        let exchange = async {
            let (answers, mut commands) = connect_unix(&folder.0.join(SOCKETS[2]))?.into_split();
            let id = random_hex::<4>()?;
            let lines = format!(
                "{}\n{}\n",
                json!({"execute": "qmp_capabilities"}),
                json!({"execute": command, "arguments": arguments, "id": id})
            );
            commands.write_all(lines.as_bytes()).await?;
            let mut answers =
                FramedRead::new(answers, LinesCodec::new_with_max_length(MOST_ANSWER_BYTES));
            while let Ok(Some(line)) = answers.try_next().await {
                let mut answer: Value = serde_json::from_str(&line).unwrap_or_default();
                match answer["error"]["desc"].as_str() {
                    _ if answer["id"] != id => {}
                    Some(reason) => return Err(Error::precondition(reason)),
                    None => return Ok(answer["return"].take()),
                }
            }
            Err(Error::unavailable("it has ended"))
        };
        let answer = tokio::time::timeout(CONTROL_DEADLINE, exchange).await;
        answer
            .unwrap_or_else(|_| Err(Error::timeout("it did not answer within 1m")))
            .map_err(|error| error.within("QEMU"))
    }
}

#[async_trait]
impl Hypervisor for Qemu {
    async fn identify(&self) -> Result<String> {
        let program = program()?;
        if !self.is_emulated {
            check_kvm()?;
        }
        let ask = async || {
            let said = tokio::process::Command::new(&program)
                .arg("--version")
                .output()
                .await
                .context(program.display())?;
            Ok::<_, Error>(
                String::from_utf8_lossy(&said.stdout)
                    .split_whitespace()
                    .nth(3)
                    .unwrap_or_default()
                    .to_owned(),
            )
        };
        let way = if self.is_emulated {
            "emulating"
        } else {
            "with KVM"
        };
        Ok(format!(
            "QEMU {}, {way} on {}",
            self.version.get_or_try_init(ask).await?,
            processor("model name")
        ))
    }

    fn launch(&self, shape: &Shape, will_load: bool) -> Result<Launch> {
        let Shape {
            memory_bytes,
            cores,
            has_network,
            has_mounts,
        } = shape;
        let (processor, tuning) = match self.is_emulated {
            // Later processors' wide vectors are slower to emulate than to do without.
            true => (
                "-accel tcg,tb-size=256 -cpu Nehalem-v1",
                format!(
                    "tsc_early_khz={} tsc=reliable no_timer_check mitigations=off",
                    counter_kilohertz()
                ),
            ),
            false => ("-accel kvm -cpu host", String::new()),
        };
        let mut words = format!(
            "-M microvm,acpi=on,rtc=on,memory-backend=ram {processor} -smp {cores} -m {memory_bytes}B
             -object memory-backend-file,id=ram,size={memory_bytes},mem-path=/{MEMORY},share=off
             -S -nodefaults -no-user-config -no-reboot -display none -serial stdio
             -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny
             -global migration.send-configuration=off -machine suppress-vmdesc=on -kernel /{KERNEL} -initrd /{INITRD}
             -drive id=base,file=/{BASE},format=raw,if=none,readonly=on,file.locking=off -device virtio-blk-device,drive=base
             -drive id=disk,file=/{DISK},format=raw,if=none,cache=unsafe,discard=unmap,werror=report -device virtio-blk-device,drive=disk
             -device virtio-serial-device,max_ports=4
             -chardev socket,id=calls,fd=3,server=on,wait=off -device virtserialport,chardev=calls,nr={CALLS_PORT}
             -chardev socket,id=orders,fd=4,server=on,wait=off -device virtserialport,chardev=orders,nr={ORDERS_PORT}
             -chardev socket,id=control,fd=5,server=on,wait=off -mon chardev=control,mode=control"
        );
        if will_load {
            words += " -incoming defer";
        }
        if *has_network {
            words += &format!(
                " -netdev user,id=net,ipv6=off,net={},host={GATEWAY} -device virtio-net-device,netdev=net",
                NETWORK.trunc()
            );
        }
        if *has_mounts {
            words += &format!(
                " -fsdev local,id=shared,path=/{SHARED},security_model=none,multidevs=remap -device virtio-9p-device,fsdev=shared,mount_tag={SHARED_TAG}"
            );
        }
        let line = format!(
            "console=ttyS0 quiet pci=off panic=-1 reboot=t rdinit={AGENT_PATH} {tuning} -- guest"
        );
        Ok(Launch {
            program: program()?,
            arguments: words
                .split_whitespace()
                .chain(["-append", &line])
                .map(str::to_owned)
                .collect(),
            devices: (!self.is_emulated)
                .then(|| KVM.into())
                .into_iter()
                .collect(),
        })
    }

    async fn load(&self, folder: &BoxFolder) -> Result<()> {
        self.ask(
            folder,
            "migrate-incoming",
            json!({"uri": format!("fd:{STATE_DESCRIPTOR}")}),
        )
        .await
        .map(drop)
    }

    async fn save(&self, folder: &BoxFolder, memory: File) -> Result<()> {
        // Despite its name, it needs no Xen. It alone saves a machine without its memory.
        self.ask(
            folder,
            "xen-save-devices-state",
            json!({"filename": format!("/{STATE}"), "live": false}),
        )
        .await?;
        let pid = super::jail::hypervisor_pid(folder)?;
        blocking(move || memory::save(pid, &format!("/{MEMORY}"), &memory))
            .await
            .context("cannot save the machine's memory")
    }

    async fn is_running(&self, folder: &BoxFolder) -> Result<bool> {
        Ok(self.ask(folder, "query-status", json!({})).await?["running"] == true)
    }

    async fn set_running(&self, folder: &BoxFolder, running: bool) -> Result<()> {
        self.ask(folder, if running { "cont" } else { "stop" }, json!({}))
            .await
            .map(drop)
    }
}
