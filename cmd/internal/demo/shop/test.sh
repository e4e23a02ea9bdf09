set -e
. ./till.sh

expect() {
	[ "$1" = "$2" ] || { echo "FAIL: got $1, want $2"; exit 1; }
	echo "ok: $2"
}

expect "$(subtotal 250 750)" 1000
for test in tests/*.sh; do
	[ ! -f "$test" ] || . "./$test"
done
