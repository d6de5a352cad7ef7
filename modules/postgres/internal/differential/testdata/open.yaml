table_access: {default: read_write}
functions:
  allow: [public.greeting, :sales.slug]
