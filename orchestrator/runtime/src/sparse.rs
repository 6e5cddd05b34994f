//! Files that are mostly holes: disks and memory.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

/// The parts of a file that hold data.
fn extents(file: &File) -> io::Result<Vec<Range<u64>>> {
    use rustix::fs::{SeekFrom, seek};
    let mut found: Vec<Range<u64>> = Vec::new();
    loop {
        match seek(
            file,
            SeekFrom::Data(found.last().map_or(0, |last| last.end)),
        ) {
            Ok(start) => found.push(start..seek(file, SeekFrom::Hole(start))?),
            Err(rustix::io::Errno::NXIO) => return Ok(found),
            Err(error) => return Err(error.into()),
        }
    }
}

fn copy_exactly(from: impl Read, to: &mut impl Write, length: u64) -> io::Result<()> {
    match io::copy(&mut from.take(length), to)? == length {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Where the filesystem can share blocks, the copy does.
pub fn copy(mut from: &File, mut to: &File) -> io::Result<()> {
    for Range { start, end } in extents(from)? {
        from.seek(SeekFrom::Start(start))?;
        to.seek(SeekFrom::Start(start))?;
        copy_exactly(from, &mut to, end - start)?;
    }
    to.set_len(from.metadata()?.len())
}

/// Each extent as its start, its length and its bytes. An empty one at the file's end comes last.
pub fn write(mut from: &File, to: &mut impl Write) -> io::Result<()> {
    let size = from.metadata()?.len();
    for Range { start, end } in extents(from)?
        .into_iter()
        .chain(std::iter::once(size..size))
    {
        to.write_all([start, end - start].map(u64::to_be_bytes).as_flattened())?;
        from.seek(SeekFrom::Start(start))?;
        copy_exactly(from, to, end - start)?;
    }
    Ok(())
}

pub fn read(mut from: impl Read, mut to: &File) -> io::Result<()> {
    loop {
        let mut head = [[0; 8]; 2];
        from.read_exact(head.as_flattened_mut())?;
        let [start, length] = head.map(u64::from_be_bytes);
        if length == 0 {
            return to.set_len(start);
        }
        to.seek(SeekFrom::Start(start))?;
        copy_exactly(&mut from, &mut to, length)?;
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{FileExt, MetadataExt};

    use super::*;

    #[test]
    fn data_and_holes_survive_and_a_cut_is_noticed() {
        let [original, copied, unpacked] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        original.set_len(1 << 30).unwrap();
        let places = [0, 4095, 70_000, (1 << 29) + 1];
        places
            .iter()
            .for_each(|place| original.write_all_at(b"data", *place).unwrap());
        let mut packed = Vec::new();
        copy(&original, &copied)
            .and_then(|()| write(&original, &mut packed))
            .unwrap();
        assert!(read(&packed[..packed.len() - 16], &unpacked).is_err());
        read(&packed[..], &unpacked).unwrap();
        for file in [copied, unpacked] {
            let found = file.metadata().unwrap();
            assert!(found.len() == 1 << 30 && found.blocks() < 1 << 15);
            for place in places {
                let mut word = [0; 4];
                file.read_exact_at(&mut word, place).unwrap();
                assert_eq!(&word, b"data");
            }
        }
    }
}
