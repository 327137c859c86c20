//! Throwaway MySQL and Postgres servers for tests, the demo and the benchmark.
