# The demo shop's policy: agents read the shop, change orders, and never see cards.
table_access:
  default: read
  tables:
    orders: read_write
    order_items: read_write
    payment_cards: deny
guardrails:
  block_unqualified_dml: true
  block_ddl: true
