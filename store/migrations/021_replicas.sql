-- What each step of the generation was about. A step without a row concerns everything.
CREATE TABLE changes (
    generation {{.RowID}} PRIMARY KEY,
    -- A user's name, or the id of a credential or a session.
    subject    {{.Text}} NOT NULL
);
{{if .IsPostgres}}
-- The newest audit row, which may be past the head, and the first 58 bits of its id.
ALTER TABLE chain ADD COLUMN last_seq BIGINT NOT NULL DEFAULT 0, ADD COLUMN last_tick BIGINT NOT NULL DEFAULT 0;
UPDATE chain SET last_seq  = ('x' || encode(substr(head, 1, 8), 'hex'))::bit(64)::int8,
                 last_tick = (('x' || encode(substr(head, 9, 8), 'hex'))::bit(64) >> 6)::int8;
-- A process of an earlier format moves only the head. It must fail, or the next seq would be taken.
ALTER TABLE chain ADD CONSTRAINT head_is_appended CHECK (substr(head, 1, 8) <= int8send(last_seq));
{{end}}
