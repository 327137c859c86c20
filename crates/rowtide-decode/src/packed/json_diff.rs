//! Applies the differences that `binlog_row_value_options=PARTIAL_JSON` logs in place of a document.
//!
//! Only the containers along each path are opened; all else stays in the bytes of the old document.

use std::borrow::Cow;

use super::json::{Members, Node};
use crate::cursor::Cursor;
use crate::{DecodeError, limits};

const REPLACE: u8 = 0;
const INSERT: u8 = 1;
const REMOVE: u8 = 2;

/// A new copy of the table gets past a difference that does not fit the document.
const UNFIT: DecodeError = DecodeError::PartialRow;

/// The bytes that a member takes in its container's table, at the least.
const SMALLEST_MEMBER: usize = 3;
const MOVES_PER_BYTE: usize = 256;

/// Keeps the work in proportion to the bytes of the document and its differences.
struct Budget {
    /// The members that they have room for. Only containers that overlap seem to have more.
    unopened: usize,
    /// How often a member may still be moved by an insertion or a removal before it.
    moves: usize,
}

impl Budget {
    fn spend_moves(&mut self, count: usize) -> Result<(), DecodeError> {
        self.moves.checked_sub(count).map(|left| self.moves = left).ok_or(UNFIT)
    }
}

/// One step of a path.
enum Leg<'a> {
    Key(Cow<'a, [u8]>),
    Index(usize),
    /// `[last-N]`.
    FromEnd(usize),
}

enum Edit<'a> {
    Replace(Node<'a>),
    Insert(Node<'a>),
    Remove,
}

/// The document after its differences.
pub(super) fn apply<'a>(document: &'a [u8], differences: &'a [u8]) -> Result<Node<'a>, DecodeError> {
    let (mut root, mut data) = (Node::stored(document), Cursor(differences));
    let size = document.len() + differences.len();
    let mut budget = Budget { unopened: size / SMALLEST_MEMBER, moves: size * MOVES_PER_BYTE };
    while !data.0.is_empty() {
        let (operation, path) = (data.byte()?, legs(data.packed_bytes()?).ok_or(UNFIT)?);
        let edit = match operation {
            REPLACE => Edit::Replace(Node::stored(data.packed_bytes()?)),
            INSERT => Edit::Insert(Node::stored(data.packed_bytes()?)),
            REMOVE => Edit::Remove,
            _ => return Err(UNFIT),
        };
        change(&mut root, &path, edit, &mut budget)?;
    }
    Ok(root)
}

fn change<'a>(node: &mut Node<'a>, path: &[Leg<'a>], edit: Edit<'a>, budget: &mut Budget) -> Result<(), DecodeError> {
    let Some((leg, rest)) = path.split_first() else {
        let Edit::Replace(value) = edit else { return Err(UNFIT) };
        *node = value;
        return Ok(());
    };
    let (is_object, members) = node.open(&mut budget.unopened)?.ok_or(UNFIT)?;
    match (edit, find(is_object, members, leg).ok_or(UNFIT)?, rest) {
        (Edit::Insert(value), Ok(place), []) if is_object => members[place].1 = value,
        (Edit::Insert(value), Ok(place) | Err(place), []) => {
            budget.spend_moves(members.len() - place)?;
            members.insert(place, (if let Leg::Key(key) = leg { key.clone() } else { Cow::default() }, value));
        }
        (Edit::Remove, Ok(place), []) => {
            budget.spend_moves(members.len() - place)?;
            members.remove(place);
        }
        (edit, Ok(place), _) => return change(&mut members[place].1, rest, edit, budget),
        _ => return Err(UNFIT),
    }
    Ok(())
}

/// Where the member is, or else where it would go. `None` if the leg is for the other kind of container.
fn find(is_object: bool, members: &Members<'_>, leg: &Leg<'_>) -> Option<Result<usize, usize>> {
    let count = members.len();
    Some(match (leg, is_object) {
        // Shorter keys come first.
        (Leg::Key(key), true) => members.binary_search_by(|(other, _)| (other.len(), other).cmp(&(key.len(), key))),
        (&Leg::Index(index), false) => Some(index).filter(|&index| index < count).ok_or(count),
        (&Leg::FromEnd(back), false) => count.checked_sub(back.saturating_add(1)).ok_or(0),
        _ => return None,
    })
}

/// Parses `$.name."other name"[2][last-1]`.
fn legs(path: &[u8]) -> Option<Vec<Leg<'_>>> {
    let (mut text, mut legs) = (str::from_utf8(path).ok()?.strip_prefix('$')?, Vec::new());
    while !text.is_empty() && legs.len() < limits::JSON_DEPTH.most {
        let (leg, rest) = match text.strip_prefix('.') {
            Some(quoted) if quoted.starts_with('"') => {
                let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
                (Leg::Key(strings.next()?.ok()?.into_bytes().into()), quoted.get(strings.byte_offset()..)?)
            }
            Some(plain) => {
                let (key, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
                (Leg::Key(key.as_bytes().into()), rest)
            }
            None => match text.strip_prefix('[')?.split_once(']')? {
                ("last", rest) => (Leg::FromEnd(0), rest),
                (index, rest) => match index.strip_prefix("last-") {
                    Some(back) => (Leg::FromEnd(back.parse().ok()?), rest),
                    None => (Leg::Index(index.parse().ok()?), rest),
                },
            },
        };
        legs.push(leg);
        text = rest;
    }
    text.is_empty().then_some(legs)
}
