pid_dir: ~/.pg_chameleon/pid/
log_dir: ~/.pg_chameleon/logs/
# This also keeps it in the foreground.
log_dest: stdout
log_level: info
log_days_keep: 1
rollbar_key: ""
rollbar_env: ""
type_override:
fillfactor:
# With an empty password, it would take the port for one.
pg_conn: { host: 127.0.0.1, port: $postgres_port, user: postgres, password: unused, database: $target, charset: utf8 }
sources:
  mysql:
    type: mysql
    db_conn: { host: 127.0.0.1, port: $mysql_port, user: root, password: "", charset: utf8, connect_timeout: 10 }
    schema_mappings: { $database: $database }
    limit_tables:
    skip_tables:
    grant_select_to:
    lock_timeout: 120s
    my_server_id: 100
    replica_batch_size: 10000
    replay_max_rows: 10000
    batch_retention: 1 day
    copy_max_memory: 300M
    copy_mode: direct
    out_dir: .
    sleep_loop: 0.1
    on_error_replay: exit
    on_error_read: exit
