//! Each file of `tests/cases`, both ways.

use crate::harness::{Way, run_script};

/// The script of a case, by the name of its test.
pub fn read(name: &str) -> String {
    let path = format!("{}/tests/cases/{}.sql", env!("CARGO_MANIFEST_DIR"), name.replace('_', "-"));
    std::fs::read_to_string(path).unwrap()
}

fn run(name: &str, way: Way) {
    run_script(&read(name), way);
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(mod $name {
            #[test]
            fn running() {
                super::run(stringify!($name), super::Way::Running);
            }

            #[test]
            fn stopped_between() {
                super::run(stringify!($name), super::Way::StoppedBetween);
            }
        })*

        #[test]
        fn every_file_is_listed() {
            for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
                let name = file.unwrap().file_name().into_string().unwrap().replace('-', "_");
                assert!(name.strip_suffix(".sql").is_none_or(|name| [$(stringify!($name)),*].contains(&name)), "{name}");
            }
        }
    };
}

cases! {
    ddl_add_with_default ddl_converts_values ddl_create_drop_truncate ddl_everyday ddl_invisible_columns
    ddl_online_cut_over ddl_migration_tools ddl_partitions ddl_rename_swap ddl_reorder_while_stopped
    key_ambiguous_text key_cascades_uncaptured_parent key_cascades key_cascades_by_collation key_cascades_deep
    key_cascades_follow_ddl key_expression_indexes key_hashed_unique key_changed_by_ddl key_none key_system_versioned
    key_unusual key_updates
    log_compressed log_harmless_statements log_partial_images log_partial_json log_rotation log_statement_format
    log_statement_through_trigger log_tagged_gtids log_compressed_events log_sequences
    txn_large_row txn_savepoint txn_spills txn_xa
    value_awkward_names value_binary_padding value_charsets value_decimal_float_bit value_enum_set
    value_enum_wide_characters value_integers value_json_opaque value_json value_nul_character value_spatial
    value_time_zone value_time value_zero_dates value_zerofill_and_widths
    value_compressed_columns value_old_temporal value_uuid_inet value_vector
}
