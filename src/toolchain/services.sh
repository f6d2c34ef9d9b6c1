#!/bin/sh
# Starts the servers whose programs the variables name, and then becomes the command in its arguments.
# Whatever confines that command also holds the servers, and ends them with it.

data=$(mktemp -d) || exit 125
fail() {
  echo "autoknit could not start $1 for the tests:"
  cat "$data/log"
  exit 125
}

if [ -n "$AUTOKNIT_POSTGRES" ]; then
  # Memory that the kernel shares by key could outlive a killed server.
  options="-p $PGPORT -k '' -h 127.0.0.1 -c fsync=off -c dynamic_shared_memory_type=mmap"
  {
    "$AUTOKNIT_POSTGRES/initdb" -D "$data/postgres" -U postgres -A trust -E UTF8 --no-locale --no-sync &&
      "$AUTOKNIT_POSTGRES/pg_ctl" -D "$data/postgres" -o "$options" -w start
  } >>"$data/log" 2>&1 || fail Postgres
fi

if [ -n "$AUTOKNIT_REDIS" ]; then
  "$AUTOKNIT_REDIS" --port "$REDIS_PORT" --bind 127.0.0.1 --dir "$data" --save "" >>"$data/log" 2>&1 &
  until grep -q "Ready to accept" "$data/log" 2>/dev/null; do
    kill -0 $! 2>/dev/null || fail Redis
    sleep 0.02
  done
fi

exec "$@"
