//! A file's name or a server's header need not be UTF-8, and a `String` must.
//! One such text should not cost a guest the whole message.

/// Returns the message with U+FFFD for what is not UTF-8 in each str, or `None`
/// if it is malformed.
pub(crate) fn strings(mut message: &[u8]) -> Option<Vec<u8>> {
    let mut mended = Vec::with_capacity(message.len());
    while let Some(&tag) = message.first() {
        // The bytes that give the value's length, or else that length.
        let (width, fixed) = match tag {
            0xa0..=0xbf => (0, usize::from(tag & 31)),
            0xc4..=0xc6 => (1 << (tag - 0xc4), 0),
            0xd9..=0xdb => (1 << (tag - 0xd9), 0),
            0xca..=0xd3 => (0, 1 << (tag & 3)),
            0xdc..=0xdf => (0, 2 << (tag & 1)),
            _ => (0, 0),
        };
        let (head, length) = (1 + width, message.get(1..1 + width)?);
        let length = length.iter().fold(fixed, |n, &byte| n << 8 | byte as usize);
        let value = message.get(..head.checked_add(length)?)?;
        if let 0xa0..=0xbf | 0xd9..=0xdb = tag {
            let text = String::from_utf8_lossy(&value[head..]);
            rmp_serde::encode::write(&mut mended, &text).ok()?;
        } else {
            mended.extend(value);
        }
        message = &message[value.len()..];
    }
    Some(mended)
}

#[cfg(test)]
mod tests {
    use crate::wire::Bin;
    use rmp_serde::to_vec;

    #[test]
    fn only_strings_change() {
        // Each of these has bytes that would read as the head of a str.
        let numbers = (0xa1u8, 0xa1a1u16, 0xa1a1_a1a1u32, 0xa1u64 << 56, -95i8);
        let others = (numbers, -0x5e5ei16, -0x5e5e_5e5ei32, i64::MIN + 0xa1);
        let floats = (f32::from_bits(0xa1a1_a1a1), f64::from_bits(0xa1a1 << 40));
        for size in [1, 31, 0xa1, 0xa1a1, 0x1_a1a1] {
            let (bytes, list) = (vec![0xa1; size], vec![(); size]);
            let message = |last: &str| {
                let text = "x".repeat(size - 1) + last;
                to_vec(&(others, floats, Bin(&bytes), &list, text)).unwrap()
            };
            let mut broken = message("?");
            *broken.last_mut().unwrap() = 0xe9;
            assert_eq!(super::strings(&broken), Some(message("\u{fffd}")));
            assert_eq!(super::strings(&broken[..broken.len() - 1]), None);
        }
    }
}
