policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
  column_masks:
    public.patients: {name: full-redact, email: consistent-hash, born: {t: generalize, granularity: year}}
    logins: {email: null-out}
    visits: {note: full-redact}
    staff: {phone: full-redact}
    doctors: {pay: {t: noise, ratio: 0.2}, phone: {t: partial, keepEnd: 2}}
    mistyped: {a: {t: partial}, b: {t: generalize, granularity: day}, c: {t: generalize, granularity: 10}}
    renamed: {email: full-redact}
    gone: {email: full-redact}
    by_name: {name: full-redact}
cases:
  # Without a catalog, only the columns that the policy names are known.
  - {sql: "SELECT * FROM patients", want: allow}
  - {sql: "SELECT id, email, ward FROM patients GROUP BY id", want: allow}
  - {sql: "UPDATE patients SET ward = 1 WHERE id = 1 RETURNING email", want: allow}
  # Writes are still checked.
  - {sql: "DELETE FROM patients WHERE email = 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "INSERT INTO wards SELECT email FROM patients", want: column_masking, reason: "would store the mask"}
  - {sql: "ALTER TABLE patients RENAME email TO mail", want: column_masking, reason: "take their masks off"}
