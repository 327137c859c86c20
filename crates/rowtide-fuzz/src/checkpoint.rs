pub fn check(_: &[u8]) -> bool { false }
pub fn seeds() -> Vec<Vec<u8>> { Vec::new() }
