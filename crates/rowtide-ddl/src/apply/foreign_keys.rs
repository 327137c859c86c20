//! The foreign keys of the new table.

use rowtide_model::{ForeignKey, TableName};

use super::columns::Layout;
use super::{Context, UNKNOWN_NAME, require_distinct};
use crate::syntax::Reference;
use crate::{NotReplayable, require, same_name};

impl Context<'_> {
    pub(super) fn foreign_keys(&self, layout: &Layout<'_>) -> Result<Vec<ForeignKey>, NotReplayable> {
        let mut keys = self.before.foreign_keys.clone();
        for name in &self.alteration.dropped_foreign_keys {
            keys.remove(keys.iter().position(|key| same_name(&key.name, name)).ok_or(UNKNOWN_NAME)?);
        }
        for key in &mut keys {
            for column in &mut key.columns {
                *column = layout.moved(*column).ok_or(UNKNOWN_NAME)?;
            }
            for name in key.parent_columns.iter_mut().filter(|_| key.parent == self.before.name) {
                let position = layout.moved(self.old_position(name)?).ok_or(UNKNOWN_NAME)?;
                name.clone_from(&layout.slots[position].column.name);
            }
        }
        let mut number = self.highest_number(&keys);
        // Servers differ on whether the numbers of keys that come or go in the same statement count.
        let is_number_certain = number == self.highest_number(&self.before.foreign_keys)
            && self
                .alteration
                .new_foreign_keys
                .iter()
                .flat_map(|key| &key.name)
                .all(|name| self.number_in(name).is_none())
            && !self.session.server.is_mariadb_since((12, 1, 0));
        for reference in &self.alteration.new_foreign_keys {
            require(
                reference.name.is_some() || is_number_certain,
                "the name of a foreign key is not known for certain",
            )?;
            let name = reference.name.clone().unwrap_or_else(|| {
                number += 1;
                format!("{}_ibfk_{number}", self.before.name.table)
            });
            keys.push(self.create_foreign_key(name, reference, layout)?);
        }
        require_distinct(keys.iter().map(|key| &key.name))?;
        keys.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(keys)
    }

    fn create_foreign_key(
        &self,
        name: String,
        reference: &Reference,
        layout: &Layout<'_>,
    ) -> Result<ForeignKey, NotReplayable> {
        let fold = |name: &String| if self.session.server.folds_names { name.to_lowercase() } else { name.clone() };
        Ok(ForeignKey {
            name,
            columns: reference.columns.iter().map(|name| layout.position(name)).collect::<Result<_, _>>()?,
            parent: TableName::new(fold(&reference.parent.database), fold(&reference.parent.table)),
            parent_columns: reference.parent_columns.clone(),
            on_delete: reference.on_delete,
            on_update: reference.on_update,
        })
    }

    fn highest_number(&self, keys: &[ForeignKey]) -> u64 {
        keys.iter().filter_map(|key| self.number_in(&key.name)).max().map_or(0, u64::from)
    }

    /// The number in a name like those that the server gives.
    fn number_in(&self, name: &str) -> Option<u32> {
        let digits = name.strip_prefix(&self.before.name.table)?.strip_prefix("_ibfk_")?;
        digits.parse().ok().filter(|_| !digits.starts_with('0'))
    }
}
