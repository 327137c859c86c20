#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    rowtide_fuzz::rows::check(input);
});
