//! Git's deltas, which make one object from another. See gitformat-pack(5).

/// Takes a number off the front that has seven bits in each byte, the lowest first.
pub(super) fn take_size(bytes: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..56).step_by(7) {
        let byte = *bytes.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(size);
        }
    }
    None
}

/// Takes the sizes of the base and of the result off the front.
pub(super) fn take_sizes(delta: &mut &[u8]) -> Option<(u64, u64)> {
    Some((take_size(delta)?, take_size(delta)?))
}

pub(super) fn apply(base: &[u8], mut delta: &[u8], max_bytes: u64) -> Option<Vec<u8>> {
    let (_, size) = take_sizes(&mut delta).filter(|(from, to)| *from == base.len() as u64 && *to <= max_bytes)?;
    let mut result = Vec::new();
    while let Some(&command) = delta.split_off_first() {
        let part = if command < 0x80 {
            delta.split_off(..usize::from(command)).filter(|part| !part.is_empty())?
        } else {
            // Each bit says whether one byte of the offset or of the length follows.
            let mut fields = [0; 8];
            for bit in (0..7).filter(|bit| command & 1 << bit != 0) {
                fields[bit] = *delta.split_off_first()?;
            }
            let fields = u64::from_le_bytes(fields);
            let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
            base.get(offset..)?.get(..if length == 0 { 0x10000 } else { length })?
        };
        if (result.len() + part.len()) as u64 > size {
            return None;
        }
        result.extend_from_slice(part);
    }
    (result.len() as u64 == size).then_some(result)
}
