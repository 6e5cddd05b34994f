//! Listing and searching, with bounded results and bounded time.

use std::{
    collections::BinaryHeap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use deskbox_proto::{
    Context, Error, Result, text,
    units::bounded_count,
    v1::{
        FileInfo, FileKind, FileList, GlobRequest, GrepMatch, GrepRequest, GrepResponse,
        ListFilesRequest,
    },
};
use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use walkdir::{DirEntry, WalkDir};

use crate::session::User;

const TIME_BUDGET: Duration = Duration::from_secs(10);
const MAX_LINE_CHARACTERS: usize = 500;
const MAX_LINE_BYTES: usize = 64 << 20;
/// Reading these can block or never end, so a search enters them only if it starts there.
const NOT_FILES: [&str; 3] = ["/proc", "/sys", "/dev"];

fn limit(asked: u32) -> Result<usize> {
    Ok(bounded_count("limit", asked, 200, 10_000)? as usize)
}

fn describe(path: &Path) -> Option<FileInfo> {
    let metadata = path.symlink_metadata().ok()?;
    let kind = match metadata.file_type() {
        kind if kind.is_file() => FileKind::File,
        kind if kind.is_dir() => FileKind::Folder,
        kind if kind.is_symlink() => FileKind::Link,
        _ => FileKind::Other,
    };
    Some(FileInfo {
        path: path.to_string_lossy().into_owned(),
        kind: kind.into(),
        size_bytes: metadata.len(),
        mode: format!("{:o}", metadata.mode() & 0o7777),
        modified_at: metadata.modified().ok().map(Into::into),
    })
}

pub fn list(request: &ListFilesRequest) -> Result<FileList> {
    let (path, limit) = (
        User::chosen(request.root).resolve(&request.path),
        limit(request.limit)?,
    );
    if !path.is_dir() {
        path.symlink_metadata().context(path.display())?;
        return Ok(FileList {
            files: describe(&path).into_iter().collect(),
            truncated: false,
        });
    }
    // Only the first names are kept, however many the folder has.
    let (mut first, mut truncated) = (BinaryHeap::new(), false);
    for entry in path.read_dir().context(path.display())?.flatten() {
        first.push(entry.file_name());
        truncated |= first.len() > limit && first.pop().is_some();
    }
    Ok(FileList {
        files: first
            .into_sorted_vec()
            .iter()
            .filter_map(|name| describe(&path.join(name)))
            .collect(),
        truncated,
    })
}

fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    Ok(glob
        .map_err(|error| Error::invalid(error.to_string()))?
        .compile_matcher())
}

/// Visits what is below `root`, by name. Returns whether `visit` or the time stopped it early.
fn walk(root: &Path, depth: usize, mut visit: impl FnMut(&DirEntry, Instant) -> bool) -> bool {
    let deadline = Instant::now() + TIME_BUDGET;
    let enters = |entry: &DirEntry| {
        entry.depth() == 0
            || !NOT_FILES
                .iter()
                .any(|folder| entry.path() == Path::new(folder))
    };
    let mut entries = WalkDir::new(root)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(enters)
        .flatten();
    !entries.all(|entry| Instant::now() < deadline && visit(&entry, deadline))
}

pub fn glob(request: &GlobRequest) -> Result<FileList> {
    let (user, limit) = (User::chosen(request.root), limit(request.limit)?);
    let start = user.resolve(&request.path);
    start.metadata().context(start.display())?;
    // The walk starts at the last folder that the pattern spells out, and goes no deeper than it can match.
    let plain_end = request
        .pattern
        .find(['*', '?', '[', '{', '\\'])
        .unwrap_or(request.pattern.len());
    let (plain, wild) = request.pattern.split_at(
        request.pattern[..plain_end]
            .rfind('/')
            .map_or(0, |slash| slash + 1),
    );
    let root: PathBuf = if plain.starts_with('~') {
        user.resolve(plain)
    } else {
        start.join(plain)
    }
    .components()
    .collect();
    let depth = if wild.contains("**") {
        usize::MAX
    } else {
        wild.split('/').count()
    };
    let pattern = matcher(wild)?;
    let mut files = Vec::new();
    let truncated = walk(&root, depth, |entry, _| {
        if entry.depth() > 0
            && entry
                .path()
                .strip_prefix(&root)
                .is_ok_and(|relative| pattern.is_match(relative))
        {
            files.extend(describe(entry.path()));
        }
        files.len() <= limit
    });
    files.truncate(limit);
    Ok(FileList { files, truncated })
}

pub fn grep(request: &GrepRequest) -> Result<GrepResponse> {
    let (root, limit) = (
        User::chosen(request.root).resolve(&request.path),
        limit(request.limit)?,
    );
    // Opening a pipe would block.
    if root.metadata().context(root.display())?.is_file() || root.is_dir() {
        std::fs::File::open(&root).context(root.display())?;
    }
    let names = (!request.glob.is_empty())
        .then(|| matcher(&format!("**/{}", request.glob)))
        .transpose()?;
    let pattern = RegexMatcherBuilder::new()
        .case_insensitive(request.ignore_case)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&request.pattern);
    let pattern = pattern.map_err(|error| {
        Error::invalid(format!("the pattern is not a regular expression: {error}"))
    })?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE_BYTES))
        .build();
    let mut matches = Vec::new();
    let truncated = walk(&root, usize::MAX, |entry, deadline| {
        let path = entry.path();
        let is_file = if entry.depth() == 0 {
            path.is_file()
        } else {
            entry.file_type().is_file()
        };
        if is_file && names.as_ref().is_none_or(|names| names.is_match(path)) {
            let found = Lossy(|line, text| {
                let text = text::shorten(text.trim_end_matches(['\r', '\n']), MAX_LINE_CHARACTERS);
                matches.push(GrepMatch {
                    path: path.to_string_lossy().into_owned(),
                    line,
                    text,
                });
                Ok(matches.len() <= limit)
            });
            // A file that cannot be read has no matches to give.
            let _ = std::fs::File::open(path)
                .and_then(|file| searcher.search_reader(&pattern, Timed(file, deadline), found));
        }
        matches.len() <= limit && Instant::now() < deadline
    });
    matches.truncate(limit);
    Ok(GrepResponse { matches, truncated })
}

/// A file that ends at a deadline.
struct Timed(std::fs::File, Instant);

impl std::io::Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if Instant::now() < self.1 {
            self.0.read(buffer)
        } else {
            Ok(0)
        }
    }
}
