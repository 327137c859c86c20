//! The examples are the programs in `src/bin`. This library only runs the code in `docs/sinks.md` as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/sinks.md")]
struct WritingASink;
