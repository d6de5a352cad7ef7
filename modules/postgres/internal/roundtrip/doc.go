// Package roundtrip has only a property test. It draws schemas, writes and other people's
// work, and takes each write through the SQL provider's trial, approval and undo. What should
// happen is learned from Postgres alone: a plain connection runs the same statements, rolls
// them back, and reads whole tables. It holds that:
//
//   - A trial changes no table, and leaves nothing unchecked.
//   - An approved write changes just the rows of its preview, or else nothing.
//   - Only columns that can change by themselves are not compared.
//   - A write whose effect is still the same is approved, and answers as Postgres does.
//   - An undo takes back all of the write and nothing else, or else changes nothing. It is
//     refused only for later work, a renumbered identity column, or a trigger that leaves
//     another table otherwise than it was.
//
// It uses the server in GATEHOUSE_TEST_POSTGRES, and logs how often each outcome occurs
// under -v. By default it draws 100 schemas from seed 1, and 20 under -short. To search longer:
//
//	go test ./modules/postgres/internal/roundtrip -v -timeout 1h -rapid.checks 5000 -rapid.seed $RANDOM
package roundtrip
