//! Rowtide's engine: the pipeline, its actors and the sink interface.
