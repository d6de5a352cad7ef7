# What the provider loads from studio.sql, as far as the cases need it.
search_path: [public]
relations:
  public.secrets: {kind: r, columns: [word], types: [text]}
  public.films: {kind: r, columns: [id, title, mood], types: [integer, text, public.mood], primary_key: [id]}
  public.reviews: {kind: r, columns: [id, body, grade], types: [integer, text, public.grade]}
  public.posters: {kind: r, columns: [id, blurb, code], types: [integer, text, public.checked]}
  public.peeking: {kind: v, calls: [public.peek]}
  public.over_peeking: {kind: v, reads: [public.peeking]}
  public.named_peek: {kind: v, reads: [public.peeking]}
  public.stored_peek: {kind: m, calls: [public.peek]}
  public.operating: {kind: v, calls: [public.peek_pair]}
  public.checking: {kind: v, casts: [public.checked]}
  public.owning: {kind: v, calls: [public.as_owner]}
  public.dumping: {kind: v, calls: [pg_catalog.query_to_xml]}
  public.named_setting: {kind: v, calls: [pg_catalog.current_setting]}
  public.titles: {kind: v, reads: [public.films], calls: [public.joined]}
  public.role_list: {kind: v, reads: [pg_catalog.pg_roles]}
  public.samples: {kind: v, reads: [pg_catalog.pg_stats]}
  pg_catalog.pg_roles: {kind: v, columns: [rolname, rolsuper, rolconfig, oid]}
  pg_catalog.pg_user: {kind: v, columns: [usename, useconfig]}
routines:
  builtinfunctions: [concat_ws, count, generate_series, int4, json_to_record, jsonb_each, length, lower, rank, round, to_json, upper]
  builtinoperators: ["=", "<", "<=", ">", ">=", "%", "<->", "@@@"]
  functions:
    - {schema: public, name: similarity, extension: pg_trgm, required: 2}
    - {schema: public, name: similarity_op, extension: pg_trgm, required: 2}
    - {schema: public, name: span, generated: true, required: 2}
    - {schema: public, name: peek, required: 1, body: SELECT word FROM public.secrets}
    - {schema: public, name: vetted, required: 1}
    - {schema: other, name: vetted, required: 1}
    - {schema: public, name: as_owner, securitydefiner: true}
    - {schema: public, name: lower, required: 1}
    - {schema: public, name: upper, required: 1, takes: [public.grade], uses: [public.grade]}
    - {schema: other, name: length, required: 1}
    - {schema: public, name: round, required: 3}
    - {schema: public, name: blurb, required: 1, takesrow: true, takes: [public.films], uses: [public.films]}
    - {schema: public, name: join_step, required: 2, body: "SELECT concat_ws(', ', $1, $2)"}
    - {schema: public, name: joined, required: 1, calls: [{schema: public, name: join_step}]}
    - {schema: public, name: owner_step, required: 2, securitydefiner: true}
    - {schema: public, name: owner_sum, required: 1, calls: [{schema: public, name: owner_step}]}
    - {schema: public, name: vetted_sum, required: 1, calls: [{schema: public, name: owner_step}]}
    - {schema: public, name: peek_pair, required: 2}
    - {schema: public, name: same_grade, required: 2}
    - {schema: public, name: grade_number, required: 1}
    - {schema: public, name: grade_json, required: 1}
  operators:
    - {schema: public, name: "%", calls: [{schema: public, name: similarity_op}]}
    - {schema: public, name: "###", calls: [{schema: public, name: peek_pair}]}
    - {schema: public, name: "@@@", prefix: true, calls: [{schema: pg_catalog, name: current_setting}]}
    - {schema: public, name: "=", takes: [public.grade, public.grade], uses: [public.grade], calls: [{schema: public, name: same_grade}]}
  casts:
    - {source: public.grade, target: pg_catalog.int4, calls: [{schema: public, name: grade_number}]}
    - {source: public.grade, target: pg_catalog.json, calls: [{schema: public, name: grade_json}]}
  types:
    - {name: public.mood}
    - {name: public.grade}
    - {name: public.span}
    - {name: public.year}
    - {name: public.checked, calls: [{schema: public, name: peek}]}
    - {name: public.rechecked, contains: [public.checked]}
    - {name: public.wrapper, row: true, contains: [public.checked]}
