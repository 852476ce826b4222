//! Finds files that have the same contents.

use serde::{Deserialize, Serialize};
use std::collections::{hash_map::RandomState, BTreeMap};
use std::hash::{BuildHasher, Hasher};
use wasmhost::{json, Call, Extension, FileType, Files, Item, Output, Result, Tool};

#[derive(Deserialize)]
struct Input {
    folder: Option<String>,
}

#[derive(Serialize)]
struct Group {
    size: u64,
    paths: Vec<String>,
}

/// Returns the files beneath a folder by size, without links, hidden names and empty files.
fn by_size(files: Files, folder: &str) -> Result<BTreeMap<u64, Vec<String>>> {
    let (mut found, mut folders) = (BTreeMap::<_, Vec<_>>::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in files.list(&folder)? {
            let path = match folder.as_str() {
                "." => entry.name.clone(),
                _ => format!("{}/{}", folder.trim_end_matches('/'), entry.name),
            };
            match entry.file_type {
                _ if entry.name.starts_with('.') => (),
                FileType::Directory => folders.push(path),
                FileType::File => {
                    let size = files.metadata(&path)?.size;
                    found.entry(size).or_default().push(path)
                }
                _ => (),
            }
        }
    }
    found.remove(&0);
    Ok(found)
}

/// Reads a file in pieces, since it may be larger than the guest's memory.
fn hash(files: Files, path: &str, mut hasher: impl Hasher) -> Result<u64> {
    let mut offset = 0;
    loop {
        let chunk = files.read_at(path, offset, 1 << 20)?;
        hasher.write(&chunk.data);
        offset += chunk.data.len() as u64;
        if chunk.eof {
            return Ok(hasher.finish());
        }
    }
}

/// Returns the groups of equal files, the largest files first.
fn groups(call: &Call, folder: &str) -> Result<Vec<Group>> {
    let mut candidates = by_size(call.files(), folder)?;
    candidates.retain(|_, paths| paths.len() > 1);
    let (total, key, mut groups) = (candidates.len(), RandomState::new(), Vec::new());
    for (done, (size, paths)) in candidates.into_iter().enumerate() {
        call.progress(done as f64, total as f64, "comparing")?;
        let mut by_hash = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            let hash = hash(call.files(), &path, key.build_hasher())?;
            by_hash.entry(hash).or_default().push(path);
        }
        for mut paths in by_hash.into_values().filter(|paths| paths.len() > 1) {
            paths.sort();
            groups.push(Group { size, paths });
        }
    }
    groups.sort_by(|a, b| (b.size, &a.paths).cmp(&(a.size, &b.paths)));
    Ok(groups)
}

fn find(call: &Call, input: Input) -> Result<Output> {
    let folder = input.folder.as_deref().unwrap_or(".");
    let scan = |payload| Item::new("scan", "duplicate_scan", payload);
    call.emit_started(&scan(json!({ "folder": folder }))?)?;
    let groups = groups(call, folder)?;
    let spare = |group: &Group| group.size * (group.paths.len() as u64 - 1);
    let spare: u64 = groups.iter().map(spare).sum();
    call.emit_completed(&scan(json!({"folder": folder, "spare_bytes": spare}))?)?;

    // The model reads what fits in its budget. A script gets all, as the value.
    let mut text = format!(
        "Sets of equal files: {}. Spare bytes: {spare}.",
        groups.len()
    );
    for group in &groups {
        let line = format!("\n{} bytes: {:?}", group.size, group.paths);
        if text.len() + line.len() + 40 > call.budget(32 << 10) {
            text += "\nThe smaller ones are left out.";
            break;
        }
        text += &line;
    }
    Output::new().text(text).value(groups)
}

fn extension() -> Extension {
    let find = Tool::function("find", "Finds files that have the same contents.", find)
        .optional(
            "folder",
            "string",
            "where to look; the workspace by default",
        )
        .read_only()
        .parallel();
    Extension::new("duplicates")
        .version("0.1.0")
        .description("Finds duplicate files.")
        .need("read", "to compare files")
        .tool(find)
}

wasmhost::export!(extension);
