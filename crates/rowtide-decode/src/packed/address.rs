//! MariaDB's UUID, INET4 and INET6, printed as the server prints them. The log leaves out their last zero bytes.

use std::fmt::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr};

use rowtide_model::ColumnType;

use crate::DecodeError;
use crate::cursor::with_zeros;

/// Appends the text of a value of one of the three types.
pub(crate) fn print(ty: &ColumnType, bytes: &[u8], out: &mut String) -> Result<(), DecodeError> {
    match ty {
        ColumnType::Inet4 => write!(out, "{}", Ipv4Addr::from(with_zeros::<4>(bytes)?)),
        ColumnType::Inet6 => inet6(Ipv6Addr::from(with_zeros::<16>(bytes)?), out),
        _ => with_zeros::<16>(bytes)?.iter().enumerate().try_for_each(|(index, byte)| {
            write!(out, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })
        }),
    }
    .expect("a String takes any write");
    Ok(())
}

/// Unlike RFC 5952, the server shortens a single zero group too, and prints `::1.2.3.4`.
fn inet6(address: Ipv6Addr, out: &mut String) -> fmt::Result {
    let (groups, last_four) = (address.segments(), Ipv4Addr::from_bits(address.to_bits() as u32));
    let zeros_at = |start: usize| start..start + groups[start..].iter().take_while(|&&group| group == 0).count();
    let gap = (0..groups.len()).rev().map(zeros_at).max_by_key(|run| run.len()).unwrap_or_default();
    let join = |groups: &[u16], out: &mut String| {
        let mut numbered = groups.iter().enumerate();
        numbered.try_for_each(|(index, group)| write!(out, "{}{group:x}", if index == 0 { "" } else { ":" }))
    };
    match (gap.start, gap.end) {
        _ if gap.is_empty() => join(&groups, out),
        (0, 6) => write!(out, "::{last_four}"),
        (0, 5) if groups[5] == 0xFFFF => write!(out, "::ffff:{last_four}"),
        (start, end) => {
            join(&groups[..start], out)?;
            out.push_str("::");
            join(&groups[end..], out)
        }
    }
}
