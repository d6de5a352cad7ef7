# The demo shop's policy. The sections outside `profiles` are the base.
table_access:
  default: read
  tables: {payment_cards: deny}
column_masks:
  customers:
    email: token                       # EMAIL_7, which the agent can still look up
    phone: {t: partial, keepEnd: 2}
labels:
  untrusted_columns: [tickets.body]    # outsiders write it
approvals: {writes: true}
undo: {keep_days: 7}

# A profile inherits the base. A section that it gives replaces the base's whole.
profiles:
  - name: support
    table_access:
      default: read
      tables: {orders: read_write, order_items: read_write, payment_cards: deny}
    row_filters:
      customers: country = attribute('country')
      orders: customer_id IN (SELECT id FROM customers)
      order_items: order_id IN (SELECT id FROM orders)
      tickets: customer_id IN (SELECT id FROM customers)
  - name: finance
    table_access:
      default: deny
      tables: {products: read, orders: read, order_items: read, order_totals: read}
