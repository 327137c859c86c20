//! The part of a URL after its `?`.

use percent_encoding::percent_decode_str;
use url::Url;

/// Each parameter's name and value. As in libpq, and unlike in a web form, `+` stands for itself.
pub fn parameters(url: &Url) -> impl Iterator<Item = (String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()).map(move |pair| {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        (decode(name), decode(value))
    })
}
