search_path: [public]
relations:
  public.tickets: {kind: r, columns: [id, owner, body, size], generated: {size: [body]}}
  public.old_tickets: {kind: r, columns: [id, owner, body, size, note], parents: [public.tickets]}
  public.users: {kind: r, columns: [id, name]}
  public.drafts: {kind: r, columns: [id, body]}
  public.mail: {kind: p, columns: [id, text]}
  public.mail_in: {kind: r, columns: [text, id], parents: [public.mail]}
  public.mail_out: {kind: r, columns: [id, text], parents: [public.mail]}
  public.inbox:
    {kind: v, columns: [n, start], reads: [public.tickets], definition: "SELECT t.id AS n, left(t.body, 9) AS start FROM public.tickets t;"}
  public.inbox_copy:
    {kind: m, columns: [a, b], reads: [public.inbox], definition: "SELECT inbox.n, inbox.start FROM public.inbox;"}
  public.urgent:
    {kind: v, columns: [id], reads: [public.tickets], definition: "SELECT id FROM public.tickets WHERE body ~ '!';"}
  public.sorted:
    {kind: v, columns: [id, b], reads: [public.tickets], definition: "SELECT id, body AS b FROM public.tickets ORDER BY 2 LIMIT 1;"}
  public.texts:
    kind: v
    columns: [id, name]
    reads: [public.users, public.tickets]
    definition: "SELECT id, name FROM public.users UNION ALL SELECT id, body FROM public.tickets;"
  public.opaque: {kind: v, columns: [id], reads: [public.tickets]}
