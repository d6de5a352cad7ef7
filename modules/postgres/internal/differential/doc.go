// Package differential has only tests. They send statements through the whole
// gateway, as an agent does, and run the same statements directly on copies of
// the database. The two must agree, unless a rule that the docs name stops the
// statement, and nothing that the policy hides may show. Each call must also go as
// Try a statement said that it would.
//
// TestGenerated draws its statements from the grammar in testdata. Where the gateway has
// row filters, the copies have Postgres's row security with the same conditions.
//
// TestTokensAreHashesToAStatement draws reads, and compares the masks token and consistent-hash.
//
//	GATEHOUSE_TEST_SEED        another seed than 1
//	GATEHOUSE_TEST_STATEMENTS  how many to run in each world, for a longer search
//
// TestDataSets runs other people's schemas and queries, from the folder in
// GATEHOUSE_TEST_DATA. Each folder in it with a setup.sql is a database, and
// its queries.jsonl, if any, has an object with "sql" on each line.
//
// Both use the server in GATEHOUSE_TEST_POSTGRES, and log their counts under -v.
package differential
