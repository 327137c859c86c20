//! A MySQL connection that hands out raw result rows and log events.
