//! Which bytes make one character in the legacy character sets, and where a lookup table keeps it.

/// The byte sequences that the server takes as well formed, mapped or not. Its ranges are not the web's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    SingleByte,
    Big5,
    EucJp,
    EucKr,
    Gb18030,
    Gb2312,
    Gbk,
    ShiftJis,
}

/// A character of one or two bytes is its own slot, read big-endian. Longer ones are numbered in order from here.
const FIRST_LONG_SLOT: usize = 0x1_0000;
const EUC_JP_THREE_BYTE_CHARS: usize = 94 * 94;
/// Those with a first byte of 81 to 84, which cover the Basic Multilingual Plane. The rest need no table.
const GB18030_TABULATED_FOUR_BYTE_CHARS: usize = 4 * 10 * 126 * 10;
/// The slot of 90 30 81 30, which is U+10000.
const GB18030_FIRST_SUPPLEMENTARY_SLOT: usize = FIRST_LONG_SLOT + 15 * 10 * 126 * 10;

impl Layout {
    /// The length and the slot of the character that starts `bytes`, which must not be empty. A byte that starts no
    /// well-formed character stands alone.
    #[inline(always)]
    pub(crate) fn first_char(self, bytes: &[u8]) -> (usize, usize) {
        let offset = |byte: u8, base: u8| usize::from(byte - base);
        match (self, bytes) {
            (Layout::Big5, &[a @ 0xA1..=0xF9, b @ (0x40..=0x7E | 0xA1..=0xFE), ..])
            | (Layout::EucJp, &[a @ 0xA1..=0xFE, b @ 0xA1..=0xFE, ..] | &[a @ 0x8E, b @ 0xA1..=0xDF, ..])
            | (Layout::EucKr, &[a @ 0x81..=0xFE, b @ (0x41..=0x5A | 0x61..=0x7A | 0x81..=0xFE), ..])
            | (Layout::Gb2312, &[a @ 0xA1..=0xF7, b @ 0xA1..=0xFE, ..])
            | (Layout::Gbk | Layout::Gb18030, &[a @ 0x81..=0xFE, b @ (0x40..=0x7E | 0x80..=0xFE), ..])
            | (Layout::ShiftJis, &[a @ (0x81..=0x9F | 0xE0..=0xFC), b @ (0x40..=0x7E | 0x80..=0xFC), ..]) => {
                (2, usize::from(u16::from_be_bytes([a, b])))
            }
            (Layout::EucJp, &[0x8F, b @ 0xA1..=0xFE, c @ 0xA1..=0xFE, ..]) => {
                (3, FIRST_LONG_SLOT + offset(b, 0xA1) * 94 + offset(c, 0xA1))
            }
            (Layout::Gb18030, &[a @ 0x81..=0xFE, b @ 0x30..=0x39, c @ 0x81..=0xFE, d @ 0x30..=0x39, ..]) => {
                let number = ((offset(a, 0x81) * 10 + offset(b, 0x30)) * 126 + offset(c, 0x81)) * 10 + offset(d, 0x30);
                (4, FIRST_LONG_SLOT + number)
            }
            _ => (1, usize::from(bytes[0])),
        }
    }

    /// The size of a lookup table.
    pub(crate) fn slot_count(self) -> usize {
        match self {
            Layout::SingleByte => 0x100,
            Layout::EucJp => FIRST_LONG_SLOT + EUC_JP_THREE_BYTE_CHARS,
            Layout::Gb18030 => FIRST_LONG_SLOT + GB18030_TABULATED_FOUR_BYTE_CHARS,
            _ => FIRST_LONG_SLOT,
        }
    }

    /// Every character that a table holds, in ascending order, as its bytes read big-endian and its slot.
    #[expect(clippy::single_range_in_vec_init, reason = "they are lists of ranges")]
    pub(crate) fn characters(self) -> impl Iterator<Item = (u32, usize)> {
        let blocks = match self {
            Layout::SingleByte => vec![0..=0xFF],
            Layout::EucJp => vec![0..=0xFFFF, 0x8F_0000..=0x8F_FFFF],
            Layout::Gb18030 => {
                let prefixes = (0x81..=0x84).flat_map(|a| (0x30..=0x39).map(move |b| a << 24 | b << 16));
                let rows = prefixes.flat_map(|prefix| (0x81..=0xFE).map(move |c| prefix | c << 8));
                [0..=0xFFFF].into_iter().chain(rows.map(|row| row + 0x30..=row + 0x39)).collect()
            }
            _ => vec![0..=0xFFFF],
        };
        blocks.into_iter().flatten().filter_map(move |code: u32| {
            let padded = code.to_be_bytes();
            let bytes = without_padding(&padded);
            let (len, slot) = self.first_char(bytes);
            let well_formed = len == bytes.len() && (len > 1 || self.has_single_byte(bytes[0]));
            well_formed.then_some((code, slot))
        })
    }

    fn has_single_byte(self, byte: u8) -> bool {
        matches!((self, byte), (Layout::SingleByte, _) | (_, 0x00..=0x7F) | (Layout::ShiftJis, 0xA1..=0xDF))
    }
}

/// A character's bytes, from their big-endian number. No multi-byte character starts with a zero.
pub(crate) fn without_padding(padded: &[u8; 4]) -> &[u8] {
    &padded[padded[..3].iter().take_while(|&&byte| byte == 0).count()..]
}

/// The character in a slot past the end of the table, where only gb18030 has any.
pub(crate) fn supplementary_char(slot: usize) -> Option<char> {
    char::from_u32(0x1_0000 + slot.checked_sub(GB18030_FIRST_SUPPLEMENTARY_SLOT)? as u32)
}
