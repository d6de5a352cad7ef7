# The older form, with a map for each kind.
sources:
  library:
    kind: postgres
    host: ${DB_HOST:127.0.0.1}
    port: ${DB_PORT}
    database: library
    user: reader
    password: &secret hunter2-hunter2
    queryParams: {options: "-c search_path=lending", sslpassword: "${KEY:hunter3}"}
  archive:
    kind: cloud-sql-postgres
    password: ${ARCHIVE_PASSWORD:hunter4}
authServices:
  staff-login: {kind: google, clientId: some-client}
x-sql: &sql
  kind: postgres-sql
  source: library
  description: Overridden by each tool.
tools:
  find-books:
    description: |
      Find books by "title".
      A \ is no escape.
    <<: *sql
    parameters:
      - {name: title, type: string, description: Part of the title., default: ""}
      - name: format
        type: string
        description: How it is bound.
        required: false
        allowedValues: [paper, cloth, 007]
      - &limit {name: limit, type: integer, description: How many., default: 10, minValue: 0, maxValue: 50}
    statement: |
      SELECT id, title FROM books -- it's """plain"""
      WHERE title ILIKE '%' || $1 || '%' AND ($2::text IS NULL OR format = $2)
      LIMIT $3;
  booksByShelf:
    <<: *sql
    description: Books on shelves of ${BRANCH:main}.
    parameters:
      - name: shelves
        type: array
        description: Shelf marks.
        default: [A1]
        items: {name: shelf, type: string, description: One mark., allowedValues: ['^[A-F]\d$', attic]}
      - {name: price, type: float, description: At most., maxValue: 99.5}
      - {name: lent, type: boolean, description: Lent ones too., default: false}
      - *limit
    statement: >-
      SELECT id FROM books WHERE shelf = ANY($1) AND price <= $2
      AND (NOT lent OR $3) LIMIT $4
  borrow:
    <<: *sql
    description: Borrow a book.
    authRequired: [staff-login]
    parameters:
      - {name: book, type: string, description: Its id.}
      - name: member
        type: string
        description: Who borrows it.
        authServices: [{name: staff-login, field: email}]
      - {name: intent, type: map, description: What for., default: {}}
    statement: INSERT INTO loans (book_id, member, purpose) VALUES ($1, $2, $3)
  count-books: {<<: *sql, description: Count the books., statement: SELECT count(*) FROM books, authRequired: []}
  count_books: {<<: *sql, description: Count the lent books., statement: SELECT count(*) FROM books WHERE lent}
  any-table:
    <<: *sql
    statement: SELECT * FROM {{.table}}
    templateParameters: [{name: table, type: string, description: A table.}]
  old-books: {<<: *sql, source: archive, statement: SELECT 1}
  run-sql: {kind: postgres-execute-sql, source: library, description: Anything.}
  weather: {kind: http, source: web, description: The weather.}
  not-these:
    <<: *sql
    statement: SELECT $1
    parameters: [{name: a, type: string, description: A., excludedValues: [admin]}]
  similar:
    <<: *sql
    statement: SELECT $1
    parameters: [{name: a, type: string, description: A., embeddedBy: some-model}]
  two-claims:
    <<: *sql
    statement: SELECT $1
    parameters: [{name: a, type: string, description: A., authServices: [{name: x, field: sub}, {name: y, field: email}]}]
  bounded-claim:
    <<: *sql
    statement: SELECT $1
    parameters: [{name: a, type: string, description: A., allowedValues: [x], authSources: [{name: x, field: sub}]}]
  digits:
    <<: *sql
    statement: SELECT $1::int
    parameters: [{name: a, type: integer, description: A., allowedValues: ['^1\d$']}]
  decrypt: {<<: *sql, statement: "SELECT pgp_sym_decrypt(note, '${KEY:hunter3}') FROM books"}
  remote: {<<: *sql, statement: "SELECT 'host=other password=hunter2-hunter2'"}
  unlock:
    <<: *sql
    statement: SELECT $1
    parameters: [{name: a, type: string, description: A., default: *secret}]
  both: {<<: *sql, statement: SELECT 1; SELECT 2}
  empty-shelves: {<<: *sql, statement: DELETE FROM books}
toolsets:
  search: [find-books, booksByShelf, any-table]
  front-desk:
    - find-books
    - borrow
