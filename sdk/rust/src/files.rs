use crate::wire::{self, bin, Bin};
use crate::{Call, Error, Result};
use serde::{Deserialize, Serialize};

/// Keeps each message of a large write well below the host's limit.
const WRITE_PIECE: usize = 1 << 20;

/// The files of one environment. A path is absolute, or relative to its
/// working directory. `std::fs` works too, under the same policy, but these
/// errors name the rule that refused and its fix.
#[derive(Clone, Copy, Debug)]
pub struct Files<'a> {
    environment: &'a str,
}

/// A piece of a file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Chunk {
    /// The bytes.
    #[serde(with = "bin")]
    pub data: Vec<u8>,
    /// Whether the file ends with them.
    pub eof: bool,
}

/// What a path names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum FileType {
    File,
    Directory,
    Symlink,
    #[default]
    #[serde(other)]
    Other,
}

/// Facts about a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    /// What it is.
    #[serde(rename = "type")]
    pub file_type: FileType,
    /// In bytes.
    pub size: u64,
    /// When it was last written, in milliseconds since 1970.
    pub modified_ms: i64,
}

/// An entry of a directory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, without the directory's. Bytes that are not UTF-8 become U+FFFD.
    pub name: String,
    /// What it is. A link is not followed.
    #[serde(rename = "type")]
    pub file_type: FileType,
}

/// The keys of all file requests; each function reads its own.
#[derive(Default, Serialize)]
struct Request<'a> {
    environment: &'a str,
    path: &'a str,
    offset: u64,
    length: usize,
    data: Bin<'a>,
    mode: &'a str,
    recursive: bool,
    no_follow: bool,
    after: &'a str,
    to: &'a str,
}

impl Call {
    /// Returns the files of the first environment: the workspace.
    pub fn files(&self) -> Files<'static> {
        Files { environment: "" }
    }

    /// Returns the files of the environment with that id.
    pub fn files_in<'a>(&self, environment: &'a str) -> Files<'a> {
        Files { environment }
    }
}

impl<'a> Files<'a> {
    fn request(self, path: &'a str, fill: impl FnOnce(&mut Request<'a>)) -> Request<'a> {
        let mut request = Request {
            environment: self.environment,
            path,
            ..Request::default()
        };
        fill(&mut request);
        request
    }

    /// Returns the absolute path, with links resolved.
    pub fn canonicalize(self, path: &str) -> Result<String> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Reply {
            path: String,
        }
        Ok(wire::ask::<Reply>(wire::fs_canonicalize, &self.request(path, |_| ()))?.path)
    }

    /// Reads a whole file, however many messages that takes.
    pub fn read(self, path: &str) -> Result<Vec<u8>> {
        let Chunk { mut data, mut eof } = self.read_at(path, 0, 0)?;
        while !eof {
            let next = self.read_at(path, data.len() as u64, 0)?;
            data.extend(next.data);
            eof = next.eof;
        }
        Ok(data)
    }

    /// Reads up to `length` bytes; 0 is all that fits in a message.
    pub fn read_at(self, path: &str, offset: u64, length: usize) -> Result<Chunk> {
        let request = self.request(path, |r| (r.offset, r.length) = (offset, length));
        wire::ask(wire::fs_read, &request)
    }

    /// Creates or replaces a file.
    pub fn write(self, path: &str, data: impl AsRef<[u8]>) -> Result<()> {
        self.put(path, "", 0, data.as_ref())
    }

    /// Creates a file, and fails if it exists.
    pub fn write_new(self, path: &str, data: impl AsRef<[u8]>) -> Result<()> {
        self.put(path, "new", 0, data.as_ref())
    }

    /// Adds to the end of a file, which it creates if need be.
    pub fn append(self, path: &str, data: impl AsRef<[u8]>) -> Result<()> {
        self.put(path, "append", 0, data.as_ref())
    }

    /// Overwrites a part of a file, which it creates if need be.
    pub fn write_at(self, path: &str, offset: u64, data: impl AsRef<[u8]>) -> Result<()> {
        self.put(path, "at", offset, data.as_ref())
    }

    fn put(self, path: &str, mut mode: &str, mut offset: u64, mut data: &[u8]) -> Result<()> {
        loop {
            let (piece, rest) = data.split_at(data.len().min(WRITE_PIECE));
            let request = self.request(path, |r| {
                (r.mode, r.offset, r.data) = (mode, offset, Bin(piece))
            });
            wire::tell(wire::fs_write, &request)?;
            if rest.is_empty() {
                return Ok(());
            }
            if mode != "append" {
                (mode, offset) = ("at", offset + piece.len() as u64);
            }
            data = rest;
        }
    }

    /// Creates a directory and, if `recursive`, those above it.
    pub fn mkdir(self, path: &str, recursive: bool) -> Result<()> {
        let request = self.request(path, |r| r.recursive = recursive);
        wire::tell(wire::fs_mkdir, &request)
    }

    /// Describes a file, following a link.
    pub fn metadata(self, path: &str) -> Result<Metadata> {
        wire::ask(wire::fs_stat, &self.request(path, |_| ()))
    }

    /// Describes a file, or the link itself.
    pub fn symlink_metadata(self, path: &str) -> Result<Metadata> {
        wire::ask(wire::fs_stat, &self.request(path, |r| r.no_follow = true))
    }

    /// Returns all entries of a directory, sorted by name.
    pub fn list(self, path: &str) -> Result<Vec<Entry>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Page {
            entries: Vec<Entry>,
            more: bool,
        }
        let mut entries: Vec<Entry> = Vec::new();
        loop {
            let after = entries.last().map_or("", |entry| &entry.name);
            let request = self.request(path, |r| r.after = after);
            let mut page: Page = wire::ask(wire::fs_list, &request)?;
            if !page.more {
                entries.append(&mut page.entries);
                return Ok(entries);
            }
            // A mended name sorts elsewhere, so the next page starts after one that was not.
            let intact = |entry: &Entry| !entry.name.contains(char::REPLACEMENT_CHARACTER);
            let last = page.entries.iter().rposition(intact).ok_or_else(|| {
                Error::failed(format!("{path} has too many names that are not UTF-8"))
            })?;
            entries.extend(page.entries.drain(..=last));
        }
    }

    /// Removes a file or an empty directory or, if `recursive`, a whole tree.
    pub fn remove(self, path: &str, recursive: bool) -> Result<()> {
        let request = self.request(path, |r| r.recursive = recursive);
        wire::tell(wire::fs_remove, &request)
    }

    /// Copies a file or, if `recursive`, a whole tree.
    pub fn copy(self, from: &str, to: &str, recursive: bool) -> Result<()> {
        let request = self.request(from, |r| (r.to, r.recursive) = (to, recursive));
        wire::tell(wire::fs_copy, &request)
    }
}
