//! Large transactions, in which no work may grow faster than they do.

use rowtide_core::Op;
use rowtide_core::Value::Text;

use crate::harness::*;

/// Makes a trigger on `table` count in the sequence `public.counted`.
fn count(db: &mut Database, when: &str, table: &str, each: &str) {
    db.run(&format!(
        "CREATE SEQUENCE public.counted;
         CREATE FUNCTION public.count() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN PERFORM nextval('public.counted'); RETURN NULL; END $$;
         CREATE TRIGGER count AFTER {when} ON {table} FOR EACH {each} EXECUTE FUNCTION public.count()"
    ));
}

fn counted(db: &mut Database) -> u32 {
    db.rows("SELECT last_value FROM counted")[0].parse().unwrap()
}

#[test]
fn rows_that_are_updated_again_and_again_get_few_versions() {
    let (mut db, mut sink) = set_up();
    let t = pairs();
    sink.commit(events().copy(&t, (0..40).map(|id| pair(id, ""))));
    count(&mut db, "UPDATE", "shop.t", "ROW WHEN (new.id = 0)");
    for round in 10..42 {
        let v = round.to_string().repeat(50_000);
        sink.write((0..40).fold(events(), |all, id| all.update(&t, &pair(id, ""), &pair(id, &v)))).unwrap();
    }
    sink.commit(events());
    assert_eq!(db.rows("SELECT count(*) FROM shop.t WHERE v = repeat('41', 50000)"), ["40"]);
    assert!(counted(&mut db) <= 8);
}

#[test]
fn equal_rows_without_a_key_are_deleted_in_one_statement() {
    let (mut db, mut sink) = set_up();
    let (t, v) = (table(&[("id", INT), ("v", text())], &[]), "x".repeat(1500));
    sink.commit(events().copy(&t, vec![pair(1, &v); 10_000]));
    count(&mut db, "DELETE", "shop.t", "STATEMENT");
    sink.commit(events().each(Op::Delete, &t, vec![pair(1, &v); 9_998]));
    assert_eq!((db.t().len(), counted(&mut db)), (2, 1));
}

#[test]
fn records_that_outweigh_their_rows_go_in_several_statements() {
    let (mut db, mut sink) = set_up();
    let names: Vec<_> = (0..20).map(|n| format!("c{n}")).collect();
    let t = table(&names.iter().map(|name| (name.as_str(), text())).collect::<Vec<_>>(), &[]);
    count(&mut db, "INSERT", "rowtide.stand_ins", "STATEMENT");
    let values: Vec<_> = (0..8).map(|n| format!("\0{n:1000}")).collect();
    sink.commit(events().copy(&t, values.iter().map(|v| [Text(v); 20])));
    assert_eq!(db.rows("SELECT sum(copies) FROM rowtide.stand_ins"), ["160"]);
    assert!(counted(&mut db) >= 3);
    sink.commit(events().each(Op::Delete, &t, values[1..].iter().map(|v| [Text(v); 20])));
    assert_eq!(db.rows("SELECT sum(copies) FROM rowtide.stand_ins"), ["20"]);
}
