//! MySQL's character sets, converted as the server converts them.
