//! The list of character sets.

use crate::layout::Layout;
use crate::utf8::Utf8;
use crate::wide::Wide;

/// How a character set's bytes stand for characters.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Utf8(Utf8),
    Wide(Wide),
    /// Not a Unicode encoding, so it needs a lookup table.
    Legacy(Layout),
}

/// A `Charset` is an index into this list, and `Charset::UTF8MB4` is the first.
pub(crate) static CATALOG: [(&str, Encoding); 40] = [
    ("utf8mb4", Encoding::Utf8(Utf8::Mb4)),
    ("utf8mb3", Encoding::Utf8(Utf8::Mb3)),
    ("ucs2", Encoding::Wide(Wide::Ucs2)),
    ("utf16", Encoding::Wide(Wide::Utf16)),
    ("utf16le", Encoding::Wide(Wide::Utf16Le)),
    ("utf32", Encoding::Wide(Wide::Utf32)),
    ("big5", Encoding::Legacy(Layout::Big5)),
    ("cp932", Encoding::Legacy(Layout::ShiftJis)),
    ("eucjpms", Encoding::Legacy(Layout::EucJp)),
    ("euckr", Encoding::Legacy(Layout::EucKr)),
    ("gb18030", Encoding::Legacy(Layout::Gb18030)),
    ("gb2312", Encoding::Legacy(Layout::Gb2312)),
    ("gbk", Encoding::Legacy(Layout::Gbk)),
    ("sjis", Encoding::Legacy(Layout::ShiftJis)),
    ("ujis", Encoding::Legacy(Layout::EucJp)),
    ("armscii8", Encoding::Legacy(Layout::SingleByte)),
    ("ascii", Encoding::Legacy(Layout::SingleByte)),
    ("cp1250", Encoding::Legacy(Layout::SingleByte)),
    ("cp1251", Encoding::Legacy(Layout::SingleByte)),
    ("cp1256", Encoding::Legacy(Layout::SingleByte)),
    ("cp1257", Encoding::Legacy(Layout::SingleByte)),
    ("cp850", Encoding::Legacy(Layout::SingleByte)),
    ("cp852", Encoding::Legacy(Layout::SingleByte)),
    ("cp866", Encoding::Legacy(Layout::SingleByte)),
    ("dec8", Encoding::Legacy(Layout::SingleByte)),
    ("geostd8", Encoding::Legacy(Layout::SingleByte)),
    ("greek", Encoding::Legacy(Layout::SingleByte)),
    ("hebrew", Encoding::Legacy(Layout::SingleByte)),
    ("hp8", Encoding::Legacy(Layout::SingleByte)),
    ("keybcs2", Encoding::Legacy(Layout::SingleByte)),
    ("koi8r", Encoding::Legacy(Layout::SingleByte)),
    ("koi8u", Encoding::Legacy(Layout::SingleByte)),
    ("latin1", Encoding::Legacy(Layout::SingleByte)),
    ("latin2", Encoding::Legacy(Layout::SingleByte)),
    ("latin5", Encoding::Legacy(Layout::SingleByte)),
    ("latin7", Encoding::Legacy(Layout::SingleByte)),
    ("macce", Encoding::Legacy(Layout::SingleByte)),
    ("macroman", Encoding::Legacy(Layout::SingleByte)),
    ("swe7", Encoding::Legacy(Layout::SingleByte)),
    ("tis620", Encoding::Legacy(Layout::SingleByte)),
];
