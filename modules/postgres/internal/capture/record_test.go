package capture

import (
	"flag"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestARecordIsReadAsPostgresWritesIt(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	conn, err := pgx.Connect(t.Context(), storetest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	value := rapid.Ptr(rapid.StringOf(rapid.RuneFrom([]rune(`a,"\() é`))), true)
	rapid.Check(t, func(r *rapid.T) {
		want := Values(rapid.SliceOfN(value, 3, 3).Draw(r, "values"))
		var record string
		if err := conn.QueryRow(t.Context(), `SELECT ROW($1::text, $2::text, $3::text)::text`, want[0], want[1], want[2]).Scan(&record); err != nil {
			r.Fatal(err)
		}
		if got := Record(record).Values(); got.Text() != want.Text() {
			r.Errorf("%s gives %q", record, got.Text())
		}
	})
}
