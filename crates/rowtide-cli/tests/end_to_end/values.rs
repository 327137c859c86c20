//! Seeded random values of every type, and text in every character set, through the copy and through the log.

use fastrand::Rng;
use mysql::prelude::Queryable;

use crate::harness::{Rig, Way, run_script};

type Generator = Box<dyn Fn(&mut Rng) -> String>;

/// Inserts rows before the engine starts, and the same rows again afterwards. Then it deletes the first ones, whose
/// old images must be what the copy gave.
fn check(columns: Vec<(String, Generator)>, rows: usize) {
    let mut random = Rng::with_seed(7);
    let names: Vec<_> = (0..columns.len()).map(|index| format!("c{index}")).collect();
    let definitions: Vec<_> = names.iter().zip(&columns).map(|(name, (ty, _))| format!("{name} {ty} NULL")).collect();
    let mut row = |id| {
        let values =
            columns.iter().map(|(_, value)| if random.u8(..12) == 0 { "NULL".into() } else { value(&mut random) });
        format!("({id}, {})", values.collect::<Vec<_>>().join(", "))
    };
    let script = format!(
        "-- @no-recopy\nSET time_zone = '+00:00' /*M! , sql_mode = '' */; CREATE TABLE t (id INT PRIMARY KEY, {}); INSERT INTO t VALUES {};\n\
         -- @sync\nINSERT INTO t SELECT id + {rows}, {} FROM t; DELETE FROM t WHERE id < {rows};",
        definitions.join(", "),
        (0..rows).map(&mut row).collect::<Vec<_>>().join(", "),
        names.join(", "),
    );
    run_script(&script, Way::StoppedBetween);
}

fn column(ty: impl Into<String>, value: impl Fn(&mut Rng) -> String + 'static) -> (String, Generator) {
    (ty.into(), Box::new(value))
}

/// Runs of zeros and nines reach the edges of the packed groups.
fn digits(random: &mut Rng, count: u32) -> String {
    let alphabet = random.choice(["0123456789", "0", "9", "0001"]).unwrap();
    (0..count).map(|_| char::from(random.choice(alphabet.bytes()).unwrap())).collect()
}

fn decimal(random: &mut Rng, precision: u32, scale: u32) -> String {
    let (sign, whole) = (random.choice(["", "-"]).unwrap(), random.u32(..=precision - scale));
    format!("'{sign}0{}.{}0'", digits(random, whole), digits(random, scale))
}

fn double(random: &mut Rng) -> f64 {
    match random.u8(..4) {
        0 => f64::from_bits(random.u64(..0x7FF << 52)),
        1 => format!("{}e{}", random.i32(-999..999), random.i32(-22..22)).parse().unwrap(),
        // Few binary digits after the point make ties when the last decimal digit is chosen.
        2 => random.i64(-1 << 53..1 << 53) as f64 / f64::from(1 << random.u8(..9)),
        _ => random.f64() * 10f64.powi(random.i32(-18..18)),
    }
}

fn text(random: &mut Rng) -> String {
    let pieces = ["a", "\"", "\\", "\n", "\u{1}", "\u{7f}", "é", "河", "🙂", " ", "'", "/", "\u{2028}", "plain text "];
    (0..random.usize(..40)).map(|_| random.choice(pieces).unwrap()).collect()
}

fn text_literal(random: &mut Rng) -> String {
    format!("_utf8mb4 X'{}'", hex::encode(text(random)))
}

fn clock(random: &mut Rng, hours: u32, precision: u32) -> String {
    format!("{}:{}:{}.{}0", random.u32(..hours), random.u8(..60), random.u8(..60), digits(random, precision))
}

fn date(random: &mut Rng, years: std::ops::Range<u16>) -> String {
    format!("{:04}-{}-{}", random.u16(years), random.u8(1..=12), random.u8(1..=28))
}

fn json(random: &mut Rng, depth: u8) -> String {
    let list = |item: &dyn Fn(&mut Rng) -> String, random: &mut Rng| {
        (0..random.usize(..6)).map(|_| item(random)).collect::<Vec<_>>().join(", ")
    };
    match random.u8(if depth == 0 { 2..10 } else { 0..4 }) {
        0 => format!("JSON_ARRAY({})", list(&|random| json(random, depth - 1), random)),
        1 => format!(
            "JSON_OBJECT({})",
            list(&|random| format!("{}, {}", text_literal(random), json(random, depth - 1)), random)
        ),
        2 => text_literal(random),
        3 | 4 => format!("{:e}", double(random)),
        5 => (random.i64(..) >> random.u8(..64)).to_string(),
        6 => format!("CAST({} AS UNSIGNED)", random.u64(..) >> random.u8(..64)),
        7 => format!("CAST({} AS DECIMAL(30,11))", decimal(random, 30, 11)),
        8 => format!("CAST('-{}' AS TIME(6))", clock(random, 838, 6)),
        _ => random.choice(["NULL", "TRUE", "FALSE", "TIMESTAMP'2031-04-05 06:07:08'"]).unwrap().into(),
    }
}

