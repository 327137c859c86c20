//! Tells what a logged SQL statement does to tables.
