//! Links `deskbox-agent`, and it alone, statically, so that it runs in any Linux image.
//!
//! `crt-static` would apply to the whole build, and `cargo install` offers no way to pass it. So the
//! linker gets a folder in which each shared library's name is a script that names its archive.

use std::{env, fs, io, path::PathBuf};

const STAND_INS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(-l:libc.a -l:libgcc.a -l:libgcc_eh.a)"),
    ("libm.so", "GROUP(-l:libm.a)"),
    ("libgcc_s.so", "GROUP(-l:libgcc_eh.a -l:libgcc.a)"),
];

fn main() -> io::Result<()> {
    println!("cargo:rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script)?;
    }
    for argument in [format!("-L{}", folder.display()), "-static-pie".to_owned()] {
        println!("cargo:rustc-link-arg-bin=deskbox-agent={argument}");
    }
    Ok(())
}