#[test]
fn integers_bits_and_floats() {
    let mut columns = vec![
        column("DOUBLE", |random| format!("{:e}", double(random))),
        column("FLOAT", |random| format!("{:e}", f64::from(f32::from_bits(random.u32(..0xFF << 23))))),
        column("YEAR", |random| random.u16(1901..=2155).to_string()),
    ];
    for (ty, bits) in [("TINYINT", 8), ("SMALLINT", 16), ("MEDIUMINT", 24), ("INT", 32), ("BIGINT", 64)] {
        columns.push(column(ty, move |random| (random.i64(..) >> (64 - bits)).to_string()));
        columns.push(column(format!("{ty} UNSIGNED"), move |random| (random.u64(..) >> (64 - bits)).to_string()));
    }
    columns.extend(
        (1..=64).map(|bits| column(format!("BIT({bits})"), move |random| (random.u64(..) >> (64 - bits)).to_string())),
    );
    check(columns, 200);
}

#[test]
fn decimals_of_every_shape() {
    let shapes =
        (0..=19).chain([35]).flat_map(|whole| (0..=10).chain([18, 30]).map(move |scale| (whole + scale, scale)));
    let decimals = shapes.filter(|&(precision, _)| precision > 0).map(|(precision, scale)| {
        column(format!("DECIMAL({precision},{scale})"), move |random| decimal(random, precision, scale))
    });
    check(decimals.collect(), 40);
}

#[test]
fn dates_and_times_of_every_precision() {
    let mut columns = vec![column("DATE", |random| format!("'{}'", date(random, 1..10_000)))];
    for precision in 0..=6 {
        let moment =
            move |random: &mut Rng, years| format!("'{} {}'", date(random, years), clock(random, 24, precision));
        columns.push(column(format!("DATETIME({precision})"), move |random| moment(random, 1..10_000)));
        columns.push(column(format!("TIMESTAMP({precision})"), move |random| moment(random, 1971..2038)));
        columns.push(column(format!("TIME({precision})"), move |random| {
            let hours = random.choice([1, 838]).unwrap();
            format!("'{}{}'", random.choice(["", "-"]).unwrap(), clock(random, hours, precision))
        }));
    }
    check(columns, 300);
}

#[test]
fn text_labels_and_json() {
    let labels = |count: u32| (0..count).map(|label| format!("'l{label}'")).collect::<Vec<_>>().join(",");
    let doubles = |random: &mut Rng| (0..30).map(|_| format!("{:e}", double(random))).collect::<Vec<_>>().join(", ");
    let columns = vec![
        column("TEXT", text_literal),
        column("VARBINARY(500)", text_literal),
        column(format!("ENUM({})", labels(300)), |random| random.u16(1..=300).to_string()),
        column(format!("SET({})", labels(64)), |random| random.u64(..).to_string()),
        column(format!("SET({})", labels(17)), |random| random.u32(..1 << 17).to_string()),
        column("JSON", |random| format!("JSON_ARRAY({})", json(random, 3))),
        column("JSON", |random| format!("JSON_EXTRACT(JSON_ARRAY({}), '$[0]')", json(random, 0))),
        column("JSON", move |random| format!("JSON_ARRAY({})", doubles(random))),
    ];
    check(columns, 400);
}

#[test]
fn every_character_set() {
    let sql = "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'";
    let names: Vec<String> = Rig::new().source.connection.query(sql).unwrap();
    assert!(names.len() >= 39);
    let scripts =
        ['!'..='~', '¡'..='ſ', 'Α'..='ӿ', 'Ա'..='ؿ', 'ก'..='ჿ', 'ぁ'..='ヺ', '一'..='龥', '가'..='힣', '🌀'..='🙏'];
    let columns = names.iter().flat_map(|name| ["CHAR(20)", "TEXT"].map(|ty| (name.clone(), ty))).map(|(name, ty)| {
        let scripts = scripts.clone();
        column(format!("{ty} CHARSET {name}"), move |random| {
            let text: String = (0..20).map(|index| random.char(scripts[index % scripts.len()].clone())).collect();
            format!("CONVERT(_utf8mb4 X'{}' USING {name})", hex::encode(text))
        })
    });
    check(columns.collect(), 40);
}
