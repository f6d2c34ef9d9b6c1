#!/bin/sh
# cargo starts each test program through this. libtest reads its seed only when it is told to allow unstable options.
case "$1" in
*/deps/*) if grep -q RUST_TEST_SHUFFLE_SEED "$1"; then RUSTC_BOOTSTRAP=1 exec "$@" -Zunstable-options; fi ;;
esac
exec "$@"
