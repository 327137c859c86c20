//! Tests a Rowtide sink against a model, without a server.
