//! Inflates the first few bytes of a zlib stream. See RFC 1950 and RFC 1951.
//!
//! A delta states its blob's size there, and a first snapshot asks for that of every file. A whole inflater takes
//! several times as long to set up its window and its tables as this takes to finish.

use std::sync::LazyLock;

const MAX_CODE_BITS: usize = 15;
const LITERAL_CODES: usize = 288;
const DISTANCE_CODES: usize = 32;
const END_OF_BLOCK: usize = 256;

/// Fills `out` from the stream's first block, and returns the part that it filled. `out` has at most ten bytes.
pub(super) fn peek<'a>(stream: &[u8], out: &'a mut [u8]) -> Option<&'a [u8]> {
    static FIXED: LazyLock<[Code; 2]> = LazyLock::new(|| {
        let literals = [&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat();
        [Code::new(&literals), Code::new(&[5; DISTANCE_CODES])]
    });
    let mut bits = Bits { rest: stream.get(2..)?, held: 0, count: 0 };
    let filled = match bits.take(3)? >> 1 {
        0 => {
            let length = usize::from(u16::from_le_bytes(*stream.get(3..)?.first_chunk()?)).min(out.len());
            out[..length].copy_from_slice(stream.get(7..7 + length)?);
            length
        }
        1 => expand(&mut bits, &FIXED, out)?,
        2 => read_codes(&mut bits).and_then(|codes| expand(&mut bits, &codes, out))?,
        _ => return None,
    };
    Some(&out[..filled])
}

fn read_codes(bits: &mut Bits) -> Option<[Code; 2]> {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let (literals, distances, listed) = (bits.take(5)? + 257, bits.take(5)? + 1, bits.take(4)? + 4);
    let mut lengths = [0; ORDER.len()];
    for symbol in &ORDER[..listed] {
        lengths[*symbol] = bits.take(3)? as u8;
    }
    let code = Code::new(&lengths);
    let (mut lengths, mut filled) = ([0; LITERAL_CODES + DISTANCE_CODES], 0usize);
    while filled < literals + distances {
        let (length, repeats) = match code.read(bits)? {
            16 => (lengths[filled.checked_sub(1)?], bits.take(2)? + 3),
            17 => (0, bits.take(3)? + 3),
            18 => (0, bits.take(7)? + 11),
            length => (length as u8, 1),
        };
        lengths.get_mut(filled..filled + repeats)?.fill(length);
        filled += repeats;
    }
    Some([Code::new(&lengths[..literals]), Code::new(&lengths[literals..literals + distances])])
}

fn expand(bits: &mut Bits, [literals, distances]: &[Code; 2], out: &mut [u8]) -> Option<usize> {
    let mut filled = 0;
    while filled < out.len() {
        match literals.read(bits)? {
            byte @ ..END_OF_BLOCK => (out[filled], filled) = (byte as u8, filled + 1),
            END_OF_BLOCK => break,
            symbol => {
                // A length with extra bits is longer than `out`, so those bits need only be skipped.
                bits.take(if (265..285).contains(&symbol) { (symbol - 261) / 4 } else { 0 })?;
                let distance = match distances.read(bits)? {
                    near @ ..4 => near + 1,
                    far => ((2 + far % 2) << (far / 2 - 1)) + 1 + bits.take(far / 2 - 1)?,
                };
                for _ in 0..(symbol - 254).min(out.len() - filled) {
                    out[filled] = out[filled.checked_sub(distance)?];
                    filled += 1;
                }
            }
        }
    }
    Some(filled)
}

/// A canonical Huffman code.
struct Code {
    /// How many symbols have each length.
    counts: [u16; MAX_CODE_BITS + 1],
    /// The symbols in the order of their codes.
    symbols: [u16; LITERAL_CODES],
}

impl Code {
    fn new(lengths: &[u8]) -> Code {
        let mut code = Code { counts: [0; _], symbols: [0; _] };
        for &length in lengths {
            if length != 0 {
                code.counts[usize::from(length)] += 1;
            }
        }
        let mut next = [0; MAX_CODE_BITS + 1];
        for length in 1..MAX_CODE_BITS {
            next[length + 1] = next[length] + code.counts[length];
        }
        for (symbol, &length) in lengths.iter().enumerate() {
            if length != 0 {
                code.symbols[usize::from(next[usize::from(length)])] = symbol as u16;
                next[usize::from(length)] += 1;
            }
        }
        code
    }

    fn read(&self, bits: &mut Bits) -> Option<usize> {
        let (mut rank, mut shorter) = (0, 0);
        for count in &self.counts[1..] {
            let count = usize::from(*count);
            rank = rank * 2 + bits.take(1)?;
            if rank < count {
                return Some(usize::from(self.symbols[shorter + rank]));
            }
            (rank, shorter) = (rank - count, shorter + count);
        }
        None
    }
}

struct Bits<'a> {
    rest: &'a [u8],
    held: usize,
    count: usize,
}

impl Bits<'_> {
    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<usize> {
        while self.count < count {
            self.held |= usize::from(*self.rest.split_off_first()?) << self.count;
            self.count += 8;
        }
        let value = self.held & ((1 << count) - 1);
        (self.held, self.count) = (self.held >> count, self.count - count);
        Some(value)
    }
}
