package pgexec

import (
	"slices"
	"strings"
)

// A foreignParam is a rule for URL parameters that pgx doesn't know. With
// neither becomes nor refusal, it drops them.
type foreignParam struct {
	// names and values are lists in lower case. No values means any.
	names, values string

	// becomes is the parameter to use instead, with a value if that changes too.
	// It yields to the URL's own, and to an earlier rule's, unless it overrides.
	becomes   string
	overrides bool

	refusal string
}

// foreignParams has what other drivers, ORMs and hosts put in a URL. The first
// rule that matches counts. A parameter with no rule goes to the server as a
// setting, and the server refuses it by name if it is none.
var foreignParams = []foreignParam{
	{names: "schema", becomes: "schema"},
	{names: "search_path", becomes: "search_path"},
	{names: "currentschema schema_search_path", becomes: "search_path"},
	{names: "pgbouncer", values: "true 1", becomes: "pgbouncer=true", overrides: true},
	{names: "pgbouncer", values: "false 0"},
	{names: "pgbouncer", refusal: "it must be true or false"},
	{names: "connection_limit pool pool_size", becomes: "pool_max_conns"},
	{names: "applicationname", becomes: "application_name"},
	{names: "connecttimeout logintimeout", becomes: "connect_timeout"},
	{names: "targetservertype", values: "primary master", becomes: "target_session_attrs=read-write"},
	{names: "targetservertype", values: "secondary slave", becomes: "target_session_attrs=read-only"},
	{names: "targetservertype", values: "prefersecondary preferslave", becomes: "target_session_attrs=prefer-standby"},
	{names: "targetservertype", values: "any preferprimary"},

	// What protects the connection is mapped or refused. It is dropped only with
	// a value that asks for no more than pgx does anyway.
	{names: "sslaccept", values: "accept_invalid_certs"},
	{names: "sslaccept", becomes: "sslmode=verify-full", overrides: true},
	{names: "sslmode", becomes: "sslmode"}, // as sslMode
	{names: "sslfactory", values: "org.postgresql.ssl.nonvalidatingfactory", becomes: "sslmode=require"},
	{names: "sslfactory", values: "org.postgresql.ssl.defaultjavasslfactory", becomes: "sslrootcert=system"},
	{names: "sslfactory", values: "org.postgresql.ssl.libpqfactory"},
	{names: "ssl requiressl", values: "false 0"},
	{names: "ssl", values: "true 1", becomes: "sslmode=verify-full"},
	{names: "ssl", values: "no-verify", becomes: "sslmode=require"},
	{names: "ssl", values: "disable allow prefer require verify-ca verify-full", becomes: "sslmode"},
	{names: "ssl", refusal: "use `sslmode` instead"},
	{names: "requiressl", becomes: "sslmode=require"},
	{names: "channelbinding", becomes: "channel_binding"},
	{names: "gssencmode", values: "disable allow prefer"},
	{names: "ssl_min_protocol_version", values: "tlsv1 tlsv1.1 tlsv1.2"},
	{names: "ssl_max_protocol_version", values: "tlsv1.3"},
	{names: "readonly", values: "false"},
	{names: "readonly", refusal: "remove it, and keep agents from writing with the policy or the database role"},
	{names: "sslidentity", refusal: "convert the PKCS #12 file to PEM, and name the parts in `sslcert` and `sslkey`"},
	{names: "hostaddr", refusal: "give the address as the host"},
	{
		names: `gssencmode ssl_min_protocol_version ssl_max_protocol_version sslcrl sslcrldir requirepeer sslfactory sslfactoryarg
			sslhostnameverifier sslpasswordcallback socketfactory authenticationpluginclassname
			scram_client_key scram_server_key oauth_issuer oauth_client_id oauth_client_secret oauth_scope`,
		refusal: "Gatehouse can't secure a connection in that way; use `sslmode=verify-full` and a password or a client certificate",
	},

	// These tune another client. Prisma:
	{names: "pool_timeout socket_timeout statement_cache_size max_connection_lifetime max_idle_connection_lifetime"},
	// JDBC:
	{names: `sockettimeout cancelsignaltimeout tcpkeepalive tcpnodelay sendbuffersize receivebuffersize preparethreshold
		preparedstatementcachequeries preparedstatementcachesizemib preferquerymode defaultrowfetchsize rewritebatchedinserts
		binarytransfer binarytransferenable binarytransferdisable stringtype autosave assumeminserverversion loadbalancehosts
		hostrecheckseconds loggerlevel loggerfile logunclosedconnections allowencodingchanges disablecolumnsanitiser
		charset characterencoding useunicode`},
	// Rails, SQLAlchemy and node-postgres:
	{names: `encoding reconnect prepared_statements advisory_locks statement_limit min_messages timeout checkout_timeout idle_timeout
		reaping_frequency prepared_statement_cache_size async_fallback uselibpqcompat query_timeout`},
	// libpq:
	{names: `keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout fallback_application_name
		load_balance_hosts sslcompression gsslib gssdelegation`},
	// Supabase and Vercel:
	{names: "supa workaround"},
}

func (p foreignParam) matches(name, value string) bool {
	among := func(list, word string) bool { return slices.Contains(strings.Fields(list), strings.ToLower(word)) }
	return among(p.names, name) && (p.values == "" || among(p.values, value))
}
