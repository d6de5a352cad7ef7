package storetest

import "testing"

func TestClusterStopsAndStarts(t *testing.T) {
	c := NewCluster(t)
	if err := execute(c.URL, "CREATE TABLE kept ()"); err != nil {
		t.Fatal(err)
	}
	c.Stop()
	if execute(c.URL, "SELECT") == nil {
		t.Fatal("a stopped cluster answers")
	}
	c.Start()
	if err := execute(c.URL, "TABLE kept"); err != nil {
		t.Fatal(err)
	}
}

func TestDatabaseEndsWithItsTest(t *testing.T) {
	var address string
	t.Run("owner", func(t *testing.T) {
		address = Database(t)
		if err := execute(address, "SELECT"); err != nil {
			t.Fatal(err)
		}
	})
	if execute(address, "SELECT") == nil {
		t.Fatal("the database outlived its test")
	}
}
