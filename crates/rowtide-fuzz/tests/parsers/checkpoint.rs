//! A stored checkpoint that is damaged, foreign, newer or too large.

use rowtide_core::{Checkpoint, CheckpointError};
use rowtide_fuzz::checkpoint::head;

fn sample() -> Checkpoint {
    Checkpoint::for_test(1234, &["one", "two"])
}

fn refusal(text: &str) -> String {
    text.parse::<Checkpoint>().unwrap_err().to_string()
}

#[test]
fn any_flipped_bit_or_missing_end_is_an_error() {
    let text = sample().to_string();
    for bit in 0..text.len() * 8 {
        let mut damaged = text.clone().into_bytes();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let error = String::from_utf8_lossy(&damaged).parse::<Checkpoint>().unwrap_err();
        assert!(!matches!(error, CheckpointError::Foreign), "bit {bit}");
        assert!(refusal(&text[..bit / 8]).contains("damaged"));
    }
}

#[test]
fn what_an_editor_adds_changes_nothing() {
    let text = format!("\u{FEFF}{}\n", sample()).replace('\n', "\r\n");
    assert_eq!(text.parse::<Checkpoint>().unwrap(), sample());
}

#[test]
fn a_refusal_names_its_cause() {
    let pretty = format!("{:#}", sample().head().parse::<serde_json::Value>().unwrap());
    assert!(Checkpoint::restore(&pretty, []).unwrap_err().to_string().contains("reformatted"));
    assert!(refusal(" ").contains("empty"));
    assert!(refusal(r#"{"format":2}"#).contains("upgrade"));
    for foreign in [r#"{"epoch":3}"#, r#"{"format":1,"step":9}"#, r#"{"format":"pt","progress":0.5}"#, "[]"] {
        assert!(refusal(foreign).contains("not a checkpoint of Rowtide"), "{foreign}");
    }
}

#[test]
fn has_limits_of_size_and_nesting() {
    let with_blobs = |count| Checkpoint::restore(&head("0", vec!["a"; count]), ["a".into()]);
    assert_eq!(with_blobs(256).unwrap().blobs().len(), 256);
    assert!(with_blobs(257).unwrap_err().to_string().contains("too long"));
    assert!(refusal(&head(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), [])).contains("recursion limit"));
    let huge = " ".repeat((128 << 20) + 1);
    assert!(Checkpoint::restore(&huge, []).unwrap_err().to_string().contains("128 MiB"));
}
