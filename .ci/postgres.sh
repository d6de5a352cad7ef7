# A throwaway Postgres cluster, for bash scripts that source this file.

# postgres_programs prints the folder of the server's programs, which Debian
# keeps off PATH.
postgres_programs() {
	local server
	for server in "$(command -v postgres)" "$(pg_config --bindir 2>/dev/null)/postgres" \
		$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -r); do
		if [[ -x $server ]]; then
			dirname "$(realpath "$server")"
			return
		fi
	done
	return 1
}

# postgres_major FOLDER prints the major version of the server there, or nothing.
postgres_major() {
	"$1/postgres" --version 2>/dev/null | sed -n 's/^[^0-9]*\([0-9]*\).*/\1/p' || true
}

# postgres_run PROGRAM ARG... runs one of the programs, as another user if we
# are root, which Postgres refuses to be.
postgres_run() (
	program=$(postgres_programs)/$1
	shift
	cd /
	export LC_ALL=C
	if ((EUID == 0)); then
		exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$program" "$@"
	fi
	exec "$program" "$@"
)

# postgres_start starts a cluster on loopback, and sets postgres_port. Trap
# postgres_remove on EXIT first.
postgres_start() {
	postgres_dir=$(mktemp -d /tmp/gatehouse-postgres.XXXXXX)
	((EUID != 0)) || chown nobody "$postgres_dir"
	postgres_run initdb --pgdata="$postgres_dir/data" --username=postgres --auth=trust \
		--encoding=UTF8 --no-locale --no-sync >/dev/null
	for _ in 1 2 3 4 5; do
		postgres_port=$((20000 + RANDOM % 12000))
		postgres_run pg_ctl start --pgdata="$postgres_dir/data" --log="$postgres_dir/log" \
			--options="-p $postgres_port -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
			-c fsync=off -c max_connections=300" >/dev/null 2>&1 && return
	done
	echo "Postgres did not start:" >&2
	tail "$postgres_dir/log" >&2
	return 1
}

postgres_remove() {
	[[ ${postgres_dir:-} ]] || return 0
	postgres_run pg_ctl stop --pgdata="$postgres_dir/data" --mode=immediate >/dev/null 2>&1 || true
	rm -rf "$postgres_dir"
}
