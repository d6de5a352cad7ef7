# The newer form, with a document for each resource.
---
kind: source
name: library
type: postgres
password: hunter2
readOnly: true
---
---
# Only a comment.
---
kind: tool
name: find_book
type: postgres-sql
source: library
description: Find a book.
annotations: {readOnlyHint: true}
parameters:
  - name: id
    type: integer
    description: Its id.
    allowedValues: [1, 2]
    secure: false
statement: |
  SELECT title
  FROM books

  WHERE id = $1
--- # Some releases have the kind in the plural.
kind: tools
name: 10-dearest
type: postgres-sql
source: library
description: The dearest books.
scopesRequired: [read:prices]
statement: SELECT title, price FROM books ORDER BY price DESC LIMIT 10
---
kind: tool
name: lend
type: postgres-sql
source: library
description: Lend a book.
statement: UPDATE books SET lent = true WHERE id = 1
---
kind: tool
name: for-the-app
type: postgres-sql
source: library
description: Not for a model.
statement: SELECT 1
ui: {resource: shelf, visibility: [app]}
---
kind: tool
name: my-loans
type: postgres-sql
source: library
description: The application says whose.
parameters: [{name: member, type: string, description: Whose., secure: true}]
statement: SELECT * FROM loans WHERE member = $1
---
kind: toolset
name: user
tools: [find_book, 10-dearest]
---
kind: group
name: desk
description: Work at the desk
tools: [find_book]
prompts: [greet]
---
kind: prompt
name: greet
