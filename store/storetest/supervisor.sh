# Owns one throwaway cluster. Reads a command a line, and answers "ok" or what
# went wrong, then a NUL. Its input closes however the test process ends, and it
# then removes the cluster.
dir=$(mktemp -d /tmp/gatehouse-test.XXXXXX) || exit
export PGDATA="$dir/data"
trap '' PIPE

init() { initdb --username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync; }
stop() { pg_ctl stop --mode=fast; }
start() {
	pg_ctl start --log="$dir/log" --options="-p $1 -c listen_addresses=127.0.0.1 \
		-c unix_socket_directories= -c fsync=off -c max_connections=300"
}

while read -r action port; do
	if "$action" "$port" </dev/null >"$dir/out" 2>&1; then
		printf ok
	else
		tail -n 20 "$dir/out" "$dir/log" 2>&1
	fi
	printf '\0'
done

pg_ctl stop --mode=immediate >/dev/null 2>&1
rm -rf "$dir"
