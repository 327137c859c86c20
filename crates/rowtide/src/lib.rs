//! Change data capture from MySQL: the engine and its sinks.
