use std::{env, error::Error, fs, path::PathBuf};

const SOURCES: &str = "deskbox/v1";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed={SOURCES}");
    let mut files = fs::read_dir(SOURCES)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler
        .include_imports(true)
        .include_source_info(true)
        .open_files(files)?;

    // The catalog reads these bytes, because prost's own descriptor types drop custom options.
    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(
        output.join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;

    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".deskbox")
        .btree_map(".deskbox")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
