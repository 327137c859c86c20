//! Appends pieces of JSON to a buffer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub(crate) trait Json {
    fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self;
    fn string(&mut self, text: &str) -> &mut Self;
    fn integer(&mut self, number: impl itoa::Integer) -> &mut Self;
    fn float(&mut self, number: impl zmij::Float + Into<f64>) -> &mut Self;
    fn base64(&mut self, bytes: &[u8]) -> &mut Self;
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl FnMut(&mut Self, T)) -> &mut Self;
}

impl Json for Vec<u8> {
    #[inline]
    fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self {
        self.extend_from_slice(json.as_ref());
        self
    }

    #[inline]
    fn string(&mut self, text: &str) -> &mut Self {
        json_escape_simd::escape_into(text, self);
        self
    }

    #[inline]
    fn integer(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn float(&mut self, number: impl zmij::Float + Into<f64>) -> &mut Self {
        // Only the bytes of a spatial value or a vector can be NaN or infinite, which JSON lacks.
        if number.into().is_finite() { self.raw(zmij::Buffer::new().format_finite(number)) } else { self.raw("null") }
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) -> &mut Self {
        self.raw("[");
        for (index, item) in items.into_iter().enumerate() {
            write(self.raw(if index == 0 { "" } else { "," }), item);
        }
        self.raw("]")
    }

    fn base64(&mut self, bytes: &[u8]) -> &mut Self {
        let start = self.raw("\"").len();
        self.resize(start + bytes.len().div_ceil(3) * 4, 0);
        STANDARD.encode_slice(bytes, &mut self[start..]).expect("there is room for four bytes for every three");
        self.raw("\"")
    }
}
