//! Every character set, with a letter that it has.

use fastrand::Rng;

use crate::{Flavor, pick};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Charset {
    pub(crate) name: &'static str,
    pub(crate) letter: char,
}

const LETTERS: &[(char, &[&str])] = &[
    ('🌊', &["utf8mb4", "utf16", "utf16le", "utf32", "gb18030"]),
    ('潮', &["utf8", "ucs2", "big5", "cp932", "eucjpms", "euckr", "gb2312", "gbk", "sjis", "ujis"]),
    ('é', &["latin1", "latin2", "latin5", "latin7", "cp1250", "cp1256", "cp1257", "cp850", "cp852", "dec8"]),
    ('é', &["hp8", "keybcs2", "macce", "macroman", "swe7"]),
    ('ж', &["cp1251", "cp866", "koi8r", "koi8u"]),
    ('z', &["ascii"]),
    ('ա', &["armscii8"]),
    ('ა', &["geostd8"]),
    ('λ', &["greek"]),
    ('א', &["hebrew"]),
    ('ก', &["tis620"]),
];

impl Charset {
    pub(crate) const UTF8MB4: Self = Self { name: "utf8mb4", letter: '🌊' };

    pub(crate) fn random(rng: &mut Rng, flavor: Flavor) -> Self {
        let all = LETTERS.iter().flat_map(|&(letter, names)| names.iter().map(move |name| Self { name, letter }));
        let known: Vec<_> = all.filter(|charset| flavor != Flavor::Mariadb || charset.name != "gb18030").collect();
        if rng.u8(..4) == 0 { Self::UTF8MB4 } else { pick(rng, &known) }
    }

    /// Whether whatever it holds reads the same in utf8mb4.
    pub(crate) fn converts_safely(self) -> bool {
        !["ascii", "ucs2", "utf16", "utf16le", "utf32"].contains(&self.name)
    }
}
