search_path: [public]
relations:
  public.patients:
    kind: r
    columns: [id, name, email, born, ward, initial]
    types: [integer, text, text, date, integer, text]
    primary_key: [id]
    generated: {initial: [name]}
  public.wards: {kind: r, columns: [id, title, email], types: [integer, text, text], primary_key: [id]}
  public.logins: {kind: r, columns: [email, seen], types: [text, date], primary_key: [email]}
  public.visits: {kind: p, columns: [id, note], types: [integer, text]}
  public.visits_1: {kind: r, columns: [id, note], types: [integer, text], parents: [public.visits]}
  public.staff: {kind: r, columns: [id, pay, phone], types: [integer, integer, text]}
  public.doctors: {kind: r, columns: [id, pay, phone, licence], types: [integer, integer, text, text], parents: [public.staff]}
  public.porters: {kind: r, columns: [id, pay, phone], types: [integer, integer, text], parents: [public.staff]}
  public.mistyped: {kind: r, columns: [id, a, b, c], types: [integer, integer, text, date]}
  public.renamed: {kind: r, columns: [id, mail], types: [integer, text]}
  public.renamed_1: {kind: r, columns: [id, mail], types: [integer, text], parents: [public.renamed]}
  archive.patients: {kind: r, columns: [id, email], types: [integer, text]}
  archive.logins: {kind: r, columns: [email], types: [text]}
  public.roster:
    kind: v
    columns: [id, contact]
    types: [integer, text]
    reads: [public.patients]
    definition: " SELECT patients.id, lower(patients.email) AS contact FROM public.patients;"
  public.locals:
    kind: v
    columns: [id]
    types: [integer]
    reads: [public.roster]
    definition: " SELECT roster.id FROM public.roster WHERE roster.contact ~~ '%.no'::text;"
  public.opaque: {kind: v, columns: [id], types: [integer], reads: [public.patients]}
  public.circle:
    kind: v
    columns: [email]
    types: [text]
    reads: [public.circle, public.logins]
    definition: SELECT l.email FROM public.logins l, public.circle c WHERE c.email = l.email
  public.mailing:
    kind: m
    columns: [id, email]
    types: [integer, text]
    reads: [public.patients]
    definition: SELECT id, email FROM public.patients
  public.by_email:
    kind: m
    columns: [email, n]
    types: [text, bigint]
    reads: [public.patients]
    definition: SELECT email, count(*) AS n FROM public.patients GROUP BY email
  public.by_name:
    kind: m
    columns: [name, n, a, b, c]
    types: [text, bigint, text, text, text]
    reads: [public.patients]
    definition: |
      WITH RECURSIVE r (x, y) AS (SELECT ''::text, email FROM public.patients UNION SELECT r.y, r.x FROM r)
      SELECT name, count(*) AS n, max(u.u) AS a, max(r.x) AS b, max(v.column1) AS c
      FROM public.patients, unnest(ARRAY[email]) u (u), r, LATERAL (VALUES (email)) v GROUP BY name
