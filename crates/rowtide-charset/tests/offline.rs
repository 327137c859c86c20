//! What needs no server: names, and bytes that a server would not store or convert.

use rowtide_charset::Charset;

fn charset(name: &str) -> Charset {
    Charset::from_name(name).unwrap()
}

#[test]
fn names_ignore_case_and_exclude_binary() {
    assert_eq!(charset("UTF8MB4"), Charset::UTF8MB4);
    assert_eq!(charset("utf8").name(), "utf8mb3");
    for name in ["binary", "utf-8", ""] {
        assert_eq!(Charset::from_name(name), None);
    }
}

#[test]
fn a_charset_is_serialized_as_its_name() {
    assert_eq!(serde_json::to_string(&charset("gbk")).unwrap(), r#""gbk""#);
    assert_eq!(serde_json::from_str::<Charset>(r#""gbk""#).unwrap(), charset("gbk"));
    assert!(serde_json::from_str::<Charset>(r#""binary""#).is_err());
}

#[test]
fn surrogates_and_malformed_bytes_get_stand_ins() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("ucs2", b"\xD8\x3D\xDE\x00\x00a", "\u{FFFD}\u{FFFD}a"),
        ("utf32", b"\0\0\xD8\x3D\0\0\0a", "\u{FFFD}a"),
        ("utf8mb3", b"\xED\xA0\xBD\xED\xB8\x80a", "\u{FFFD}\u{FFFD}a"),
        ("utf8mb4", b"\xF0\x9F\x98\x80\xED\xA0\xBDa", "😀\u{FFFD}a"),
        ("utf16le", b"\x3D\xD8a\0", "\u{FFFD}a"),
        ("utf32", b"\0\x11\0\0", "?"),
        ("utf16", b"\0a\0", "a?"),
        ("utf8mb3", b"\xF0\x9F\x98\x80", "????"),
        ("utf8mb4", b"\xC3'\xE6\xBD", "?'??"),
        ("gbk", b"\x81'\x81", "?'?"),
        ("ascii", b"caf\xC3\xA9", "caf??"),
    ];
    for (name, bytes, expected) in cases {
        let mut text = String::from("kept ");
        charset(name).decode(bytes, &mut text);
        assert_eq!(text, format!("kept {expected}"), "{name}");
        assert!(!charset(name).round_trips(bytes), "{name}");
    }
}

#[test]
fn a_backslash_is_a_trail_byte_only_where_the_set_allows_it() {
    for (name, len) in [("gbk", 2), ("gb18030", 2), ("big5", 2), ("sjis", 2), ("euckr", 1), ("utf8", 1), ("latin1", 1)]
    {
        assert_eq!(charset(name).char_len(b"\xE0\\'"), len, "{name}");
        assert_eq!(charset(name).char_len(b"\xE0'"), 1, "{name}");
    }
}

#[test]
fn any_bytes_decode_to_one_char_for_each_that_char_len_finds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for name in
        "utf8mb4 utf8mb3 ucs2 utf16 utf16le utf32 latin1 swe7 big5 ujis euckr gb18030 gb2312 gbk sjis".split(' ')
    {
        let charset = charset(name);
        for _ in 0..5_000 {
            let bytes: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(..)).collect();
            let (mut rest, mut char_count) = (&bytes[..], 0);
            while !rest.is_empty() {
                rest = &rest[charset.char_len(rest)..];
                char_count += 1;
            }
            let mut text = String::new();
            charset.decode(&bytes, &mut text);
            assert_eq!(text.chars().count(), char_count, "{name} {bytes:02X?}");
            assert!(
                !charset.round_trips(&bytes) || !text.contains('?') || bytes.contains(&b'?'),
                "{name} {bytes:02X?}"
            );
        }
        assert_eq!(charset.char_len(b""), 1);
    }
}
