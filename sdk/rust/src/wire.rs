//! Messages, and the imports that carry them.

use crate::{mend, Code, Error, Result};
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserializer, Serialize, Serializer};

/// A host function: it takes a request, and returns the length of its reply.
pub(crate) type Import = unsafe extern "C" fn(*const u8, usize) -> i32;

macro_rules! imports {
    ($($name:ident)*) => {
        #[cfg(target_arch = "wasm32")]
        #[link(wasm_import_module = "wasmhost_v1")]
        extern "C" {
            fn input(pointer: *mut u8, length: usize);
            fn output(pointer: *const u8, length: usize);
            $(pub(crate) fn $name(pointer: *const u8, length: usize) -> i32;)*
        }
        $(
            #[cfg(not(target_arch = "wasm32"))]
            pub(crate) unsafe extern "C" fn $name(_: *const u8, _: usize) -> i32 { 0 }
        )*
    };
}

imports! {
    fs_canonicalize fs_read fs_write fs_mkdir fs_stat fs_list fs_remove fs_copy
    store_get store_list store_set store_delete
    emit_started emit_completed history http log progress
}

#[cfg(not(target_arch = "wasm32"))]
unsafe fn input(_: *mut u8, _: usize) {}
#[cfg(not(target_arch = "wasm32"))]
unsafe fn output(_: *const u8, _: usize) {}

/// Fetches and decodes the waiting message.
pub(crate) fn receive<T: DeserializeOwned>(length: usize) -> Result<T> {
    let mut message = vec![0; length];
    // SAFETY: the host writes exactly `length` bytes.
    unsafe { input(message.as_mut_ptr(), length) };
    Ok(
        rmp_serde::from_slice(&message).or_else(|error| match mend::strings(&message) {
            Some(mended) => rmp_serde::from_slice(&mended),
            None => Err(error),
        })?,
    )
}

/// Gives an export's answer.
pub(crate) fn answer(value: &impl Serialize) {
    let message = rmp_serde::to_vec_named(value).expect("an answer is plain data");
    // SAFETY: the host only reads the message.
    unsafe { output(message.as_ptr(), message.len()) }
}

/// Calls a host function.
pub(crate) fn ask<T: DeserializeOwned + Default>(
    import: Import,
    request: &impl Serialize,
) -> Result<T> {
    if cfg!(not(target_arch = "wasm32")) {
        return Err(Error::new(Code::Unavailable, "not running in wasmhost"));
    }
    let message = rmp_serde::to_vec_named(request)?;
    // SAFETY: the host only reads the message.
    match unsafe { import(message.as_ptr(), message.len()) } {
        0 => Ok(T::default()),
        length if length > 0 => receive(length as usize),
        length => Err(receive(length.unsigned_abs() as usize)?),
    }
}

/// Calls a host function that has no reply, or one that a later host added.
pub(crate) fn tell(import: Import, request: &impl Serialize) -> Result<()> {
    ask::<serde::de::IgnoredAny>(import, request).map(drop)
}

/// Bytes that travel as msgpack's bin, where serde would write an array.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bin<'a>(pub &'a [u8]);

impl Serialize for Bin<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// The same for a field, with `#[serde(with = "bin")]`.
pub(crate) mod bin {
    use super::*;

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Vec<u8>;
            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("bytes")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
                Ok(bytes.to_vec())
            }
        }
        deserializer.deserialize_byte_buf(Bytes)
    }
}
